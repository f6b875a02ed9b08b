"""Generated loops give the same memory, result and errno, and raise no other flag, with guards and nest hints forced on.

LOOPTUNE_GUARDED_LOOPS=10000 runs that many of each kind.
"""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from constant_programs import ConstantProgram
from guarded_loops import Loop
from locked import PLUGIN
from nest_loops import Band, Extremes, Indirect, Nest, Rows, Search, Siblings, Tails, Triangles
from real_loops import (Callees, Checks, ChosenLoads, ComplexProducts, Edges, Exits, Fetches, Fields, JammedStages, Libm, Neighbours, Overtakers, Remainders, Scans,
                        ShiftRegisters, Skews, Slides, Stages, Tables, TimeSteps)
from support import INPUTS, Case

sys.path.append(str(Path(__file__).parent.parent / "bench"))
from forced_lock import NEST_CLAUSE, bare

BATCH = 50


def count_changed(hinted, *others):
    """How many functions differ from their namesakes in each of the other builds."""
    count = lambda assembly: len(re.findall(r"(?m)^\t[a-z]", assembly))
    return sum(count(ours) not in map(count, theirs) for ours, *theirs in zip(hinted, *others, strict=True))


class GuardedLoops(Case):
    def compile(self, name, loops, flags, prefix):
        """Returns the assembly of each function. The prefix is `plain`, `guarded`, or `bare` for copies without their nest hints."""
        source = self.write(f"{name}-{prefix}.c", '#include "guard_job.h"\n' + "".join(loop.function(f"{prefix}{at}") for at, loop in enumerate(loops)))
        hints = [bare(hint) if prefix == "bare" else hint for loop in loops for hint in loop.hints if prefix != "plain"]
        self.program("clang-22", *flags, "-w", f"-I{INPUTS}", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", source, "-o", f"{source}.bc")
        optimised = self.program("opt-22", f"-load-pass-plugin={PLUGIN}", f"-passes=looptune-attach,default<{flags[0][1:]}>", f"{source}.bc", "-o", f"{source}.bc",
                                 *(f"-looptune-hint={at}={hint}" for at, hint in enumerate(hints) if hint.strip()))
        self.assertNotIn("invalid code", optimised.stderr, f"batch {name}")
        self.program("clang-22", *flags, "-w", "-Xclang", "-disable-llvm-passes", "-S", f"{source}.bc", "-o", f"{source}.s")
        # A copy for another CPU is a function of its own.
        parts = re.findall(rf"(?ms)^{prefix}(\d+)[.\w]*:(.*?)^\.Lfunc_end", (self.folder / f"{source}.s").read_text(errors="replace"))
        return ["".join(code for number, code in parts if int(number) == at) for at in range(len(loops))]

    def build(self, name, loops, flags):
        """Returns how many loops took their hints. A copy alone changes the code too, so a nest hint counts only if it changes the copy."""
        guarded, plain = (self.compile(name, loops, flags, prefix) for prefix in ("guarded", "plain"))
        nested = [any(map(NEST_CLAUSE.search, loop.hints)) for loop in loops]
        copies = self.compile(name, loops, flags, "bare") if any(nested) else plain
        return count_changed(guarded, plain, [copy if is_nested else original for copy, original, is_nested in zip(copies, plain, nested, strict=True)])

    def run_batch(self, kind, number):
        """Returns the differences, how many inputs were compared, and how many loops took their hints."""
        strict = number % 4 == 3
        flags = [["-O2"], ["-O3", "-g"], ["-O3", "-march=native"]][number % 3] + ([] if strict else ["-fno-strict-aliasing"])
        loops = [kind(number * BATCH + at, strict) for at in range(BATCH)]
        changed = self.build(number, loops, flags)
        table = self.write(f"{number}.c", '#include "guard_job.h"\n' + "".join(f"Loop plain{at}, guarded{at};\n" for at in range(BATCH)) +
                           f"const int pairCount = {BATCH};\nconst struct Pair pairs[] = {{" +
                           "".join(f"{{plain{at}, guarded{at}, sizeof({loop.output}), sizeof({loop.input}), {loop.real:d}}}," for at, loop in enumerate(loops)) + "};\n")
        self.program("clang-22", f"-I{INPUTS}", "harness.o", table, f"{number}-plain.c.s", f"{number}-guarded.c.s", "-lm", "-o", f"run{number}")
        *lines, compared = self.program(f"./run{number}").stdout.splitlines()
        differences = [f"batch {number} {flags}: {line}\n{loop.hints}\n{loop.function('f')}" for line in lines for loop in [loops[int(line.split(":")[0])]]]
        return differences, int(compared.split()[1]), changed

    def compare(self, kind, usual_count, least_share):
        batches = int(os.environ.get("LOOPTUNE_GUARDED_LOOPS", usual_count)) // BATCH
        self.program("clang-22", "-O2", "-c", INPUTS / "guard_harness.c", "-o", "harness.o")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            differences, compared, changed = zip(*pool.map(lambda number: self.run_batch(kind, number), range(batches)))
        print(f"{kind.__name__}: {batches * BATCH} generated, {sum(changed)} changed, {sum(compared)} inputs")
        self.assertFalse(any(differences), "\n".join(each for batch in differences for each in batch))
        self.assertGreater(sum(changed), batches * BATCH * least_share)
        self.assertGreater(sum(compared), batches * BATCH * 300)

    def test_a_copy_that_its_nest_hint_leaves_alone_is_not_counted(self):
        loop = Loop(0, False)
        loop.output = loop.input = "float"
        # LLVM unrolls the loop over `j` away, and its hint goes with it.
        loop.text = "for (int i = 0; i < n; i++) for (int j = 0; j < 2; j++) for (int l = 0; l < m; l++) out[j * n + i] += in[l * n + i];"
        for hints, changed in ((["guard(no_overlap)", "", ""], 1), (["guard(no_overlap) outer_vectorize(4)", "", ""], 1),
                               (["guard(no_overlap)", "guard(enclosed) outer_jam(2)", ""], 0)):
            loop.hints = hints
            self.assertEqual(self.build("one", [loop], ["-O2"]), changed, hints)

    def test_no_guard_changes_anything(self):
        self.compare(Loop, 400, 1 / 2)

    def test_no_nest_hint_changes_anything(self):
        self.compare(Nest, 400, 1 / 8)

    def test_no_other_order_changes_anything(self):
        self.compare(Band, 400, 1 / 10)

    def test_no_transposed_row_changes_anything(self):
        self.compare(Rows, 200, 1 / 4)

    def test_no_nest_over_a_table_or_over_fields_changes_anything(self):
        self.compare(Indirect, 200, 1 / 6)

    def test_no_tail_changes_anything(self):
        self.compare(Tails, 200, 1 / 6)

    def test_no_split_changes_anything(self):
        self.compare(Triangles, 300, 1 / 4)

    def test_no_fusion_changes_anything(self):
        self.compare(Siblings, 200, 1 / 7)

    def test_no_extreme_changes_anything(self):
        self.compare(Extremes, 200, 1 / 3)

    def test_no_search_changes_anything(self):
        self.compare(Search, 200, 1 / 3)

    def test_no_stage_changes_anything(self):
        self.compare(Stages, 150, 1 / 3)

    def test_no_vector_overtakes_the_ordered_work_that_it_needs(self):
        self.compare(Overtakers, 50, 1 / 4)

    def test_no_jam_around_stages_changes_anything(self):
        self.compare(JammedStages, 100, 1 / 8)

    def test_no_scan_changes_anything(self):
        self.compare(Scans, 150, 1 / 3)

    def test_no_complex_product_changes_anything(self):
        self.compare(ComplexProducts, 50, 1 / 4)

    def test_no_skip_past_branches_or_work_changes_anything(self):
        self.compare(Exits, 100, 1 / 4)

    def test_no_dropped_check_changes_anything(self):
        self.compare(Checks, 100, 1 / 3)

    def test_no_interior_changes_anything(self):
        self.compare(Edges, 100, 1 / 3)

    def test_no_choice_of_loads_changes_anything(self):
        self.compare(ChosenLoads, 50, 1 / 6)

    def test_no_order_of_a_body_changes_anything(self):
        self.compare(Neighbours, 100, 1 / 6)

    def test_no_skew_changes_anything(self):
        self.compare(Skews, 100, 1 / 5)

    def test_no_reversal_changes_anything(self):
        self.compare(Slides, 50, 1 / 8)

    def test_no_inlined_callee_changes_anything(self):
        self.compare(Callees, 50, 1 / 3)

    def test_no_libm_in_vectors_changes_anything(self):
        self.compare(Libm, 150, 1 / 3)

    def test_no_early_load_of_a_field_changes_anything(self):
        self.compare(Fields, 100, 1 / 3)

    def test_no_masked_remainder_changes_anything(self):
        self.compare(Remainders, 100, 1 / 3)

    def test_no_known_table_changes_anything(self):
        self.compare(Tables, 50, 1 / 3)

    def test_no_shift_register_changes_anything(self):
        self.compare(ShiftRegisters, 50, 1 / 3)

    def test_no_prefetch_changes_anything(self):
        self.compare(Fetches, 100, 1 / 4)

    def test_no_tile_of_time_steps_changes_anything(self):
        self.compare(TimeSteps, 100, 1 / 4)

    def run_constants(self, number):
        """Returns the differences, and how many programs got other code."""
        flags = [["-O3", "-march=native"], ["-O2"], ["-O2", "-march=native"], ["-O3", "-march=x86-64-v2"]][number % 4]
        programs = [ConstantProgram(number * BATCH + at) for at in range(BATCH)]
        changed = self.build(number, programs, flags)
        main = self.write(f"{number}.c", "#include <stdio.h>\n#include <string.h>\nstatic double ours[1 << 16], theirs[1 << 16];\nint main(void) {\n" +
                          "".join(f'void plain{at}(void *), guarded{at}(void *); plain{at}(ours); guarded{at}(theirs);\n'
                                  f'if (memcmp(ours, theirs, sizeof ours)) puts("{at}"), memcpy(ours, theirs, sizeof ours);\n' for at in range(BATCH)) + "}\n")
        self.program("clang-22", main, f"{number}-plain.c.s", f"{number}-guarded.c.s", "-lm", "-o", f"run{number}")
        differences = [f"batch {number} {flags}: {each.hints}\n{each.function('f')}" for at in self.program(f"./run{number}").stdout.split() for each in [programs[int(at)]]]
        return differences, changed

    def test_no_hint_changes_what_a_program_computes_from_its_constants(self):
        batches = int(os.environ.get("LOOPTUNE_GUARDED_LOOPS", 200)) // BATCH
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            differences, changed = zip(*pool.map(self.run_constants, range(batches)))
        print(f"ConstantProgram: {batches * BATCH} generated, {sum(changed)} changed")
        self.assertFalse(any(differences), "\n".join(each for batch in differences for each in batch))
        self.assertGreater(sum(changed), batches * BATCH / 6)
