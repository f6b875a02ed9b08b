"""Nest hints, from the search to the user's build."""

import re

from locked import PLUGIN
from support import INPUTS, Case

# The path of a search depends on the width of the vectors, so the target is not the host's.
TARGET = ["-march=x86-64-v3"]
PRODUCT = (INPUTS.parent.parent / "examples" / "matrix_product.c").read_text()
DRIVER = """\
#include <stdio.h>
void matrix_product(const float *a, const float *b, float *c, int n);
int main(void) {
  static float a[2500], b[2500], c[2500];
  for (int n = 0; n <= 50; n++) {
    for (int at = 0; at < 2500; at++) a[at] = 1.0f / (at + 1), b[at] = at % 17 * 0.3f;
    matrix_product(a, b, n % 7 ? c : b + 1, n % 7 ? n : n / 2);
    for (int at = 0; at < n * n; at++) printf("%a %a\\n", b[at], c[at]);
  }
}
"""
CHOLESKY = """\
void factor(const double *a, double *l, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; k++)
        sum -= l[i * n + k] * l[j * n + k];
      l[i * n + j] = i == j ? 99 + sum : sum / l[j * n + j];
    }
}
"""
FORMS = """\
void spread(double *table, const double *row, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      table[j] += row[i] * j;
}
int find(const char *text, char wanted) {
  int at = 0;
  while (text[at] && text[at] != wanted)
    at++;
  return at;
}
"""
TRIANGLE = """\
void upper(float *out, const float *in, long n) {
  for (long i = 0; i < n; i++)
    for (long j = i; j < n; j++)
      out[j * 40 + i] = in[j] * 2;
}
"""
SWEEPS = """\
void sweeps(float *rows, int n, int count) {
  for (int row = 0; row < count; row++) {
    for (int i = 1; i < n; i++) rows[row * n + i] -= 0.3f * rows[row * n + i - 1];
    for (int i = n - 2; i >= 0; i--) rows[row * n + i] -= 0.7f * rows[row * n + i + 1];
  }
}
"""
LOSS = """\
float loss(const float *weights, const float *samples, int n) {
  float error = 0;
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) sum += weights[j] * samples[i * n + j];
    error += sum * sum;
  }
  return error;
}
"""
LARGE_MAIN = """\
#include <stdlib.h>
void (*volatile multiply)(const float *, const float *, float *, int) = matrix_product;
int main(void) {
  float *all = calloc(3 * 700 * 700, sizeof(float));
  multiply(all, all + 700 * 700, all + 2 * 700 * 700, 700);
}
"""
CONVOLUTION = """\
float in[8 * 42 * 42], weights[16 * 8 * 9], out[16 * 40 * 40];
void convolve(float *out, const float *in, const float *w, int filters, int channels, int n, int k) {
  for (int f = 0; f < filters; f++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float sum = 0;
        for (int c = 0; c < channels; c++)
          for (int dy = 0; dy < k; dy++)
            for (int dx = 0; dx < k; dx++)
              sum += in[(c * (n + 2) + y + dy) * (n + 2) + x + dx] * w[((f * channels + c) * k + dy) * k + dx];
        out[(f * n + y) * n + x] = sum;
      }
}
__typeof__(convolve) *volatile layer = convolve;
int main(void) {
  for (int round = 0; round < 40; round++) layer(out, in, weights, 16, 8, 40, 3);
}
"""
STEPS = """\
double a[200][200], b[200][200];
void relax(double (*a)[200], double (*b)[200], int steps) {
  for (int t = 0; t < steps; t++) {
    a[0][1] = t;
    for (int i = 1; i < 199; i++) for (int j = 1; j < 199; j++) b[i][j] = 0.2 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1]);
    for (int i = 1; i < 199; i++) for (int j = 1; j < 199; j++) a[i][j] = 0.2 * (b[i - 1][j] + b[i + 1][j] + b[i][j + 1]);
  }
}
__typeof__(relax) *volatile solver = relax;
int main(void) { solver(a, b, 2000); }
"""


class Nests(Case):
    def tune(self, *arguments):
        return self.looptune("tune", *arguments, "--", "-O3", *TARGET)

    def test_a_product_is_vectorised_in_the_build_and_keeps_its_bits(self):
        self.write("a.c", PRODUCT)
        self.write("main.c", DRIVER)
        flags = ["-O2", "-g", *TARGET]
        self.assertRegex(self.looptune("tune", "a.c", "--arg", "n=48", "--write-lock", "--", *flags).stdout, r"\d+ values of `j` at a time")
        self.assertIn("outer_vectorize", (self.folder / "looptune.lock").read_text())
        self.looptune("cc", "clang-22", *flags, "-Werror", "-S", "a.c")
        self.assertRegex((self.folder / "a.s").read_text(), r"(mul|fmadd\d+)ps")
        self.program("clang-22", *flags, "a.s", "main.c", "-o", "tuned")
        self.program("clang-22", *flags, "a.c", "main.c", "-o", "plain")
        self.assertEqual(self.program("./tuned").stdout, self.program("./plain").stdout)

    def test_explain_says_what_each_loop_may_have_or_names_the_array_that_forbids_it(self):
        self.assertRegex(self.looptune("explain", self.write("a.c", FORMS).name).stdout,
                         r"(?s)no lanes +one iteration may touch what another stores in `table`\n +jam .*outer_jam.*find.*lanes .*search_vectorize")

    def test_explain_draws_the_nest(self):
        self.assertRegex(self.looptune("explain", self.write("a.c", PRODUCT).name).stdout,
                         r"\n  for i, .*outer_jam.*outer_tile.*\n    for j, .*outer_vectorize.*outer_interchange.*\n      for k, .*line 7\)\n")

    def test_explain_prints_plans_by_cost_with_their_conditions_only_if_asked(self):
        name = self.write("a.c", PRODUCT).name
        self.assertNotRegex(self.looptune("explain", name).stdout, r"\n +plan ")
        said = self.looptune("explain", "--plan", name).stdout
        costs = [float(each) for each in re.findall(r"\n +plan .*, costs (\S+)", said)]
        self.assertEqual(costs, sorted(costs))
        self.assertLess(costs[1], 1)
        self.assertRegex(said, r"lanes, with `a` uniform; `b`, `c` consecutive")
        self.assertRegex(said, r"if the accesses to `c` do not meet across iterations of the loop at line \d")

    def test_the_trace_has_the_plans_that_the_passes_carried_out(self):
        done = self.tune(self.write("a.c", PRODUCT).name, "--arg", "n=48", "--trace", "passes")
        self.assertRegex(done.stderr, r"passes.* runs \d+.* lanes")

    def test_explain_gives_the_counts_of_a_triangle_by_the_outer_counters(self):
        self.assertRegex(self.looptune("explain", self.write("a.c", CHOLESKY).name).stdout,
                         r"\n    for j, i \+ 1 times .*outer_split.*\n      for k, j times ")

    def test_the_search_starts_from_what_won_on_a_similar_nest(self):
        def first_and_best(name, text, *options):
            done = self.tune(self.write(name, text).name, *options, "--trace", "search,measure")
            return [re.findall(r"outer_\w+\(\w+\)", re.search(line, done.stderr)[0]) for line in (".* screens at", "selected for the lock.*")]

        _, best = first_and_best("a.c", PRODUCT, "--arg", "n=8")
        similar = ("b.c", PRODUCT.replace("sum +=", "sum -="), "--arg", "n=48")
        self.assertEqual(first_and_best(*similar)[0], best)
        self.assertNotEqual(first_and_best(*similar, "--retune")[0], best)

    def test_a_long_call_is_tuned_and_checked_at_smaller_sizes_too(self):
        said = self.tune(self.write("a.c", PRODUCT).name, "--arg", "n=300", "--budget", "60s", "-v").stdout
        self.assertRegex(said, r"(?s)300 iterations.*faster through the lock.*bit-identical.*outer_vectorize")

    def test_a_call_too_long_to_time_is_shortened_and_keeps_its_real_sizes(self):
        for name, text, arguments in [("a.c", PRODUCT, ["--arg", "n=1100"]), ("b.c", PRODUCT.replace(", int n) {", ") {\n  enum { n = 1100 };"), [])]:
            # Otherwise the second search would start from the first one's winner, whichever tile won the tie.
            done = self.tune(self.write(name, text).name, *arguments, "--retune", "--budget", "200s", "--trace", "search", "-v")
            self.assertRegex(done.stdout, r"(?s)the first \d+ of the loop at line \d.*b: float\[1210000\].*, 1100 iterations.*faster through the lock.*bit-identical.*outer_vectorize")
            self.assertNotRegex(done.stdout, r"guard_max_trips|, \d\d iterations")
            self.assertRegex(done.stderr, r"outer_tile\(128\).* screens at")

    def test_a_triangle_that_is_little_too_long_to_trace_is_timed_whole(self):
        self.write("a.c", PRODUCT.replace("j < n", "j <= i"))
        done = self.tune("a.c", "--arg", "n=560", "--budget", "200s", "--trace", "inputs", "-v")
        self.assertIn("is too long to trace", done.stderr)
        self.assertRegex(done.stdout, r"(?s)560 iterations.*faster through the lock.*, 28[01] iterations")
        self.assertNotIn("a whole call takes too long", done.stdout)

    def test_a_large_triangle_is_timed_on_rows_from_its_middle(self):
        # What follows the inner loops must not run for a skipped row, whose `row` is not set.
        stepped = CHOLESKY.replace("for (int i = 0; i < n; i++)", "for (int i = 0; i < n;) { double *row = l + i * n;").replace("    }\n}", "    }\n  row[i++] += 1; }\n}")
        for name, text, arguments in [("a.c", stepped, ["--arg", "n=1500"]), ("b.c", CHOLESKY.replace(", int n) {", ") {\n  enum { n = 1500 };"), [])]:
            done = self.tune(self.write(name, text).name, *arguments, "--budget", "200s", "--trace", "search", "-v")
            self.assertRegex(done.stdout, r"(?s)the 32 after the first 1050 of.*1500 iterations.*faster through the lock.*bit-identical.*106\d iterations")
            self.assertRegex(done.stderr, r"outer_split\(enable\).* screens at")

    def test_a_loop_that_tests_in_its_middle_is_not_said_to_be_shortened(self):
        self.write("a.c", PRODUCT.replace("for (int i = 0; i < n; i++)", "for (int i = 0; n > 0 && i < n; i++)"))
        said = self.tune("a.c", "--arg", "n=420", "--budget", "200s", "--trace", "inputs")
        self.assertRegex(said.stderr, r"takes .* trip counts 420, 420, 420")
        self.assertNotIn("a whole call takes too long", said.stdout)

    def test_nest_hints_are_tried_with_the_short_counts_that_were_seen(self):
        # All filters add to one row, so that no hint on an outer loop ties with the winner under the scripted clock.
        one_row = CONVOLUTION.split("__typeof__")[0].replace("for (int y = 0; y < n; y++)", "").replace("y + dy", "dy")
        self.write("a.c", one_row.replace("out[(f * n + y) * n + x] =", "out[x] +="))
        done = self.tune("a.c", *(word for each in ("filters=40", "channels=40", "n=40", "k=3") for word in ("--arg", each)), "--budget", "200s", "-v")
        self.assertRegex(done.stdout, r"(?s)faster through the lock.*`k` is 3.*outer_vectorize")

    def tune_program(self, text):
        """Returns the trace, and the places in the lock."""
        done = self.looptune("tune", self.write("app.c", text).name, "--run", "--write-lock", "--trace", "inputs,search", "--", "-O2", *TARGET)
        return done.stderr, re.findall(r'"place": "app.c:(\d+)', (self.folder / "looptune.lock").read_text())

    def test_a_large_product_in_a_program_is_replayed_with_all_its_loops_and_tiles(self):
        trace, _ = self.tune_program(PRODUCT + LARGE_MAIN)
        self.assertRegex(trace, r"with trip counts 64, 700, 700")
        self.assertRegex(trace, r"outer_tile\(128\).* screens at")
        self.assertNotRegex(trace, r"`arg\d*` is always 64")

    def test_a_convolution_in_a_program_gets_lanes_far_outside_its_hottest_loop(self):
        trace, lines = self.tune_program(CONVOLUTION)
        self.assertRegex(trace, r"with trip counts 16, 40, 40, 8, 3, 3")
        self.assertTrue({"3", "4", "5"} & set(lines), lines)

    def test_polly_is_offered_a_loop_over_time_that_has_no_other_hint(self):
        trace, _ = self.tune_program(STEPS)
        self.assertRegex(trace, r"loop 0: outer_schedule\(polly\) guard_min_trips\(1\) ")

    def test_a_caller_whose_copy_gets_no_hint_is_named(self):
        caller = ("void caller(float *c) {\n  static const float a[1600] = {0.1f, 0.7f, 0.3f, 0.9f};\n"
                  "  matrix_product(a, c + 4900, c, 70);\n}\n")
        # The caller's copy has both factors as soon as LLVM unrolls the innermost loop.
        squares = PRODUCT.replace("a[i * n + k] *", "a[k] * a[k] +")
        self.assertRegex(self.tune(self.write("a.c", squares.replace("void ", "__attribute__((always_inline)) void ") + caller).name, "--function", "matrix_product", "--arg", "n=48").stdout,
                         "no gain in the copy that is inlined into caller, where .*floating-point constants")

    def test_rows_are_lanes_though_llvm_widens_their_stride_in_two_ways(self):
        self.write("a.c", SWEEPS + "int main(void) { static float rows[16 * 30] = {1}; void (*volatile run)(float *, int, int) = sweeps; run(rows, 30, 16); }\n")
        self.program("clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "a.c", "-o", "a.bc")
        self.program("opt-22", f"-load-pass-plugin={PLUGIN}", "-passes=looptune-attach,default<O2>", "-looptune-hint=0=outer_vectorize(4)", "a.bc", "-S", "-o", "a.ll")
        # Only the vector code ends the program in this way.
        text, count = re.subn(r"(?m)^.*fmuladd.v4f32\(<4 x float> %", r"  call void @exit(i32 7)\n\g<0>", (self.folder / "a.ll").read_text())
        self.assertGreater(count, 0)
        self.program("clang-22", self.write("b.ll", text + "declare void @exit(i32)\n"), "-o", "marked")
        self.program("./marked", status=7)

    def test_a_triangle_with_lanes_is_tested_once_before_its_rows(self):
        self.write("a.c", PRODUCT.replace("j < n", "j <= i").replace("for (int i = 0; i < n; i++)", "float start = 1;\n  for (int i = 0; i < n; i++, start *= 0.9f)")
                   .replace("sum = 0", "sum = start"))
        said = self.tune("a.c", "--arg", "n=64").stdout
        self.assertRegex(said, r"when `n` is at least \d+, and the trip count at line 6 is at least")

    def test_a_nest_is_also_timed_with_all_its_sizes_small(self):
        self.write("a.c", SWEEPS)
        self.assertIn("count=10, n=40", self.tune("a.c", "--arg", "n=400", "--arg", "count=100", "--trace", "measure").stderr)

    def test_an_outer_loop_may_carry_what_its_inner_loop_does_not_need(self):
        self.write("a.c", LOSS)
        self.assertRegex(self.tune("a.c", "--arg", "n=48", "-v").stdout, r"(?s)faster through the lock.*bit-identical.*outer_vectorize")
        self.assertIn("products that the flags let LLVM fuse", self.looptune("explain", "a.c", "--", "-O2", "-ffp-contract=fast").stdout)
        self.write("a.c", LOSS.replace("sum = 0", "sum = error"))
        self.assertIn("each iteration needs a value of the one before", self.looptune("explain", "a.c").stdout)

    def test_the_guard_of_a_triangle_holds_for_arrays_that_lie_end_to_end(self):
        self.assert_guard_holds(TRIANGLE)

    def test_the_guard_of_a_triangle_holds_when_its_last_rows_are_empty(self):
        self.assert_guard_holds(TRIANGLE.replace("j = i;", "j = i + 2;").replace("< n", "< 40").replace("j * 40 + i", "j * 20 + i + 1"))

    def assert_guard_holds(self, source):
        self.write("a.c", source)
        self.program("clang-22", "-O2", "-flto=thin", "-c", "a.c", "-o", "a.bc")
        self.program("opt-22", f"-load-pass-plugin={PLUGIN}", "-passes=looptune-attach,looptune-guard", "-looptune-hint=0=guard(no_overlap)", "a.bc", "-S", "-o", "a.ll")
        # Only the copy has alias scopes, so this makes the copy's result differ.
        text, count = re.subn(r"store float %[\w.]+(.*!alias.scope)", r"store float 7.0\1", (self.folder / "a.ll").read_text())
        self.assertGreater(count, 0)
        self.write("main.c", "void upper(float *, const float *, long);\nfloat both[2][1600];\n"
                             "int main(void) { upper(both[0], both[1], 40); return both[0][41]; }\n")
        self.program("clang-22", self.write("marked.ll", text), "main.c", "-w", "-o", "marked")
        self.program("./marked", status=7)
