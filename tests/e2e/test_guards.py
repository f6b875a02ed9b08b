"""Guards, from the search to the user's build."""

import json
import re

from locked import Locked
from support import DOT, INPUTS, SCALAR, Case

PREMULTIPLY = (INPUTS.parent.parent / "examples" / "premultiply.c").read_text()
PIXELS = ("--arg", "pixels=512", "--arg", "channels=4")
DIVIDE = "void divide(unsigned *restrict out, const unsigned *in, int n, unsigned by) { for (int i = 0; i < n; i++) out[i] = in[i] / by; }\n"
SETTINGS = """\
void brighten(unsigned char *pixels, const int *settings, int n) {
  for (int i = 0; i < n + settings[0] / 256; i++)
    pixels[i] += settings[1];
}
"""
CONTAINERS = """\
#include <cmath>
#include <cstdint>
#include <vector>
void bump(std::vector<std::uint8_t> &v) { for (std::size_t i = 0; i < v.size(); i++) v[i] += 1; }
void copy(std::vector<std::uint8_t> &to, const std::vector<std::uint8_t> &from) { for (unsigned i = 0; i < from.size(); i++) to[i] = from[i] ^ 85; }
struct Image {
  int width, height;
  std::uint8_t *data;
  std::vector<std::uint8_t> &mask;
  void invert(), spread(), mirror(const std::uint8_t *from);
};
void Image::invert() { for (int y = 0; y < height; y++) for (int x = 0; x < width; x++) data[y * width + x] ^= 255; }
void Image::spread() { for (int x = 0; x < width; x++) { mask[2 * x] = data[x]; mask[2 * x + 1] = data[x] / 2; } }
void Image::mirror(const std::uint8_t *from) { for (int x = width - 1; x >= 0; x--) data[x] = from[width - 1 - x]; }
struct Range { char *begin, *end; };
void shift(Range *range) { for (char *at = range->begin; at != range->end; at++) *at += 3; }
struct Field { int count; double *values; };
void roots(Field *field) { for (int i = 0; i < field->count; i++) field->values[i] = std::sqrt(field->values[i]); }
"""


class Tuning(Case):
    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def test_the_report_names_the_test_its_share_and_its_cost_and_the_next_command(self):
        report = self.looptune("tune", self.write("a.c", PREMULTIPLY).name, *PIXELS, "-v", "--", "-O2", "-march=native").stdout
        self.assertRegex(report, r"faster through the lock: [\d.]+x .*bit-identical\n +when .*`channels` is 4.* \(100% of calls\)\n"
                                 r" +adds \d+ bytes of code; [\d.]+x .* when the guard fails")
        self.assertIn("next: looptune tune a.c --arg pixels=512 --arg channels=4 -v --write-lock -- -O2 -march=native", report)
        self.assertFalse((self.folder / "looptune.lock").exists())

    def test_the_lock_is_written_applied_and_replaced_and_the_source_is_left_alone(self):
        self.write("a.c", SETTINGS)
        self.write("b.c", DOT)
        flags = ["-O2", "-march=native"]
        self.assertIn("when `pixels` does not overlap `*settings`", self.looptune("tune", "a.c", "--write-lock", "--", *flags).stdout)
        self.assertEqual((self.folder / "a.c").read_text(), SETTINGS)
        self.assertEqual(json.loads((self.folder / "looptune.lock").read_text())["looptune_lock"], 2)
        self.assertIn("vectorized loop", self.looptune("cc", "clang-22", *flags, "-Werror", "-Rpass=loop-vectorize", "-c", "a.c").stderr)
        self.looptune("check", "--", *flags)
        self.looptune("tune", "b.c", "--arg", "n=768", "--write-lock", "--", *SCALAR)
        self.assertEqual([entry["file"] for entry in self.entries()], ["a.c", "b.c"])
        self.write("a.c", SETTINGS.replace("+=", "-="))
        self.assertEqual(self.answer("a.c", "--write-lock", "--", *flags)["lock"] | {"file": ""}, {"file": "", "written": 1, "removed": 1, "refusals": []})
        self.assertEqual(len(self.entries()), 2)

    def test_apply_writes_only_the_pragma_and_says_what_the_lock_would_add(self):
        report = self.looptune("tune", self.write("a.c", DOT).name, "--arg", "n=768", "--apply", "-v", "--", *SCALAR).stdout
        self.assertIn("#pragma clang loop", (self.folder / "a.c").read_text())
        self.assertNotIn("guard", (self.folder / "a.c").read_text())
        self.assertRegex(report, r"(?s)faster: .*applied to a.c\n +the lock \(--write-lock\) gives.*faster through the lock.*`n` is at least \d+")

    def test_only_values_that_were_given_are_guarded(self):
        def cases(*arguments):
            trials = self.only(self.write("a.c", DIVIDE), *arguments)["trials"]
            return {node["tuple"]["nodes"][3]["integer"] for trial in trials for hint in trial["variant"]["hints"] for node in hint["hint"]["nodes"]
                    if node["tuple"]["nodes"][0]["text"] == "looptune.guard.value"}

        self.assertEqual(cases(), set())
        self.assertEqual(cases("--arg", "by=1..100"), set())
        self.assertEqual(cases("--arg", "by=60"), {"60"})
        self.assertEqual(cases("--arg", "by=60,24"), {"24", "60"})

    def test_a_guard_that_fails_on_one_of_two_workloads_holds_in_half_the_calls(self):
        (loop,) = self.only(self.write("a.c", DOT), "--arg", "n=3,4096", "--try", "vectorize_width(64) guard_min_trips(64)", "--", *SCALAR)["loops"]
        self.assertEqual(loop["forLock"]["guard"]["held"], 0.5)

    def test_guards_can_be_turned_off_and_their_growth_limited(self):
        self.write("a.c", SETTINGS)
        kind = lambda *options: self.only("a.c", *options)["loops"][0].get("forLock", {}).get("kind")
        self.assertEqual([kind(), kind("--no-guards"), kind("--max-growth", "16"), kind("--max-growth", "8k")], ["FASTER", None, None, "FASTER"])
        self.assertIn("expected a number of bytes", self.looptune("tune", "a.c", "--max-growth", "much", status=2).stderr)

    def test_containers_members_and_pointer_pairs_are_guarded(self):
        functions = self.functions(self.write("a.cpp", CONTAINERS), "--arg", "width=256", "--write-lock", "--", "-O2", "-march=native")
        self.assertEqual({name for name, function in functions.items() if any("guard" in loop.get("forLock", {}) for loop in function["loops"])},
                         {"bump", "copy", "Image::invert", "Image::spread", "Image::mirror", "shift", "roots"})

    def test_explain_says_what_a_guard_could_test(self):
        self.assertRegex(self.looptune("explain", self.write("a.c", PREMULTIPLY)).stdout,
                         r"guards test +that `out` does not overlap `in`\n +the value of `channels` \(count0\)")

    def test_a_damaged_lock_is_refused_before_the_search_and_left_as_it_is(self):
        self.write("looptune.lock", "<<<<<<< ours\n")
        self.assertIn("merge conflict", self.looptune("tune", self.write("a.c", SETTINGS), "--write-lock", status=1).stderr)
        self.assertEqual((self.folder / "looptune.lock").read_text(), "<<<<<<< ours\n")


LIBRARY = """\
#include <math.h>
void axpy(float *y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] = sqrtf(y[i] * a + x[i]);
}
"""
MAIN = """\
#include <errno.h>
#include <stdio.h>
void axpy(float *y, const float *x, float a, int n);
float x[1000], y[1000];
volatile float factor = 0.37f;
volatile int count = 1000;
static void step(void) {
  for (int i = 0; i < 1000; i++)
    x[i] = 1.0f / (i + 3), y[i] += i % 7;
  axpy(y, x, factor, count);
}
__attribute__((constructor(101))) static void early(void) { step(); }
int main(void) {
  step();
  x[999] = -50;
  axpy(y, x, factor, count);
  printf("errno %d\\n", errno);
  for (int i = 0; i < 999; i++)
    printf("%a\\n", y[i]);
}
"""


class Portable(Locked):
    FLAGS = ["-O3", "-fPIC", "-Werror"]

    def setUp(self):
        super().setUp()
        self.write("axpy.c", LIBRARY)
        self.write("main.c", MAIN)
        self.lock(self.entry("axpy.c", "axpy", "guard(no_overlap) guard(errno) guard_cpu(3)", flags=self.FLAGS))
        self.program("clang-22", *self.FLAGS, "axpy.c", "main.c", "-lm", "-o", "plain")
        self.expected = self.program("./plain").stdout

    def check(self, binary="tuned"):
        self.assertRegex(self.program("llvm-objdump-22", "-d", binary).stdout, r"vsqrtps\s.*ymm")
        for cpu in ("qemu64", "Nehalem", "SandyBridge", "Haswell", "Haswell,-xsave"):
            self.assertEqual(self.program("qemu-x86_64", "-cpu", cpu, "./tuned").stdout, self.expected, cpu)
        self.assertEqual(self.program("./tuned").stdout, self.expected)

    def test_the_copy_runs_only_where_the_cpu_has_its_instructions(self):
        self.cc(*self.FLAGS, "-g", "axpy.c", "main.c", "-lm", "-static", "-o", "tuned")
        self.check()
        for cpu, runs in (("qemu64", False), ("Haswell", True)):
            self.program("qemu-x86_64", "-cpu", cpu, "-d", "in_asm", "-D", "log", "./tuned")
            self.assertEqual("axpy.guarded.v3" in (self.folder / "log").read_text(), runs, cpu)

    def test_in_a_shared_library(self):
        self.cc(*self.FLAGS, "-shared", "axpy.c", "-lm", "-o", "libaxpy.so")
        self.cc(*self.FLAGS, "main.c", "./libaxpy.so", "-o", "tuned")
        self.check("libaxpy.so")
        self.assertEqual(re.findall(r" [TDB] (\S+)", self.program("llvm-nm-22", "-D", "libaxpy.so").stdout), ["axpy"])

    def test_under_both_kinds_of_lto(self):
        for kind in ("thin", "full"):
            with self.subTest(kind):
                for name in ("axpy", "main"):
                    self.cc(*self.FLAGS, f"-flto={kind}", "-c", f"{name}.c")
                self.cc("-O3", f"-flto={kind}", "-fuse-ld=lld", "axpy.o", "main.o", "-lm", "-o", "tuned")
                self.check()

    def test_a_sanitised_build_gets_no_copy(self):
        flags = [*self.FLAGS, "-fsanitize=address"]
        self.lock(self.entry("axpy.c", "axpy", "guard(no_overlap)", flags=flags))
        self.assertIn("a sanitiser", self.cc(*flags, "-c", "axpy.c"))
