"""The kinds of wrong result that are Fortran's own."""

from forced import Forced
from support import require

require("flang-22")
FUSING = ("-O3", "-march=x86-64-v3")


class Fortran(Forced):
    def test_dummy_arguments_lie_apart_only_within_one_call(self):
        for hint in ("guard_value(count0=2) guard_cpu(3)", "guard(no_overlap) guard_value(count0=2) vectorize_width(8)"):
            with self.subTest(hint):
                self.applies("calls.f90", hint, "calls_main.f90", function="columns")
        self.assertEqual(self.force("calls.f90", "unroll_count(4)", "calls_main.f90", function="columns"), "same")

    def test_lanes_fuse_the_products_that_the_plain_build_does(self):
        for step in ("if (d > 1) d = d - bias * w(j); s = s + d * d", "s = s + (d * w(j) - bias * x(j, i))", "s = s - (bias * w(j) + d * d)"):
            with self.subTest(step):
                self.applies("products.f90", "outer_vectorize(16)", "products_main.f90", flags=FUSING, STEP=step.replace("; ", "\n"))
