"""Recording, replay, and the validation of hints in the real program."""

import json

from support import DOT, SCALAR, Case

MAIN = """
#include <stdio.h>
#include <stdlib.h>
signed char a[4096], b[4096];
int main(int argc, char **argv) {
  int n = atoi(argv[1]), sum = 0;
  for (int round = 0; round < 100000000 / n; round++) {
    a[round %% n] = b[round * 7 %% n] = round;
    sum ^= dot(a, b, n);
  }
  %s
}
"""
PRINT = 'printf("%d\\n", sum);'
# Given a lock with a hint, it adds the flags in the file `failure`.
FAILING_COMPILER = """#!/bin/sh
for word; do
  case $word in *lock=*) grep -qs '"hint"' "${word#*lock=}" && more=$(cat failure 2>/dev/null) ;; esac
done
exec clang-22 "$@" $more
"""


class Programs(Case):
    def source(self, ending=PRINT, elements=10**8):
        return self.write("app.c", "__attribute__((noinline)) " + DOT + MAIN.replace("100000000", str(elements)) % ending)

    def build(self, *flags):
        self.looptune("cc", "clang-22", *SCALAR, *flags, "app.c", "-o", "app")

    def report(self, *arguments, budget="8s"):
        return json.loads(self.looptune("tune", "--json", "--budget", budget, *arguments).stdout)

    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def test_loops_are_replayed_however_they_get_their_data(self):
        self.copy("habits.cpp")
        self.looptune("cc", "clang++-22", *SCALAR, "-std=c++20", "-fopenmp", "habits.cpp", "-o", "app")
        self.assertEqual(self.looptune("record", "--", "./app").stdout, self.program("./app").stdout)
        report = self.report(budget="60s")
        loops = {}
        for loop in sorted(report["loops"], key=lambda each: each["share"]):
            loops[loop["function"]] = loop
        for name, trips in (("through_structs", 1000), ("from_globals", 3000), ("in_threads", 3000), ("in_a_child", 3000),
                            ("very_long", 40000000), ("with_libm", 3000), ("may_throw", 3000), ("in_openmp", 3000), ("with_callback", 3000)):
            with self.subTest(name):
                self.assertEqual(loops[name]["method"], "REPLAYED", loops[name])
                self.assertAlmostEqual(loops[name]["tripCounts"][0], trips, delta=1)
        self.assertIn("it calls rand_r", loops["with_library"]["obstacle"])
        self.assertEqual(loops["with_library"]["method"], "REBUILT")
        self.assertEqual(loops["from_globals"]["kind"], "FASTER", loops["from_globals"])
        self.assertAlmostEqual(sum(report["coverage"].values()), 1)
        self.assertEqual(report["outputs"], "identical: standard output")

    def test_one_file_is_tuned_on_its_own_main(self):
        file = self.source()
        text = self.looptune("tune", file, "--run=768", "--budget", "8s", "--apply", "-v", "--", *SCALAR).stdout
        self.assertRegex(text, r"(?s)^whole program: \d.*next: build as usual\n.*app.c:3:3: now a pragma\nclang-22 -O2 -march=native [^\n]*, on \w+\n"
                               r"\ncoverage: .*app.c:3:3 in dot, 768 iterations\n *faster: ")
        self.assertIn("#pragma clang loop", file.read_text())
        self.assertEqual(sorted(each.name for each in self.folder.iterdir()), ["app.c", "home"])

    def test_lto_several_workloads_and_a_changed_program(self):
        # The linker vectorises the loop, so it needs more work to be sampled.
        self.source(elements=10**9)
        self.build("-flto=thin", "-fuse-ld=lld", "-Wl,-O1,-s,-Map=app.map")
        linked = (self.folder / "app.map").read_text()
        self.write("run.sh", "read n; ./app $n > out.txt\n")
        self.looptune("record", "--", "./app", "4096")
        with open(self.write("size.txt", "512\n")) as size, self.start("record", "--", "sh", "run.sh", stdin=size) as record:
            self.assertEqual(record.wait(), 0)
        self.source(PRINT + 'puts("more");', elements=10**9)
        # A guard could also inline the hot loop into the one that calls it.
        report = self.report("--no-guards")
        self.assertEqual(report["loops"][0]["tripCounts"], [4096, 512])
        self.assertEqual(report["outputs"], "identical: out.txt, standard output")
        self.assertEqual([entry["trip_counts"] for entry in self.entries()], [[4096, 512]])
        self.assertEqual((self.folder / "app.map").read_text(), linked)

    def test_a_hint_that_changes_the_output_is_dropped(self):
        self.source("for (int at = 0; at < 96; at++) sum = sum * 31u + ((unsigned char *)dot)[at];" + PRINT)
        self.build()
        self.looptune("record", "--", "./app", "768")
        report = self.report("--no-guards")
        self.assertRegex(report["loops"][0]["reason"], "is dropped: with it, `./app 768` changes standard output")
        self.assertEqual(self.entries(), [])
        self.assertEqual(self.report("--ignore-output")["loops"][0]["kind"], "FASTER")

    def test_a_hint_on_which_the_compiler_crashes_is_dropped_but_other_failures_cost_nothing(self):
        compiler = self.write("clang-22", FAILING_COMPILER)
        compiler.chmod(0o755)
        self.source()
        self.looptune("cc", compiler, *SCALAR, "app.c", "-o", "app")
        self.looptune("record", "--", "./app", "768")
        self.report()
        (entry,) = self.entries()
        self.write("failure", "-include crash.h")
        self.assertIn("'crash.h' file not found", self.looptune("tune", "--budget", "8s", status=1).stderr)
        self.assertEqual(self.entries(), [entry])
        self.write("crash.h", "#pragma clang __debug parser_crash\n")
        self.assertRegex(self.report()["loops"][0]["reason"], "is dropped: with it, the compiler crashes on app.c")
        self.assertEqual(self.entries(), [])

    def test_retuning_replaces_what_hurts_drops_what_is_stale_and_keeps_other_targets(self):
        self.source()
        self.build()
        self.looptune("record", "--", "./app", "768")
        self.report()
        (good,) = self.entries()
        other = {**good, "target": "x86_64 other"}
        self.write("looptune.lock", json.dumps({"looptune_lock": 1, "loops": [
            {**good, "hint": "vectorize(disable) unroll(disable)"}, other, {**good, "code": "0"}]}))
        change = self.report()["lock"]
        self.assertEqual((change["added"], change["kept"], change["removed"]), (1, 0, 2))
        self.assertRegex(" | ".join(each["reason"] for each in change["removals"]), r"the loop has changed.* \| .* takes its place")
        self.assertIn(other, self.entries())
        self.assertEqual(len([each for each in self.entries() if "vectorize_width" in each["hint"]]), 2)

    def test_reordering_is_advice_until_it_is_allowed(self):
        self.write("app.c", self.source().read_text().replace("signed char", "float").replace("int sum = 0;\n  for (int i", "float sum = 0;\n  for (int i"))
        self.build()
        self.looptune("record", "--", "./app", "768")
        advice = self.report(budget="20s")["loops"][0]["advice"][0]
        self.assertRegex(advice["text"], rf"^--allow reassoc: {advice['wholeProgram']['estimate']:.2f}x .* for the whole program")
        self.assertEqual({entry["class"] for entry in self.entries()} - {"exact"}, set())
        self.report("--allow", "reassoc")
        self.assertEqual([entry["class"] for entry in self.entries()], ["reassoc"])
        allowed = self.entries()
        self.report()
        self.assertEqual(self.entries(), allowed)

    def test_mistakes_are_named(self):
        error = lambda *arguments, status=1: self.looptune(*arguments, status=status).stderr
        self.source('fputs("no good\\n", stderr); return argc - 2;')
        self.assertIn("run `looptune record", error("tune", status=2))
        self.assertIn("name the workload after --", error("record", status=2))
        self.assertIn("no program below this folder was compiled and linked through `looptune cc`", error("record", "--", "./app"))
        self.assertIn("--apply needs a FILE", error("tune", "--apply", status=2))
        self.assertIn("--arg is for the functions of a FILE", error("tune", "app.c", "--run", "--arg", "n=1", status=2))
        self.build("-O0")
        self.assertIn("does not optimise", error("record", "--", "./app", "768"))
        self.build()
        self.assertIn("`./app 768 more` exited with status 1:\nno good", error("record", "--", "./app", "768", "more"))
        self.assertIn("cannot run ./nothing", error("record", "--", "./nothing"))
        real = (self.folder / "app").read_bytes()
        self.assertIn("app was rebuilt or removed while the workload ran", error("record", "--", "gcc", "app.c", "-o", "app"))
        self.assertEqual((self.folder / "app").read_bytes(), real)
        self.looptune("record", "--", "./app", "768")
        self.assertIn("no daemon listens", error("--server", "none.sock", "tune", status=3))
        self.assertFalse((self.folder / "looptune.lock").exists())
