"""Generated programs in C, C++ and Fortran do the same with hints forced on. `./dev bench exactness` runs more of them."""

import os
import shutil
import sys
from pathlib import Path

from support import REAL_BIN, Case

sys.path.append(str(Path(__file__).parent.parent / "bench"))
from exactness import outcomes, table
from forced_lock import GUARD_KINDS, LLVM_KINDS, NEST_KINDS
from generated.batch import HARNESS, Batch, Outcome, generate

SEED = 1
# Small batches, so that they have many sets of flags among them.
BATCH = 20
# Of each family of hints. Between a quarter and a half take theirs.
LEAST_SHARE = 1 / 6


class GeneratedPrograms(Case):
    def compare(self, language, count, least_share=LEAST_SHARE):
        outcome = sum(outcomes(REAL_BIN, SEED, count, [language], BATCH), Outcome())
        print(table(outcome))
        self.assertFalse(outcome.differences, "\n".join(each.summary for each in outcome.differences))
        for kinds in (LLVM_KINDS, GUARD_KINDS, NEST_KINDS):
            taken, forced = (sum(counts[language, each] for each in kinds) for counts in (outcome.taken, outcome.forced))
            self.assertGreater(taken, forced * least_share, kinds)

    def test_c(self):
        self.compare("C", 160)

    def test_cxx(self):
        self.compare("C++", 100)

    def test_fortran(self):
        if not shutil.which("flang-22") and not os.environ.get("LOOPTUNE_TEST_ALL"):
            self.skipTest("flang-22 is not installed")
        # Only about 15% take a hint of LLVM's, since flang lets their products be fused. Among 80, that varies by 4 points.
        self.compare("Fortran", 240, 1 / 16)

    def test_the_programs_have_no_undefined_behaviour_that_a_sanitiser_sees(self):
        self.program("clang-22", "-O2", "-c", HARNESS, "-o", "harness.o")
        batch = Batch(REAL_BIN, self.folder, SEED, "C", ["-O0", "-fsanitize=undefined,float-cast-overflow", "-fsanitize-trap=all"])
        programs = [generate(SEED, number, "C") for number in range(160)]
        batch.build(self.folder, programs, "plain", None)
        shutil.copy(self.folder / "plain", self.folder / "hinted")
        self.assertEqual(batch.compare(self.folder, programs), {})

    def test_the_harness_sees_each_kind_of_difference_and_no_other(self):
        cases = [("a[5] = 0.0f;", "a[5] = -0.0f;", "a[5] is -0, not 0"), ("", "errno = EDOM;", "errno is 33, not 0"),
                 ("", "sink = 1 / zero;", "it raises divide-by-zero"), ("", "sink = zero / zero;", "it raises invalid"),
                 ("", "sink = (zero + 1e30f) * 1e30f;", "it raises overflow"), ("", "*(volatile int *)8 = 0;", "it ends with 11, not 0"),
                 ("a[0] = 9; assert(n < 0);", "assert(n < 0);", "when a check fails"),
                 ("sink = 1 / zero;", "", None), ("a[5] = NAN;", "a[5] = -NAN;", None)]
        self.program("clang-22", "-O2", "-c", HARNESS, "-o", "harness.o")
        for side, name in enumerate(("plain", "hinted")):
            source = self.write(f"{name}.c", "#include <assert.h>\n#include <errno.h>\n#include <math.h>\nvolatile float zero, sink;\n" + "".join(
                f"void program{at}(float *a, void *b, void *c, void *d, void *x, void *r, int n) {{ {case[side]} }}\n" for at, case in enumerate(cases)))
            self.program("clang-22", source, "harness.o", "-lm", "-rdynamic", "-Wl,--wrap=__assert_fail", "-o", name)
        for at, (_, _, report) in enumerate(cases):
            done = self.program("sh", "-c", f"./plain record program{at}:ffff | ./hinted compare program{at}:ffff", status=int(bool(report)))
            self.assertIn(report or "done", done.stdout)
