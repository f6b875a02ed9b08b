"""libm in vectors gives the library's results, errno and flags, and is used only with a library and a mode that allow it."""

import sys
import unittest
from pathlib import Path

from forced import Forced
from locked import PLUGIN

sys.path.append(str(Path(__file__).parent.parent / "bench"))
from vector_libm import FUNCTIONS, build

HINT = "outer_vectorize(16) guard(libm) guard(no_overlap)"


@unittest.skipUnless(" fma " in Path("/proc/cpuinfo").read_text(), "the CPU has no FMA")
class VectorLibm(Forced):
    def test_every_function_agrees_with_both_versions_of_the_library(self):
        for flags, hint in ((["-march=native"], HINT), (["-fno-math-errno"], f"{HINT} guard_cpu(3)")):
            program = build(PLUGIN.parent.parent / "bin", self.folder, flags, hint)
            self.assertIn("vfmadd", self.program("objdump", "-d", "tuned.o").stdout)
            for name in FUNCTIONS:
                for features in ("", "-AVX2,-FMA,-FMA4,-AVX"):
                    said = self.program("env", f"GLIBC_TUNABLES=glibc.cpu.hwcaps={features}", program, name, "300000").stdout
                    self.assertIn(" 0 differ", said)

    def run_with(self, **holes):
        """Returns how many calls of `expf` the hinted build makes for 4,096 elements."""
        self.applies("pairs/exponentials.c", HINT, "pairs/exponentials_main.c", "pairs/counted_libm.c", flags=("-O2", "-march=x86-64-v3", "-Wl,--wrap=expf", "-w"), **holes)
        return int(self.program("./hinted").stderr)

    def test_only_glibc_that_rounds_to_nearest_is_spared_its_calls(self):
        self.assertLess(self.run_with(), 100)
        self.assertGreaterEqual(self.run_with(FE_TONEAREST="FE_UPWARD"), 4096)
        self.assertGreaterEqual(self.run_with(__real_expf="sloppy"), 4096)

    def test_a_sine_and_a_cosine_of_one_angle_still_come_from_sincos(self):
        flags = ("-O2", "-march=x86-64-v3", "-fno-math-errno")
        for hint in (HINT, "outer_vectorize(8) guard(no_overlap)"):
            self.applies("pairs/sincos.c", hint, "pairs/sincos_main.c", flags=flags, WANTED="1")
        self.declines("take them apart", "pairs/sincos.c", "guard(no_overlap)", "pairs/sincos_main.c", flags=flags, WANTED="in[i] > 0.5")
