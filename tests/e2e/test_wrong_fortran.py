"""The kinds of wrong result that are Fortran's own."""

from pathlib import Path

from forced import Forced
from support import INPUTS, require

require("flang-22")
FUSING = ("-O3", "-march=x86-64-v3")


class Fortran(Forced):
    def test_dummy_arguments_lie_apart_only_within_one_call(self):
        for hint in ("guard_value(count0=2) guard_cpu(3)", "guard(no_overlap) guard_value(count0=2) vectorize_width(8)"):
            with self.subTest(hint):
                self.applies("calls.f90", hint, "calls_main.f90", function="columns")
        self.declines("different calls", "calls.f90", "unroll_count(4)", "calls_main.f90", function="columns")

    def test_that_holds_for_a_callee_that_a_guard_inlines_too(self):
        self.applies("pairs/fortran_callee.f90", "guard_callee(_QMmFchoosePstep)", "pairs/fortran_callee_main.f90")

    def test_a_sum_that_vectors_reverse_takes_no_hint_and_the_build_says_so(self):
        self.declines("fused with their sums", "pairs/fortran_reversed.f90", "interleave_count(2)", "pairs/fortran_reversed_main.f90", flags=FUSING)

    def test_lanes_fuse_the_products_that_the_plain_build_does(self):
        for step in ("if (d > 1) d = d - bias * w(j); s = s + d * d", "s = s + (d * w(j) - bias * x(j, i))", "s = s - (bias * w(j) + d * d)"):
            with self.subTest(step):
                self.applies("products.f90", "outer_vectorize(16)", "products_main.f90", flags=FUSING, STEP=step.replace("; ", "\n"))

    def test_products_that_may_be_fused_fill_their_registers(self):
        files = ("pairs/half_register.f90", "pairs/half_register_main.f90")
        self.declines("flag", files[0], "vectorize_width(2)", files[1], flags=FUSING)
        self.applies(files[0], "vectorize_width(4) interleave_count(1)", files[1], flags=FUSING)

    def test_sums_that_cannot_be_fused_fill_their_registers(self):
        file = self.write("sums.f90", (INPUTS / "exact/narrow_sums.f90").read_text()).name
        self.lock(self.fortran_entry(file, "kernel", "outer_vectorize(2)", 0, FUSING))
        code = self.cc(*FUSING, "-S", "-emit-llvm", "-o", "-", file, compiler=("flang-22",))
        self.assertIn("constrained.fadd.v4f32", code)
        self.assertNotRegex(code, r"fadd \w* ?<2 x float>")

    def test_only_a_dummys_own_descriptor_is_read_ahead_of_its_condition(self):
        files = ("pairs/unread_descriptors.f90", "guard(no_overlap) outer_vectorize(4)", "pairs/unread_descriptors_main.f90")
        self.applies(*files, function="absent")
        self.declines("pointer that it loads", *files, function="component")

    def test_two_calls_that_are_fused_share_an_array(self):
        self.keep_their_outputs([("fused_calls.f90", "-O2", 0, "outer_fuse(2) guard_siblings(2)")])

    def test_a_fusion_that_only_the_machine_code_shows(self):
        v3 = "-O2 -march=x86-64-v3"
        self.keep_their_outputs([
            ("fortran_real10.f90", v3, 0, "guard_min_trips(8) unroll_count(2)"),
            ("fortran_real2.f90", v3, 0, "guard_min_trips(8) unroll_count(2)"),
            ("fortran_negated_factor.f90", v3, 0, "guard_min_trips(8) unroll_count(2)"),
            ("fortran_add_or_subtract.f90", v3, 0, "guard_min_trips(8) vectorize_width(8)"),
            ("fortran_two_quotients.f90", "-O1 -march=x86-64-v3", 0, "outer_vectorize(2)"),
            ("fortran_through_copy.f90", " ".join(FUSING), 1, "vectorize(disable)")])
        if "avx512vl" in Path("/proc/cpuinfo").read_text():
            self.keep_their_outputs([("fortran_merge_v4.f90", "-O3 -march=x86-64-v4", 0, "guard_min_trips(8) vectorize_width(16)")])
