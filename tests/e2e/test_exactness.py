"""An exact hint changes no bit in any copy of its loop, under any flags."""

import itertools

from locked import FLAGS, Locked
from support import SCALAR

VOLTS = """\
static inline void to_volts(float *restrict out, const unsigned char *restrict raw, int n, float gain, float bias) {
  for (int i = 0; i < n; i++)
    out[i] = raw[i] * gain + bias;
}
"""
CALLERS = """
#include <stdio.h>
__attribute__((noinline)) void convert(float *out, const unsigned char *raw, int n, float gain, float bias) {
  to_volts(out, raw, n, gain, bias);
}
int main(void) {
  static const unsigned char ticks[8] = {3, 7, 11, 19, 23, 101, 157, 251};
  float volts[8];
  to_volts(volts, ticks, 8, 0.1f, -0.7f);
  for (int i = 0; i < 8; i++) printf("%a\\n", volts[i]);
}
"""
WAVE = """\
#include <math.h>
void wave(float *restrict out, const float *restrict in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = expf(in[i]);
}
"""


class Exactness(Locked):
    def output(self, *command):
        self.program(*command, "-o", "app")
        return self.program("./app").stdout

    def test_a_copy_with_constant_arguments_is_left_as_it_was_and_the_others_get_the_hint(self):
        self.write("app.c", VOLTS + CALLERS)
        flags = ["-O3", "-march=x86-64"]
        self.lock(self.entry("app.c", "to_volts", "vectorize_width(16) unroll(disable)", flags=flags))
        self.assertEqual(self.output("clang-22", *flags, "app.c"), self.output("looptune", "cc", "clang-22", *flags, "app.c"))
        said = self.cc(*flags, "-Rpass=loop-vectorize", "-c", "app.c")
        self.assertEqual((said.count("vectorization width: 16"), said.count("looptune:")), (1, 0), said)
        self.assertIn("folds", self.looptune("apply").stdout)
        self.assertNotIn("pragma", (self.folder / "app.c").read_text())

    def test_so_it_is_under_a_hint_that_calls_its_loop_vectorised(self):
        self.write("wave.c", """
static void wave(signed char *restrict out, const signed char *in, const unsigned char *index) {
  for (int i = 0; i < 40; i++) out[40 - i] = in[i] * in[index[i]];
}
static const signed char table[40] = {3, 7, 11, [39] = 5};
static const unsigned char picks[40] = {1, 2, 1, 2};
float scaled(float bias) { signed char out[48] = {0}; wave(out, table, picks); return out[1] * 0.1f + bias; }
""")
        flags = ["-march=x86-64-v3"]
        self.lock(self.entry("wave.c", "wave", "vectorize_width(1) interleave_count(4) unroll_count(5)", flags=[*FLAGS, *flags]))
        self.assertEqual(self.code("wave.c", *flags), self.code("wave.c", *flags, launcher=False))

    def test_so_is_a_copy_that_lto_makes_in_another_file(self):
        self.write("volts.c", VOLTS.replace("static inline ", ""))
        self.write("app.c", "void to_volts(float *, const unsigned char *, int, float, float);\n" + CALLERS)
        for lto, cpu in itertools.product(("-flto", "-flto=thin"), ("-march=x86-64", "-march=x86-64-v3")):
            with self.subTest(lto=lto, cpu=cpu):
                command = ["clang-22", "-O3", cpu, lto, "-fuse-ld=lld", "app.c", "volts.c"]
                self.lock(self.entry("volts.c", "to_volts", "vectorize(disable) unroll(disable)", flags=["-O3", cpu]))
                self.assertEqual(self.output("looptune", "cc", *command), self.output(*command))

    def test_so_is_a_copy_that_is_reached_through_a_pointer(self):
        self.write("app.c", VOLTS + "static void run(__typeof__(to_volts) *f, float *out, const unsigned char *raw) { f(out, raw, 8, 0.1f, -0.7f); }"
                   + CALLERS.replace("to_volts(volts, ticks, 8, 0.1f, -0.7f)", "run(to_volts, volts, ticks)"))
        flags = ["-O3", "-march=x86-64"]
        self.lock(self.entry("app.c", "to_volts", "unroll(disable)", flags=flags))
        self.assertEqual(self.output("looptune", "cc", "clang-22", *flags, "app.c"), self.output("clang-22", *flags, "app.c"))

    def test_so_is_a_copy_in_a_loop_that_a_vector_library_would_take_over(self):
        self.write("wave.c", "static inline int total(const int *p, int n) { int sum = 0; for (int k = 0; k < n; k++) sum += p[k]; return sum; }\n"
                   + WAVE.replace("int n)", "const int *p, int n)").replace("expf(in[i])", "expf(in[i]) * total(p + 4 * i, 4)"))
        flags = ["-O3", "-march=x86-64-v3", "-fno-math-errno"]
        entry = self.entry("wave.c", "total", "unroll(disable)", flags=flags)
        self.lock({**entry, "target": entry["target"] + " -fveclib=libmvec"})
        self.assertIn("_ZGV", self.cc(*flags, "-fveclib=libmvec", "-S", "wave.c", "-o", "-"))

    def test_no_pragma_is_written_that_would_reach_constants(self):
        tune = lambda file: self.looptune("tune", file, "--function", "to_volts", "--arg", "n=1024", "--apply", "--", *SCALAR).stdout
        self.assertRegex(tune(self.write("app.c", VOLTS + CALLERS)), "not applied: a pragma would also reach main, where .* folds")
        self.write("volts.h", VOLTS)
        self.assertIn("not applied: a pragma would also reach callers in other files",
                      tune(self.write("user.c", '#include "volts.h"\n' + CALLERS.partition("int main")[0])))

    def test_an_option_that_changes_code_is_part_of_the_target(self):
        self.write("wave.c", WAVE)
        flags = ["-O3", "-march=x86-64-v3", "-fno-math-errno"]
        entry = self.entry("wave.c", "wave", "vectorize(disable)", flags=flags)
        self.lock(entry)
        self.assertEqual(self.cc(*flags, "-c", "wave.c"), "")
        for option in ("-fveclib=libmvec", "-fdenormal-fp-math=preserve-sign", "-mrecip=all", "-mno-gather", "-fno-vectorize",
                       "-fno-slp-vectorize", "-fsanitize=address", "-mllvm -force-vector-width=2"):
            with self.subTest(option):
                self.assertRegex(self.cc(*flags, *option.split(), "-c", "wave.c"), f"this build is for '.* {option.partition('=')[0]}")
        self.lock({**entry, "target": entry["target"] + " -fveclib=libmvec"})
        self.assertIn("it could change floating-point results", self.cc(*flags, "-fveclib=libmvec", "-c", "wave.c"))
