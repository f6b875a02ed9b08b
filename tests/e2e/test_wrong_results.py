"""Each kind of hint that once changed a result. It must now be carried out exactly, or be declined with its reason."""

import itertools
import unittest
from pathlib import Path

from forced import Forced
from support import INPUTS

TARGETS = (("-O2",), ("-O3", "-march=x86-64-v3"))


def columns(step, start="0"):
    return f"EACH(c) {{ float s = {start}; EACH(r) {{ float v = some[r * n + c], g = gaps[r * n + c]; {step}; }} out[c] = s; }}"


class Memory(Forced):
    def test_a_pointer_from_before_the_nest_to_its_local_array(self):
        self.declines("local arrays", "local_array.c", "guard(no_overlap)")

    def test_a_jam_keeps_the_last_store(self):
        self.declines("unroll-and-jam could change their order", "last_store.c", "unroll_and_jam(4)")
        self.applies("last_store.c", "unroll_and_jam(4) guard_min_trips(4)")

    def test_a_buffer_that_is_narrowed_in_place(self):
        nest = "EACH(c) { float level = 0; EACH(t) level += (in[c * n + t] - level) / 8, out[c * n + t] = level * 1000; }"
        for hint in ("guard(no_overlap) outer_vectorize(8)", "outer_vectorize(8)", "outer_jam(4)"):
            with self.subTest(hint):
                self.applies("in_place.c", hint, KERNEL=nest, STEP="63")

    def test_a_store_of_another_type_before_a_load(self):
        loop = "float next = in[0]; EACH(i) { out[2 * i] = next * 1000; next = in[i + 1] + 1; }"
        self.declines("another type", "in_place.c", "vectorize_width(8)", KERNEL=loop, STEP="1")
        self.applies("in_place.c", "vectorize_width(16)", KERNEL="EACH(i) out[i] = in[i] * 1000", STEP="1")

    def test_a_check_that_ends_a_loop_and_a_fused_store_of_another_type(self):
        self.keep_their_outputs([("check_ends_loop.cpp", "-O2", 0, "guard(checks)"), ("fused_retyping.c", "-O2", 0, "outer_fuse(2) guard_siblings(2)")])

    def test_a_skip_after_a_rare_store(self):
        self.keep_their_outputs([(file, "-O2", 0, "search_vectorize(8)") for file in ("rare_overwrites.c", "rare_divisor.c")])

    def test_lanes_raise_no_flag_in_what_the_plain_build_skips(self):
        self.keep_their_outputs([(file, "-O2", 0, "outer_vectorize(8) guard(no_overlap)") for file in ("quiet_test_first.c", "restarted_sum.c")])

    def test_a_stored_value_is_not_forwarded_past_a_narrower_store(self):
        for hint in ("guard(no_overlap)", "guard(no_overlap) outer_vectorize(4)", "vectorize(disable) interleave_count(1)"):
            with self.subTest(hint):
                self.declines("past a store of another type", "pairs/forwarded_past_byte.c", hint, "pairs/forwarded_past_byte_main.c")

    def test_lanes_raise_no_flag_for_a_result_that_nothing_reads(self):
        self.keep_their_outputs([("unused_libm_result.c", "-O3", 0, "outer_vectorize(8)"), ("unread_last_update.c", "-O3", 0, "outer_vectorize(4)"),
                                 ("unread_last_update.c", "-O3", 1, "unroll(disable)"), ("unread_local.c", "-O2", 0, "outer_vectorize(16)")])

    def test_a_comparison_that_neighbours_share_stays_quiet(self):
        self.keep_their_outputs([("shared_comparison.c", "-O3", 0, hint) for hint in ("vectorize_width(16)", "guard(no_overlap) vectorize_width(16)")])

    def test_unrolling_packs_no_comparisons(self):
        self.declines("flag", "pairs/packed_comparisons.c", "unroll(full)", "pairs/packed_comparisons_main.c")

    def test_distribution_keeps_calls_with_restrict_in_order(self):
        self.declines("different calls", "pairs/distributed_restrict.c", "distribute(enable)", "pairs/distributed_restrict_main.c")

    def test_a_failed_assertion_finds_the_same_memory(self):
        self.declines("assertion", "assertion.c", "guard(no_overlap) outer_vectorize(8)")
        self.declines("assertion", "assertion.c", "guard(no_overlap) outer_jam(4)")
        self.applies("assertion.c", "guard(no_overlap)")

    def test_an_index_of_many_steps_is_not_followed_to_its_end(self):
        for kind in ("unsigned", "int", "long"):
            with self.subTest(kind):
                self.applies("long_index.c", "guard(no_overlap)", TYPE=kind)


class Surroundings(Forced):
    def test_unrolling_hands_no_wrapping_loop_to_the_vectoriser(self):
        self.force("wrapping.c", "unroll(full)", index=1)
        self.declines("around it", "wrapping.c", "guard_min_trips(1) unroll(full)", index=1)

    def test_nor_does_a_pragma(self):
        self.force("wrapping.c", "unroll(full)", index=1)
        self.looptune("apply", "--", "-O2")
        self.looptune("tune", "wrapping.c", "--function", "kernel", "--arg", "n=256", "--try", "unroll(full)", "--apply", "--", "-O2")
        self.assertNotIn("unroll(full)", (self.folder / "wrapping.c").read_text())

    def test_a_copy_does_not_escape_a_fault_that_the_plain_build_has(self):
        self.declines("may wrap", "pairs/wrapping_count.c", "guard_max_trips(17)", "pairs/wrapping_count_main.c", flags=TARGETS[1])

    def test_a_copy_is_not_unrolled_past_the_limit(self):
        self.declines("the limit is 256", "result_folds.c", "guard_value(count0=60000) unroll(full)", AFTER="left")

    def test_a_result_that_becomes_a_constant(self):
        self.applies("result_folds.c", "guard_value(count0=16)", AFTER="left * 100 - 18.5f")
        self.declines("folds", "result_folds.c", "guard_value(count0=16)", AFTER="sinf(left)")

    def test_unrolling_does_not_decide_inlining_into_code_for_another_cpu(self):
        self.force("other_cpu.c", "unroll(full)")

    def test_an_integer_loop_whose_result_is_folded_in_another_file(self):
        for lto, hint in itertools.product(("-flto", "-flto=thin"), ("guard_cpu(3)", "unroll(disable)")):
            with self.subTest(lto=lto, hint=hint):
                self.force("bit_count.c", hint, "bit_count_main.c", flags=("-O2", lto))


class Flags(Forced):
    def applies_to_each(self, hint, kernels, raised=0):
        for kernel, flags in itertools.product(kernels, TARGETS):
            with self.subTest(kernel=kernel, flags=flags):
                self.applies("flags.c", hint, flags=flags, KERNEL=kernel)
                # The plain build is no measure here, since it also computes what a condition leaves out.
                self.assertEqual(self.program("./hinted").stderr, f"flags {raised}")

    def test_lanes_that_a_mask_leaves_out_raise_none(self):
        self.applies_to_each("guard(no_overlap) outer_vectorize(8)", map(columns, (
            "if (v != 0) s += 1 / v", "s += v < 9 ? v * v : 0", "if (v < 9) s += (int)v", "if (v < 9) s += expf(v)", "s += g > 30",
            "s += (int)(v < 9 ? v * 2 : 9)")))

    def test_those_that_run_raise_what_they_did(self):
        self.applies_to_each("guard(no_overlap) outer_vectorize(8)", [columns("if (v < 9) s += 1 / v")], raised=4)

    def test_nor_do_the_lanes_that_fill_a_register(self):
        self.applies_to_each("guard(no_overlap) outer_vectorize(2)", [columns("s += 1 / (g + 1) / (v + 3)")])

    def test_llvms_vectoriser_is_exact_in_a_copy_and_declined_outside_one(self):
        loops = ("EACH(i) if (some[i] != 0) out[i] = 1 / some[i]", "EACH(i) out[i] = some[i] < 9 ? some[i] * 4 : 0", "EACH(i) if (gaps[i] > 30) out[i] = 1")
        self.applies_to_each("guard(no_overlap) vectorize_width(8)", loops)
        for loop in loops:
            self.declines("flag", "flags.c", "vectorize_width(8)", KERNEL=loop)

    def test_a_search_raises_none_past_its_exit(self):
        self.applies_to_each("search_vectorize(16)", (
            "int i = 7; while (i < n && some[i] * 4 < 11) i++; *out = i", "int i = 0; while (i < n && !(gaps[i] > 57)) i++; *out = i"))


class Zeros(Forced):
    def test_a_maximum_that_the_plain_build_finds_in_vectors_is_left_to_it(self):
        peak = "float m = -INFINITY; for (int i = 0; i < n * n; i++) m = fmaxf(m, x[i]); *out = m"
        for hint in ("guard_cpu(3)", "interleave_count(4)"):
            self.declines("sign of a zero", "zeros.c", hint, KERNEL=peak)
        self.declines("sign of a zero", "zeros.c", "interleave_count(4)", flags=TARGETS[1],
                      KERNEL="float m = 0.9f; for (int i = n * n; i-- > 0;) m = fminf(-x[i], m); *out = m")

    def test_one_that_it_finds_in_order_keeps_its_zero(self):
        for step in ("fmaxf(m, x[r * n + c])", "fmaxf(x[r * n + c], m)"):
            with self.subTest(step):
                self.applies("zeros.c", "guard(no_overlap) outer_vectorize(8)",
                             KERNEL=f"EACH(c) {{ float m = -INFINITY, s = 0; EACH(r) m = {step}, s += m; out[c] = s < -99 ? s : m; }}")


class RarerShapes(Forced):
    def test_keeping_flags_changes_no_value_and_crashes_no_compile(self):
        self.keep_their_outputs([
            ("hadd_lanes.c", "-O2 -march=x86-64-v3", 0, "guard(no_overlap) unroll_count(2)"),
            ("dpps_after_loop.c", "-O2 -march=x86-64-v3", 0, "guard(no_overlap)"),
            ("silenced_divisor.c", "-O2", 0, "guard(no_overlap)"),
            ("silenced_lrint.c", "-O2 -fno-math-errno", 0, "guard(no_overlap) vectorize_width(4)"),
            ("shuffled_arm.cpp", "-O2 -march=x86-64-v3", 0, "guard(no_overlap)"),
            ("byte_quotients.c", "-O2 -march=x86-64-v3", 0, "guard(no_overlap) outer_vectorize(4)"),
            ("maximum_crash.c", "-O2", 0, "guard(no_overlap)"),
            *(("bf16_crash.c", "-O2 -fno-math-errno", index, "guard(no_overlap)") for index in range(4))])

    def test_arrays_that_swap_lie_apart_only_within_one_iteration(self):
        self.keep_their_outputs([("swapped_steps.c", "-O2", 0, "outer_time_tile(4)"), ("swapped_indices.c", "-O2", 0, "outer_prefetch(8)")])

    def test_no_flag_comes_from_padding_hoisting_or_a_shift(self):
        self.keep_their_outputs([
            ("epilogue_pairs.c", "-O2", 0, "interleave_count(4)"),
            ("clamped_pairs.c", "-O1", 0, "vectorize_width(8)"),
            ("half_lanes.c", "-O2 -march=x86-64-v3", 0, "vectorize_width(4)"),
            ("int_to_half.c", "-O1 -march=x86-64-v3", 0, "vectorize_width(8)"),
            ("select_of_loads.c", "-O1", 0, "vectorize_width(4)"),
            ("break_hoist.c", "-O2", 0, "guard(no_overlap)"),
            ("unroll_hoist.c", "-O2", 1, "unroll(full)"),
            ("value_hoist.c", "-O2", 1, "guard_value(divisor0=1)"),
            ("overwritten.c", "-O2", 0, "guard_min_trips(1) unroll(disable)"),
            ("overwritten.c", "-O2", 0, "unroll_count(3)"),
            ("last_row_only.c", "-O2 -march=x86-64-v3 -mtune=znver3", 1, "outer_vectorize(4)"),
            ("same_places.c", "-O2 -march=x86-64-v3", 1, "unroll(disable)"),
            ("last_lane_only.c", "-O2", 0, "unroll_count(2)"),
            ("stored_twice.c", "-O2", 0, "vectorize(disable)"),
            ("stored_in_ring.c", "-O2", 0, "unroll(disable)"),
            ("stored_after.c", "-O2", 0, "unroll(disable)"),
            ("unread_local.c", "-O2", 0, "unroll(disable)"),
            ("frozen_veil.c", "-O2 -fno-math-errno", 0, "outer_vectorize(8)"),
            ("unrolled_choice.c", "-Os", 0, "unroll_count(4)"),
            ("lost_branch.c", "-O1", 0, "vectorize(disable) unroll_count(2)"),
            ("merged_holds.c", "-O2", 0, "outer_vectorize(4)"),
            ("jammed_choice.c", "-O2", 0, "unroll_and_jam(4)"),
            ("choice_of_loads.c", "-O2 -march=x86-64-v3", 0, "guard_min_trips(8) outer_jam(3)"),
            ("root_ahead.c", "-O3 -fno-math-errno", 0, "guard(no_overlap) outer_vectorize(2)"),
            ("unrolled_quotients.c", "-Os", 1, "unroll(enable)"),
            ("shift_beside_sum.c", "-O3 -march=x86-64-v2 -mtune=znver3", 0, "guard_value(count0=4, count1=4) outer_skew(2)"),
            ("shift_flag.c", "-O2", 0, "vectorize_width(4)"),
            ("shift_flag.c", "-O2", 0, "guard_min_trips(1) vectorize_width(4)")])

    @unittest.skipUnless("avx512vl" in Path("/proc/cpuinfo").read_text(), "the CPU has no masks")
    def test_scalar_code_raises_no_flag_that_masks_left_out(self):
        self.keep_their_outputs([("masked_square.c", "-Os -march=x86-64-v4", 0, "vectorize(disable) interleave_count(1)")])

    def test_a_loop_that_stores_twice_to_each_place_takes_no_hint(self):
        for name in ("stored_by_halves", "stored_ahead"):
            self.declines("floating-point flag", f"pairs/{name}.c", "vectorize_width(16)", f"pairs/{name}_main.c")

    def test_errno_does_not_depend_on_where_llvm_puts_a_call_that_it_takes_to_be_safe(self):
        for name, hint in (("log_ahead", "guard_min_trips(1) vectorize_width(8)"), ("log_past_exit", "search_vectorize(8)"), ("fmod_ahead", "guard(no_overlap)")):
            with self.subTest(name):
                self.declines("sets errno", f"pairs/{name}.c", hint, f"pairs/{name}_main.c")
        self.applies("pairs/log_ahead.c", "unroll_count(2)", "pairs/log_ahead_main.c", logf="expf")

    def test_the_last_of_many_hinted_nests_in_a_file_raises_no_flag(self):
        for name in ("run.h", "many_nests_main.c"):
            self.write(name, (INPUTS / "exact/pairs" / name).read_text())
        nest = (INPUTS / "exact/pairs/many_nests.c").read_text()
        names = [f"nest{number}" for number in range(80)] + ["kernel"]
        self.write("many.c", "".join(nest.replace("kernel", name) for name in names))
        entry = self.entry("many.c", "kernel", "outer_vectorize(4)", flags=("-O3",))
        self.lock(*({**entry, "function": name, "place": f"many.c:{name}"} for name in names))
        self.assertEqual(self.cc("-O3", "many.c", "many_nests_main.c", "-lm"), "")
        self.assertIn("invalid 0", self.program("./a.out").stdout)

    def test_polly_is_not_given_a_subscript_that_wraps(self):
        self.declines("subscripts wrap", "pairs/wrapping_subscript.c", "outer_schedule(polly)", "pairs/wrapping_subscript_main.c")

    def test_a_callee_that_asks_for_the_size_of_its_argument_is_not_inlined(self):
        self.declines("an object's size", "pairs/callee_object_size.c", "guard_callee(size)", "pairs/callee_object_size_main.c")

    def test_a_failed_assertion_finds_each_store_before_it(self):
        for hint in ("unroll_count(4)", "guard_value(count0=4) unroll(full)"):
            self.declines("a failed assertion could find", "pairs/restrict_assert.c", hint, "pairs/restrict_assert_main.c")

    def test_nothing_folds_by_way_of_a_branch_or_a_local_array_or_to_another_zero(self):
        self.keep_their_outputs([
            ("fold_beside.c", "-O2", 0, "unroll(full)"),
            ("fold_by_branch.c", "-O2", 0, "unroll(full)"),
            ("fmin_folds.c", "-O2", 0, "unroll(full)"),
            ("peeled_tie.c", "-O3 -march=x86-64-v2", 0, "guard(no_overlap) guard(extremes) search_vectorize(8)"),
            ("tie_in_fallback.c", "-O2 -march=x86-64-v3", 0, "guard_min_trips(2)"),
            ("fminl_zero.c", "-O2", 0, "guard(no_overlap)")])

    def test_what_the_plain_build_never_computes_raises_no_flag(self):
        self.keep_their_outputs([("abandoned_sum.cpp", "-O2 -march=x86-64-v2", 1, "guard_cpu(3)"),
                                 ("jam_in_vain.c", "-O3 -march=x86-64-v3", 0, "unroll_and_jam(2)")])

    def test_an_exception_finds_each_store_before_it(self):
        self.keep_their_outputs([("throwing_callee.cpp", "-O2", 0, "unroll(full)")])
