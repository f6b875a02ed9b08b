"""Switching copies, wide moves, plans for shapes, and tuning from a stale entry."""

import json
import re

from locked import FLAGS, PLUGIN, Locked
from support import SCALAR
from test_nests import DRIVER, PRODUCT, TARGET

# Twelve loops, of which none is worth much alone.
FLAT = "#include <stdio.h>\nint a[2048], b[2048];\n" + "".join(
    f"__attribute__((noinline)) void step{each}(int n) {{ for (int i = 0; i < n; i++) a[i] += b[i] * {each + 3} >> {each}; }}\n"
    for each in range(12)) + """
int main(int argc, char **argv) {
  for (int round = 0; round < 60000; round++) {
    b[round %% 2048] = round;
    %s
  }
  printf("%%d\\n", a[77]);
}
""" % " ".join(f"step{each}(2047 + argc);" for each in range(12))

SUM = """
int total(const signed char *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}
"""
THREADS = """
#include <cstdio>
#include <thread>
int total(const signed char *a, int n);
signed char a[8192];
int main() {
  long sums[2] = {};
  for (int i = 0; i < 8192; i++) a[i] = i * 7;
  const auto work = [&](int own) { for (int round = 0; round < 20000; round++) sums[own] += total(a, 8000 + round % 2 * 192); };
  std::thread other(work, 1);
  work(0);
  other.join();
  std::printf("%ld %ld\\n", sums[0], sums[1]);
}
"""
# The inner loop's guard may load `sum` early only because the code before it has loaded the field beside it.
CELLS = """
struct cells { int *limit; double *sum; };
struct grid { struct cells *cells; int ignored; };
void stir(struct grid *grid, const double *used, int rounds, int n) {
  for (int round = 0; round < rounds; round++) {
    int least = grid->cells->limit[round];
    for (int i = 0; i < n; i++)
      if (used[i] > 0 && grid->cells->limit[i] > least)
        grid->cells->sum[i] += 1.5, grid->cells->limit[i] = 0;
  }
}
"""


class Deciding(Locked):
    def read_lock(self):
        return json.loads((self.folder / "looptune.lock").read_text())

    def test_a_switching_copy_decides_for_a_library_that_threads_call(self):
        self.use_real_clock()
        self.looptune("cc", "clang++-22", *SCALAR, "-shared", "-fPIC", self.write("sum.cpp", SUM), "-o", "libsum.so")
        self.looptune("cc", "clang++-22", "-O2", self.write("app.cpp", THREADS), "-L.", "-lsum", "-Wl,-rpath,$ORIGIN", "-o", "app")
        self.looptune("record", "--", "./app")
        done = self.looptune("tune", "--json", "--budget", "20s", "--trace", "program")
        loop = json.loads(done.stdout)["loops"][0]
        self.assertEqual(loop["kind"], "FASTER", done.stderr)
        self.assertGreater(loop["inPlace"]["low"], 2)
        self.assertNotRegex(done.stderr, r"vectorize_width.*(cannot be timed|in doubt) by switching")

    def test_the_clock_of_a_switching_copy_hides_nothing_from_a_guard(self):
        self.lock(self.entry(self.write("a.c", CELLS).name, "stir", "outer_vectorize(4) guard(no_overlap)", index=1, only_on=[999, 1]))
        options = [word for each in ("lock=looptune.lock", f"root={self.folder}", "switching") for word in ("-Xclang=-mllvm", f"-Xclang=-looptune-{each}")]
        done = self.program("clang-22", *FLAGS, f"-Xclang=-fpass-plugin={PLUGIN}", *options, "-S", "-o", "-", "a.c")
        self.assertEqual(done.stderr, "")
        self.assertIn("looptune_switching_arm", done.stdout)

    def test_a_wide_move_is_locked_only_if_it_gains_and_is_reported_as_one(self):
        self.write("app.c", FLAT)
        self.env["SCRIPTED_SAMPLES"] = "1"
        for flags, move, words in ((["-O2", "-march=native"], "vectorize(disable)", "without vectors"), (["-O2"], "guard_cpu", "a newer CPU")):
            with self.subTest(move):
                (self.folder / "looptune.lock").unlink(missing_ok=True)
                self.env.pop("SCRIPTED_WIDE_MOVE", None)
                self.looptune("cc", "clang-22", *flags, "app.c", "-o", "app")
                plain = self.looptune("record", "--", "./app").stdout
                self.assertIn("keep the default", self.looptune("tune", "--budget", "20s").stdout)
                self.env["SCRIPTED_WIDE_MOVE"] = move
                self.assertRegex(self.looptune("tune", "--budget", "20s").stdout, rf"faster  12 loops of app.c\n.*{words}\n.*gains another 2")
                self.assertEqual([each["hint"].startswith(move) for each in self.read_lock()["loops"]], [True] * 12)
                self.assertEqual(self.looptune("cc", "clang-22", *flags, "app.c", "-o", "app").stderr, "")
                self.assertEqual(self.program("./app").stdout, plain)

    def test_each_shape_runs_its_own_plan_with_the_same_bits(self):
        self.write("a.c", PRODUCT)
        self.write("main.c", DRIVER)
        for more in ([], ["-flto=thin", "-fuse-ld=lld"]):
            with self.subTest(more):
                flags = ["-O2", *TARGET, *more]
                (self.folder / "looptune.lock").unlink(missing_ok=True)
                self.looptune("tune", "a.c", "--arg", "n=48", "--write-lock", "--", *flags)
                lock = self.read_lock()
                outer, inner = sorted(lock["loops"], key=lambda each: each["place"])
                outer |= {"hint": "guard(no_overlap)", "hint_for_shape": "guard(no_overlap) guard_max_trips(20) outer_jam(2)"}
                inner |= {"hint": "guard(enclosed) outer_vectorize(8)", "hint_for_shape": "guard(enclosed) outer_vectorize(4)"}
                self.write("looptune.lock", json.dumps(lock))
                self.assertEqual(self.looptune("cc", "clang-22", *flags, "a.c", "main.c", "-o", "tuned").stderr, "")
                code = self.program("llvm-objdump-22", "-d", "tuned").stdout
                self.assertEqual({*re.findall(r"fmadd\d+ps.*%([xy])mm", code)}, {"x", "y"})
                self.program("clang-22", *flags, "a.c", "main.c", "-o", "plain")
                self.assertEqual(self.program("./tuned").stdout, self.program("./plain").stdout)
        self.looptune("lock", "merge", "looptune.lock", "looptune.lock", "-o", "looptune.lock")
        self.assertEqual(self.read_lock()["looptune_lock"], 4)
        self.assertIn("outer_vectorize(4) guard(enclosed)", [each["hint_for_shape"] for each in self.read_lock()["loops"]])
        # The limits hold for each plan by itself.
        outer["hint_for_shape"], inner["hint_for_shape"] = "outer_jam(16) guard_max_trips(20)", "guard(enclosed)"
        inner["hint"] = "guard(enclosed) unroll_count(32)"
        self.write("looptune.lock", json.dumps(lock))
        self.assertNotIn("the limit is", self.looptune("cc", "clang-22", *flags, "-c", "a.c").stderr)
        outer["hint_for_shape"] = "unroll_count(4096) guard_max_trips(20)"
        self.write("looptune.lock", json.dumps(lock))
        self.assertIn("4096 copies", self.looptune("cc", "clang-22", *flags, "-c", "a.c").stderr)

    def test_a_sum_keeps_its_order_when_its_loop_has_cases_that_the_loop_around_lacks(self):
        self.write("k.c", "static float sum(const float *a, int m) { float s = 0; for (int j = 0; j < m; j++) s += a[j]; return s; }\n"
                          "void rows(float *c, const float *a, int n, int m) { for (int i = 0; i < n; i++) c[i] = sum(a + i * m, m); }\n")
        self.write("main.c", "#include <stdio.h>\nvoid rows(float *, const float *, int, int);\nfloat a[900], c[9];\nint main(void) {\n"
                             "  for (int i = 0; i < 900; i++) a[i] = 1.0f / (i + 1);\n  rows(c, a, 9, 100);\n  for (int i = 0; i < 9; i++) printf(\"%a \", c[i]);\n}")
        self.program("clang-22", *FLAGS, "k.c", "main.c", "-o", "plain")
        outer = [self.entry("k.c", "rows", "unroll(disable)"), self.entry("k.c", "rows", "unroll_count(2)", only_on=[25, 250])]
        wide = self.entry("k.c", "sum", "vectorize_width(8)")
        for inner in ([wide, wide | {"hint": "unroll_count(2)", "only_on": [6, 250]}], [wide | {"hint_for_shape": "guard_max_trips(20) unroll_count(2)"}]):
            self.lock(*outer, *inner)
            self.assertIn("it would reorder floating point", self.cc(*FLAGS, "k.c", "main.c", "-o", "tuned"))
            self.assertEqual(self.program("./tuned").stdout, self.program("./plain").stdout)

    def test_after_an_edit_the_search_starts_from_the_stale_entry(self):
        main = "#include <stdio.h>\nsigned char a[768];\nint main(void) { int s = 0; for (int r = 0; r < 300000; r++) a[r % 768] = s += total(a, 768 - r % 2); printf(\"%d\", s); }"
        source = "__attribute__((noinline))" + SUM + main
        self.looptune("cc", "clang-22", *SCALAR, self.write("app.c", source), "-o", "app")
        self.looptune("record", "--", "./app")
        self.looptune("tune", "--budget", "8s")
        lock = self.read_lock()
        lock["loops"][0]["hint"] = "unroll_count(7)"
        self.write("looptune.lock", json.dumps(lock))
        self.looptune("cc", "clang-22", *SCALAR, self.write("app.c", "\n\n" + source.replace("+= a[i]", "+= a[i] ^ 5")), "-o", "app")
        self.assertRegex(self.looptune("tune", "--budget", "8s", "--trace", "search").stderr, r"trace search:.*unroll_count\(7\)")
