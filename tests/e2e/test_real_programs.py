"""Threads, libraries and calls, as real programs have them, and reports in their authors' terms."""

import json

from support import DOT, SCALAR, Case

STENCIL = """\
#include <stdio.h>
static float a[64 * 64], b[64 * 64];
__attribute__((noinline)) void smooth(const float *in, float *out, int n) {
#pragma omp parallel for CLAUSES
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      out[i * n + j] = (in[i * n + j - 1] + in[i * n + j + 1] + in[(i - 1) * n + j] + in[(i + 1) * n + j]) / 4;
}
int main(int argc, char **argv) {
  a[2000] = 1000;
  for (int step = 0; step < 10000; step++)
    smooth(a, b, 63 + argc), smooth(b, a, 63 + argc), a[2000] += 1;
  printf("%a\\n", a[2001]);
}
"""
POOL = """\
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
signed char a[1 << 16], b[1 << 16];
atomic_int done;
void *idle(void *unused) {
  while (!done)
    __builtin_ia32_pause();
  return unused;
}
int main(int argc, char **argv) {
  pthread_t thread;
  pthread_create(&thread, 0, idle, 0);
  int sum = 0;
  for (int round = 0; round < 4000; round++)
    a[round] = b[round] = round, sum += dot(a, b, 65535 + argc);
  done = 1;
  pthread_join(thread, 0);
  printf("%d\\n", sum);
}
"""
CALLER = """\
#include <stdio.h>
int weigh(int value);
__attribute__((noinline)) int total(const short *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += weigh(a[i]);
  return sum;
}
short a[3000];
int main(int argc, char **argv) {
  int sum = 0;
  for (int round = 0; round < 20000; round++)
    a[round % 3000] = round, sum ^= total(a, 2999 + argc);
  printf("%d\\n", sum);
}
"""
TRANSFORM = """\
#include <algorithm>
#include <cstdio>
#include <vector>
__attribute__((noinline)) void scale(std::vector<short> &values, short by) {
  std::transform(values.begin(), values.end(), values.begin(), [by](short each) { return each * by + 1; });
}
int main(int argc, char **) {
  std::vector<short> values(3000);
  for (int round = 0; round < 50000; round++)
    scale(values, argc + 2);
  std::printf("%d\\n", values[7]);
}
"""
ALLOCATING = """\
#include <cstdlib>
#include <vector>
std::vector<short> doubled(const std::vector<short> &in) {
  std::vector<short> out(in.size());
  for (std::size_t i = 0; i < in.size(); i++)
    out[i] = in[i] * 2;
  return out;
}
short *ramp(int n) {
  short *out = static_cast<short *>(std::malloc(n * sizeof(short)));
  for (int i = 0; i < n; i++)
    out[i] = i * 3;
  return out;
}
int main() {
  for (int n = 1; n < 9; n++)
    std::free(ramp(n));
}
"""
SIZES = """\
void fir(float *out, const float *in, const float *h, int n, int m) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < m; k++)
      sum += in[i + k] * h[k];
    out[i] = sum;
  }
}
void blur(float *out, const float *in, int n) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++)
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
          out[y * n + x] += in[(y + dy) * n + x + dx];
}
"""


class Programs(Case):
    def report(self, *arguments):
        self.looptune("record", "--reset", "--", "./app")
        return json.loads(self.looptune("tune", "--json", "--budget", "15s", *arguments).stdout)

    def hottest(self, report):
        return max(report["loops"], key=lambda loop: loop["share"])

    def test_a_parallel_stencil_is_replayed_and_named_by_its_function(self):
        self.write("app.c", STENCIL)
        for threads, flags in (("1", ["-DCLAUSES="]), ("2", ["-g", "-DCLAUSES=schedule(static, 8)"])):
            with self.subTest(threads):
                self.env["OMP_NUM_THREADS"] = threads
                self.looptune("cc", "clang-22", *SCALAR, "-fopenmp", *flags, "app.c", "-o", "app")
                report = self.report()
                loop = self.hottest(report)
                self.assertEqual((loop["function"], loop["place"]["line"], loop["method"]), ("smooth", 6, "REPLAYED"), loop)
                self.assertNotIn("omp_outlined", json.dumps(report["loops"]))
                self.assertEqual(report["workloads"][0]["threads"], int(threads))
                self.assertIn("FASTER", [each["kind"] for each in report["loops"] if each["function"] == "smooth"])

    def test_waiting_is_not_work(self):
        self.write("app.c", "__attribute__((noinline)) " + DOT + POOL)
        self.looptune("cc", "clang-22", *SCALAR, "app.c", "-o", "app")
        report = self.report()
        self.assertLess(sum(loop["share"] for loop in report["loops"] if loop["function"] == "idle"), report["coverage"]["waiting"] / 2)
        self.assertGreater(report["coverage"]["waiting"], 0.1)

    def test_a_call_into_another_file_is_replayed(self):
        self.write("app.c", CALLER)
        self.write("weigh.c", "static int weights[4] = {3, 5, 7, 9};\nvoid set(int to) { weights[0] = to; }\nint weigh(int value) { return value * weights[value & 3]; }\n")
        self.looptune("cc", "clang-22", *SCALAR, "app.c", "weigh.c", "-o", "app")
        loop = self.hottest(self.report())
        self.assertEqual((loop["function"], loop["method"]), ("total", "REPLAYED"), loop)

    def test_a_program_that_the_build_copies_into_place_is_found(self):
        self.write("app.c", CALLER + "int weigh(int value) { return value * 3; }\n")
        (self.folder / "objects").mkdir()
        self.looptune("cc", "clang-22", *SCALAR, "app.c", "-o", "objects/app")
        self.program("cp", "objects/app", "app")
        self.assertEqual(self.hottest(self.report())["function"], "total")

    def test_a_library_loop_is_named_by_the_line_that_calls_it(self):
        self.write("app.cpp", TRANSFORM)
        self.looptune("cc", "clang++-22", *SCALAR, "app.cpp", "-o", "app")
        self.looptune("record", "--", "./app")
        said = self.looptune("tune", "--budget", "10s", "--report", "report.html").stdout
        self.assertRegex(said, r"[\d.]+x  app.cpp:5:3 .*std::transform")
        page, lock = (self.folder / "report.html").read_text(), (self.folder / "looptune.lock").read_text()
        self.assertRegex(page, r"(?s)Where the time goes.*app.cpp:5:3.*Source.*std::transform.*As it now runs.*Assembly.*With the hints")
        self.write("app.cpp", TRANSFORM.replace("+ 1", "+ 2"))
        self.looptune("cc", "clang++-22", *SCALAR, "app.cpp", "-o", "app")
        stale = self.looptune("check", status=1).stdout
        self.assertIn("app.cpp:5:3: stale", stale)
        self.assertNotRegex(said + page + lock + stale, "stl_algo|#pragma")


class Files(Case):
    def test_a_library_loop_gets_no_pragma(self):
        said = self.looptune("tune", self.write("app.cpp", TRANSFORM).name, "-v", "--", *SCALAR).stdout
        self.assertRegex(said, r"(?s)std::transform at app.cpp:5:3.*faster")
        self.assertNotRegex(said, "stl_algo|#pragma")

    def test_functions_that_allocate_are_tuned_and_main_only_if_it_is_named(self):
        file = self.write("a.cpp", ALLOCATING)
        functions = self.functions(file, "--", *SCALAR)
        self.assertEqual({name: "FASTER" in [loop["verdict"]["kind"] for loop in each["loops"]] for name, each in functions.items()},
                         {"doubled": True, "ramp": True})
        self.assertEqual(list(self.functions(file, "--function", "main", "--", *SCALAR)), ["main"])

    def test_made_up_sizes_suit_a_filter_and_a_grid(self):
        functions = self.functions(self.write("a.c", SIZES), "--no-guards")
        sizes = lambda name: {each["name"]: each["value"] for each in functions[name]["workloads"][0]["inputs"] if each["name"] in "nm"}
        self.assertEqual(sizes("fir"), {"n": "1024", "m": "32"})
        self.assertEqual(sizes("blur"), {"n": "128"})
