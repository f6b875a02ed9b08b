"""Recording leaves a program as it is, and what rests on recorded data is checked on new data."""

import json
import re

from locked import Locked
from support import SCALAR

FLAGS = ["-O3", "-march=x86-64-v3"]

RELAX = """\
#include <stdio.h>
#include <stdlib.h>
enum { N = 20000 };
static float cell[2 * N];
static int from[N];
__attribute__((noinline)) void relax(float *cell, const int *from, int n) {
  for (int i = 0; i < n; i++)
    cell[i] = 1 / (2 + cell[from[i]] * cell[from[i]]);
}
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) cell[N + i] = i % 7, from[i] = i == atoi(argv[1]) ? i - 1 : N + i;
  for (int round = 0; round < 3000; round++) relax(cell, from, N - 2 + argc);
  printf("%g\\n", cell[N - 1]);
}
"""
SUMS = """\
#include <stdio.h>
#include <stdlib.h>
enum { R = 8, C = 512 };
static float x[R * C], y[R * C], out[2 * R];
__attribute__((noinline)) void sums(const float *restrict x, const float *restrict y, float *restrict large, float *restrict small, int rows, int n) {
  for (int r = 0; r < rows; r++) {
    float e = 0, b = 0;
    for (int c = 0; c < n; c++) e += x[r * n + c], b += y[r * n + c];
    large[r] = e, small[r] = b;
  }
}
int main(int argc, char **argv) {
  float spike = atof(argv[1]);
  for (int i = 0; i < R * C; i++) x[i] = 1e4f + i * 37 % 101 * 9.9f, y[i] = i % C == 0 ? spike : i % C == C - 1 ? -spike : 0.02f + i % 5 * 0.004f;
  for (int round = 0; round < 20000; round++) sums(x, y, out, out + R, R - 2 + argc, C - 2 + argc);
  printf("%g\\n", out[R]);
}
"""
TINY = """\
#include <stdio.h>
#include <xmmintrin.h>
static float x[2048], y[2048];
__attribute__((noinline)) void step(float *restrict y, const float *restrict x, int n) {
  for (int i = 0; i < n; i++) {
    if (x[i] * 0.5f != 0) break;
    y[i] += 1;
  }
}
int main(int argc, char **argv) {
  _mm_setcsr(_mm_getcsr() | 0x8040);
  for (int i = 0; i < 2048; i++) ((int *)x)[i] = 1000;
  for (int round = 0; round < 50000; round++) step(y, x, 2047 + argc);
  printf("%g\\n", y[9]);
}
"""
MATVEC = """\
#include <stdio.h>
void apply(float *out, const float *w, const float *x, int rows, int n) {
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += w[r * n + i] * x[i];
    out[r] = sum;
  }
}
float w[32 * 500], x[500], y[32], *volatile weights = w, *volatile from = x, *volatile to = y;
int main(int argc, char **argv) {
  for (int round = 0; round < 5000; round++) apply(to, weights, from, 31 + argc, 499 + argc);
  printf("%g\\n", y[3]);
}
"""
FILL = """\
#include <cstdio>
struct Image {
  unsigned char *pixels;
  int count;
  __attribute__((noinline)) void brighten() {
    for (int i = 0; i < count; i++) pixels[i] += 3;
  }
};
int main() {
  static unsigned char pixels[4096];
  static Image image{pixels, 4096};
  Image *volatile hidden = &image;
  for (int round = 0; round < 40001; round++) hidden->brighten();
  std::printf("%d\\n", pixels[7]);
}
"""


class Recorded(Locked):
    def retune(self, *workload, options=()):
        self.looptune("record", "--reset", "--", "./app", *workload)
        return json.loads(self.looptune("tune", "--json", "--budget", "8s", *options).stdout)

    def classes(self):
        return [entry["class"] for entry in json.loads((self.folder / "looptune.lock").read_text())["loops"]]

    def test_sampling_interrupts_and_shortens_no_system_call(self):
        self.cc("-O2", self.copy("system_calls.c"), "-o", "app")
        self.program("./app")
        self.assertNotIn("while it was recorded", self.looptune("record", "--", "./app").stderr)

    def test_an_ivdep_entry_goes_when_new_data_has_a_dependence_however_late_in_the_loop(self):
        self.write("app.c", RELAX)
        self.cc(*FLAGS, "app.c", "-o", "app")
        self.retune("-1", options=["--allow", "ivdep"])
        self.lock(self.entry("app.c", "relax", "vectorize(assume_safety)", flags=FLAGS, **{"class": "ivdep"}))
        report = self.retune("15005", options=["--allow", "ivdep"])
        self.assertIn("stores to one place in one iteration and uses it in another", report["lock"]["removals"][0]["reason"])
        self.assertNotIn("ivdep", self.classes())

    def test_each_array_keeps_to_the_tolerance_on_new_data(self):
        self.write("app.c", SUMS)
        self.cc(*FLAGS, "app.c", "-o", "app")
        self.retune("0", options=["--allow", "reassoc", "--no-guards"])
        self.assertEqual(self.classes(), ["reassoc"])
        report = self.retune("1e6", options=["--allow", "reassoc", "--no-guards"])
        self.assertIn("the error reaches", report["lock"]["removals"][0]["reason"])
        self.assertNotIn("reassoc", self.classes())

    def test_a_replay_flushes_denormals_if_the_program_does(self):
        self.write("app.c", TINY)
        self.cc(*FLAGS, "-fno-strict-aliasing", "app.c", "-o", "app")
        self.assertAlmostEqual(self.retune()["loops"][0]["tripCounts"][0], 2048, delta=1)

    def test_a_replay_has_memory_where_a_masked_store_would_go(self):
        self.use_real_clock()
        self.write("app.c", TINY.replace("if (x[i] * 0.5f != 0) break;\n    y[i] += 1;", "if (x[i] > 100) y[i] += 1;")
                   .replace("x[2048], y[2048]", "x[2048], y[1 << 20]").replace("step(y,", "step(y + (1 << 19),")
                   .replace("  for (int round", "  for (int i = 0; i < 1 << 20; i++) y[i] = i;\n  for (int round").replace("50000", "300000"))
        self.cc(*FLAGS, "app.c", "-o", "app")
        # A hole makes it 25 times slower or more, far beyond any noise.
        self.assertNotRegex(str(self.retune()["loops"][0]["notes"]), r"its nest takes (\d\d|\S*e\+)")

    def test_restrict_is_advised_as_measured_in_the_program(self):
        self.write("app.cpp", FILL)
        self.cc(*FLAGS, "app.cpp", "-o", "app", compiler=("clang++-22",))
        self.looptune("record", "--", "./app")
        self.assertRegex(self.looptune("tune", "--budget", "20s").stdout, r"advice: add restrict to this of Image::brighten: [\d.]+x for the whole program")

    def test_restrict_is_advised_with_the_hint_that_it_makes_possible(self):
        self.write("app.c", MATVEC)
        self.cc(*FLAGS, "app.c", "-o", "app")
        self.looptune("record", "--", "./app")
        self.assertRegex(self.looptune("tune", "--budget", "30s", "--no-guards", "-v").stdout, r"advice: add restrict to out of apply and tune again: .* with .*jam")
        # With guards, the advice becomes a result.
        report = self.looptune("tune", "--budget", "30s", "-v").stdout
        self.assertRegex(report, r"when `out` overlaps neither `w` nor `x`.* \(100% of calls\)\n.*\n .*(jam|outer_vectorize)\(\d+\) guard\(no_overlap\)")
        self.assertNotIn("advice", report)
        self.assertIn("only the lock can hold", self.looptune("apply").stdout)

    def test_a_hint_that_gains_only_in_replay_is_not_locked(self):
        # The compiler leaves the hints out of the real program, which the replay cannot know.
        compiler = self.write("clang-22", '#!/bin/bash\nexec /usr/bin/env clang-22 "${@/#-Xclang=-looptune-lock=*/-Xclang=-looptune-lock=none}"\n')
        compiler.chmod(0o755)
        self.write("app.c", FILL.replace("<cstdio>", "<stdio.h>").partition("struct")[0] + """
__attribute__((noinline)) int total(const signed char *a, int n) { int sum = 0; for (int i = 0; i < n; i++) sum += a[i]; return sum; }
signed char a[4096];
int main(int argc, char **argv) { int sum = 0; for (int round = 0; round < 60000; round++) a[round & 4095]++, sum ^= total(a, 4095 + argc); printf("%d\\n", sum); }
""")
        self.cc(*SCALAR, "app.c", "-o", "app", compiler=(compiler,))
        # The scripted daemon gives the hint its gain in replay, and the real clock then finds none.
        self.looptune("daemon", "start")
        self.use_real_clock()
        loop = self.retune(options=["--min-gain", "25%"])["loops"][0]
        self.assertTrue(re.search("is dropped: in the program it measured", loop["reason"]), loop)
        self.assertEqual(self.classes(), [])
