"""A command removes or narrows only the entries that it has evidence about, and names them."""

import json

from locked import FLAGS, WIDE, Locked
from support import DOT
from test_many_machines import HASWELL, NEHALEM

SCALAR = [*FLAGS, "-fno-vectorize"]
# No real machine has these models.
ONE, OTHER = "One (family 6, model 1)", "Other (family 6, model 3)"
LONG_MAIN = """\
int dot(const signed char *a, const signed char *b, int n);
signed char a[768];
int main(void) { int sum = 0; for (int i = 0; i < 600000; i++) sum += dot(a, a, 768); return sum; }
"""


class Entries(Locked):
    def setUp(self):
        super().setUp()
        self.write("dot.c", DOT)
        self.wide = self.entry("dot.c", "dot", WIDE)
        self.wide["target"] += " -fno-vectorize"

    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def tune(self, *flags):
        return self.looptune("tune", "dot.c", "--arg", "n=768", "--write-lock", "--", *SCALAR, *flags).stdout

    def merge(self, *entries):
        for index, entry in enumerate(entries):
            self.lock(entry).rename(self.folder / f"{index}.lock")
        return self.looptune("lock", "merge", *(f"{index}.lock" for index in range(len(entries))), "-o", "looptune.lock").stderr

    def test_each_way_to_compile_a_file_keeps_its_entries_until_it_is_tuned_itself(self):
        source = DOT.replace("signed char", "TYPE")
        self.write("dot.c", source)
        variants = (["-DTYPE=char"], ["-DTYPE=short"], ["-DTYPE=int", "-Ddot=renamed"])
        for flags in variants:
            self.tune(*flags)
        self.assertEqual(sorted(entry["function"] for entry in self.entries()), ["dot", "dot", "renamed"])
        for flags in variants:
            self.assertEqual(self.cc(*SCALAR, *flags, "-c", "dot.c"), "")
            self.assertIn("1 of 3 entries apply", self.looptune("check").stdout)
        before = self.entries()
        self.write("dot.c", source.replace("+=", "-="))
        self.assertRegex(self.tune(*variants[0]), r"at dot.c:3:3 is removed: the loop has changed")
        self.assertEqual([entry in before for entry in self.entries()].count(True), 2)

    def test_another_llvm_and_a_permission_left_out_remove_nothing(self):
        entry = self.wide
        self.lock({**entry, "llvm": "22.1.99"})
        self.tune()
        self.assertEqual(sorted(each["llvm"] for each in self.entries()), sorted([entry["llvm"], "22.1.99"]))
        self.assertEqual(self.cc(*SCALAR, "-c", "dot.c"), "")
        self.looptune("check")
        self.lock({**entry, "class": "ivdep"})
        self.assertIn("needs --allow ivdep", self.tune())
        self.assertEqual([each["class"] for each in self.entries()], ["ivdep"])

    def test_other_cpus_keep_their_entries_until_the_loop_changes(self):
        entry = self.wide
        self.merge({**entry, "measured_on": ONE, "hint": "unroll_count(3)"}, {**entry, "measured_on": OTHER})
        before = self.entries()
        self.tune()
        (added,) = (each for each in self.entries() if each not in before)
        self.assertEqual((len(self.entries()), "only_on" in added), (3, True))
        self.write("dot.c", DOT.replace("+=", "-="))
        self.assertEqual(self.tune().count("is removed: the loop has changed"), 3)
        self.assertEqual(["only_on" in each for each in self.entries()], [False])

    def test_tuning_a_program_on_a_third_cpu_leaves_the_other_two(self):
        self.write("main.c", LONG_MAIN)
        self.merge({**self.wide, "measured_on": ONE, "hint": "unroll_count(3)"}, {**self.wide, "measured_on": OTHER})
        before = [(each["hint"], each.get("only_on")) for each in self.entries()]
        self.cc(*SCALAR, "dot.c", "main.c", "-o", "app")
        self.looptune("record", "--", "./app")
        self.looptune("tune", "--budget", "10s")
        after = [(each["hint"], each.get("only_on")) for each in self.entries() if each["function"] == "dot"]
        self.assertLessEqual(set(map(str, before)), set(map(str, after)))
        self.cc(*SCALAR, "dot.c", "main.c", "-o", "app")
        self.looptune("check", "--here")

    def test_a_merged_nest_gives_each_cpu_its_own_hints_and_class(self):
        self.write("sums.c", "void sums(float *restrict y, float *m, int n) { for (int r = 0; r < n; r++) for (int i = 0; i < n; i++) y[r] += m[r * n + i]; }\n")
        said = self.merge(self.entry("sums.c", "sums", "vectorize_width(16)", 1, measured_on=HASWELL, place="inner", **{"class": "reassoc"}),
                          self.entry("sums.c", "sums", "unroll_count(3)", 0, measured_on=NEHALEM, place="outer"))
        self.assertIn(f"0.lock: vectorize_width(16) at inner now holds only on {HASWELL}", said)
        said = self.cc("-O3", "-march=x86-64-v2", "-Rpass=loop-", "-c", "sums.c")
        self.assertEqual([said.count(words) for words in ("width: 16", "by a factor of 3", "looptune:")], [1, 1, 0], said)
        self.assertIn("2 of 2 entries apply", self.looptune("check").stdout)

    def test_check_here_needs_an_entry_that_runs_here(self):
        self.lock({**self.wide, "only_on": [6, 1]})
        self.looptune("check", "--", *SCALAR)
        self.assertIn("run only on other CPUs", self.looptune("check", "--here", "--", *SCALAR, status=1).stdout)

    def test_a_pragma_does_not_replace_another_builds_different_hint(self):
        entry = self.wide
        self.lock(entry, {**entry, "llvm": "22.1.99", "hint": "unroll_count(2)"})
        self.assertIn("another hint for LLVM 22.1.99", self.looptune("apply", "--", *SCALAR).stdout)
        self.lock(entry, {**entry, "llvm": "22.1.99"})
        self.assertIn("the pragma also replaces the entry", self.looptune("apply", "--", *SCALAR).stdout)
        self.assertEqual(self.entries(), [])
