"""Ordinary loops that are easy to misread, large inputs, and the limits of the system."""

import json
import os
import resource
import subprocess
import unittest

from support import BIN, DOT, SCALAR, Case, inputs_of, verdicts


def functions(count):
    return "".join(DOT.replace("dot", f"dot{number}") for number in range(count))


class Loops(Case):
    def test_a_loop_with_its_test_inside(self):
        file = self.write("loop.c", DOT.replace("for (int i = 0; i < n; i++)\n    sum += a[i] * b[i];",
                                                "int i = 0;\n  while (1) { sum += a[i] * b[i]; if (++i >= n) break; }"))
        self.assertEqual(verdicts(self.only(file, "--arg", "n=1024", "--", *SCALAR))[0]["kind"], "FASTER")

    def test_pointers_are_a_range_by_their_use_and_not_by_their_names(self):
        rows = "long sum = 0; for (int r = 0; r < 64; r++) for (int k = {0}first[r]; k < {0}last[r]; k++) sum += k ^ r; return sum;"
        file = self.write("loop.c", f"""
struct rows {{ const int *first, *last; }};
long by_parameter(const int *first, const int *last) {{ {rows.format("")} }}
long by_field(const struct rows *rows) {{ {rows.format("rows->")} }}
long by_range(const int *from, const int *to) {{ long sum = 0; while (from != to) sum += *from++; return sum; }}
""")
        found = self.functions(file, "--arg", "first=0..10", "--arg", "last=200..300", "--arg", "to.size=77", "--budget", "3s")
        for name in ("by_parameter", "by_field"):
            self.assertAlmostEqual(max(found[name]["workloads"][0]["tripCounts"]), 245, delta=15)
        self.assertEqual(found["by_range"]["workloads"][0]["tripCounts"], [77], inputs_of(found["by_range"]))

    def test_the_resolver_of_clones_is_no_copy(self):
        file = self.write("clones.c", '__attribute__((target_clones("avx2", "default")))\n' + DOT)
        text = self.looptune("tune", file, "--arg", "n=1024", "-v", "--", "-O2", "-fno-vectorize").stdout
        self.assertIn("faster: ", text)
        self.assertNotIn("resolver", text)


class Limits(Case):
    def test_too_many_mappings_are_no_crash(self):
        file = self.write("column.c", "long f(const int *a, long n) { long sum = 0; for (long i = 0; i < n; i++) sum += a[i * 4096]; return sum; }")
        done = self.looptune("tune", file, "--arg", "n=34000", "--budget", "20s", status=1)
        self.assertIn("than can be mapped: the limit is 16000", done.stderr)
        self.assertNotIn("SIGSEGV", done.stderr)

    @unittest.skipIf(os.environ.get("LOOPTUNE_TEST_ASAN"), "ASan reserves terabytes")
    def test_under_a_limit_on_address_space(self):
        for mebibytes, words in ((4096, "faster: "), (900, "`ulimit -v` limits the address space to 900 MiB")):
            limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))
            with self.start("tune", self.write("dot.c", DOT), "--retune", "-v", "--", *SCALAR, preexec_fn=limit) as tuning:
                self.assertIn(words, "".join(tuning.communicate()))
            self.looptune("daemon", "stop")

    def test_too_much_is_refused_with_its_limit(self):
        self.assertIn("there are 5000 loops to tune, and the limit is 4096", self.looptune("tune", self.write("many.c", functions(5000)), status=1).stderr)
        nest = "".join(f"for (int i{depth} = 0; i{depth} < n; i{depth}++) " for depth in range(200))
        self.assertIn("f has loops nested 200 deep, and the limit is 64",
                      self.looptune("tune", self.write("deep.c", f"void f(int *a, int n) {{ {nest} a[i0]++; }}"), status=1).stderr)

    def test_functions_that_the_budget_never_reached_are_answered_and_not_stored(self):
        answered = self.answer(self.write("many.c", functions(500)), "--budget", "0.001")["functions"]
        self.assertEqual({verdicts(each)[0]["reason"].partition(";")[0] for each in answered}, {"the budget ran out first"})
        self.assertEqual((len(answered), [each for each in answered if each["key"]]), (500, []))

    def test_asking_again_with_no_time_left_loses_no_trial(self):
        ask = ("tune", self.write("dot.c", DOT), "--arg", "n=768", "--exhaustive", "--budget")
        for budget in ("0.2", "0.3", "0.5", "1", "2"):
            (function,) = json.loads(self.looptune(*ask, budget, "--json").stdout)["functions"]
            if function["trials"]:
                break
        stored = self.looptune("db", "export", "before.jsonl") and (self.folder / "before.jsonl").read_text()
        self.assertIn("the budget ran out first", self.looptune(*ask, "0.001").stdout)
        self.looptune("db", "export", "after.jsonl")
        self.assertEqual((self.folder / "after.jsonl").read_text(), stored)

    def test_a_report_that_cannot_be_written_leaves_no_file_and_spoils_none(self):
        self.looptune("tune", self.write("dot.c", DOT), "--", *SCALAR)
        self.write("old.html", "before")
        for name in ("new.html", "old.html"):
            # The compiler writes its bitcode to a file in memory, which is smaller than the report.
            done = subprocess.run(["bash", "-c", f"trap '' XFSZ; ulimit -f 7; exec {BIN}/looptune tune dot.c --report {name} -- {' '.join(SCALAR)}"],
                                  cwd=self.folder, env=self.env, capture_output=True, text=True)
            self.assertIn(f"cannot write {name}: File too large", done.stderr)
        self.assertEqual({file.name: file.read_text() for file in self.folder.glob("*.html")}, {"old.html": "before"})

    def test_a_mistyped_command_gets_a_suggestion(self):
        self.assertIn("did you mean 'tune'?", self.looptune("tuen", "dot.c", status=2).stderr)
        self.assertIn("did you mean 'export'?", self.looptune("db", "exprot", status=2).stderr)
