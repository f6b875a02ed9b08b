"""The inputs on which a careless tuner goes wrong."""

from support import INPUTS, Case, verdicts

N = ("--arg", "n=4096")


def hints_timed(function):
    return [str(trial["variant"]) for trial in function["trials"] if trial["outcome"] == "MEASURED"]


class Reordering(Case):
    def test_is_advice_by_default(self):
        for name in ("float_sum.c", "float_ramp.c"):
            with self.subTest(name):
                (verdict,) = verdicts(self.only(INPUTS / name, *N))
                self.assertNotIn("vectorize.enable", verdict.get("annotation", {}).get("llvm", ""))
                (advice,) = verdict["advice"]
                self.assertEqual(advice["permissions"], {"reassoc": True, "ivdep": False})
                self.assertRegex(advice["text"], r"^--allow reassoc: [\d.]+x with vectorize_width")

    def test_is_applied_when_allowed_with_the_error_seen(self):
        for name in ("float_sum.c", "float_ramp.c"):
            with self.subTest(name):
                file = self.copy(name)
                (verdict,) = verdicts(self.only(file, *N, "--allow", "reassoc", "--apply"))
                self.assertTrue(verdict["classes"]["reassoc"])
                self.assertTrue(0 < verdict["measurement"]["largestError"] < 1e-3)
                self.assertIn("/* Reorders floating point. */\n#pragma clang loop vectorize_width", file.read_text())

    def test_is_bounded_by_the_tolerance(self):
        function = self.only(INPUTS / "float_sum.c", *N, "--allow", "reassoc", "--tolerance", "1e-12")
        self.assertEqual(verdicts(function)[0]["kind"], "KEEP_DEFAULT")
        self.assertIn("OVER_TOLERANCE", [trial["outcome"] for trial in function["trials"]])

    def test_is_permitted_by_the_users_own_flags_and_pragmas(self):
        source = (INPUTS / "float_sum.c").read_text()
        hinted = self.write("hinted.c", source.replace("  for", "#pragma clang loop vectorize_width(2) interleave_count(1)\n  for"))
        self.assertIn("as allowed by the loop's own pragma", self.looptune("tune", hinted, *N).stdout)
        relaxed = self.looptune("tune", INPUTS / "float_sum.c", *N, "--", "-O2", "-march=native", "-ffast-math", "-fno-vectorize")
        self.assertIn("as allowed by your floating-point flags", relaxed.stdout)


class Ivdep(Case):
    def refusal(self, file, *arguments):
        function = self.only(file, *arguments, "--allow", "ivdep,reassoc", "--try", "vectorize(assume_safety)")
        self.assertEqual([hint for hint in hints_timed(function) if "parallel_accesses" in hint], [])
        self.assertEqual(function["trials"][0]["outcome"], "REFUSED")
        return function["trials"][0]["detail"]

    def test_is_refused_for_a_proven_dependence(self):
        self.assertIn("`ids` is stored in one iteration and used in another, 1 apart", self.refusal(INPUTS / "quiet_recurrence.c"))

    def test_is_refused_for_an_indexed_store(self):
        self.assertIn("`out` might hit one place twice", self.refusal(INPUTS / "scatter_add.c", "--no-guards"))

    def test_is_refused_for_a_dependence_that_only_a_run_shows(self):
        file = self.write("shift.c", "void f(int *a, int k, int n) { for (int i = 0; i < n; i++) a[i + k] = a[i] + 1; }")
        self.assertIn("a run showed that a[5]", self.refusal(file, "--arg", "k=5"))

    def test_the_authors_own_promise_is_not_widened(self):
        file = self.write("own.c", """void f(short *a, long k, int n) {
        #pragma clang loop vectorize(assume_safety) vectorize_width(2) interleave_count(1)
          for (int i = 0; i < n; i++) a[i + k] = a[i] + 1; }""")
        (verdict,) = verdicts(self.only(file))
        self.assertLessEqual(verdict.get("effect", {}).get("width", 0), 2)
        self.assertTrue(any(advice["permissions"]["ivdep"] for advice in verdict["advice"]))

    def test_is_advice_by_default_beside_restrict(self):
        (verdict,) = verdicts(self.only(INPUTS / "gather_may_alias.c", *N, "--no-guards"))
        self.assertNotIn("parallel_accesses", str(verdict.get("annotation")))
        texts = "\n".join(advice["text"] for advice in verdict["advice"])
        self.assertRegex(texts, r"--allow ivdep: .* if `out` overlaps neither `(table` nor `index|index` nor `table)`")
        self.assertRegex(texts, r"add restrict to out: [\d.]+x.*bit-identical")

    def test_is_applied_when_allowed_with_its_promise(self):
        file = self.copy("gather_may_alias.c")
        report = self.looptune("tune", file, *N, "--allow", "ivdep", "--apply").stdout
        self.assertIn("correct only if `out` overlaps neither", report)
        self.assertRegex(file.read_text(), r"/\* Correct only if `out` overlaps neither .*\*/\n#pragma clang loop vectorize\(assume_safety\)")

    def test_needs_both_permissions_if_it_would_reorder(self):
        source = (INPUTS / "gather_may_alias.c").read_text().replace("void", "float").replace("  for", "  float s = 0;\n  for")
        file = self.write("both.c", source.replace("  }\n}", "    s += t;\n  }\n  return s;\n}"))
        for allowed in ("ivdep", "reassoc"):
            (verdict,) = verdicts(self.only(file, *N, "--allow", allowed))
            self.assertNotIn("parallel_accesses", str(verdict.get("annotation")))
        (verdict,) = verdicts(self.only(file, *N, "--allow", "ivdep", "--allow", "reassoc"))
        self.assertEqual(verdict["classes"], {"reassoc": True, "ivdep": True})


class Others(Case):
    def test_a_learned_branch_gets_no_scalar_hint(self):
        function = self.only(INPUTS / "learned_branch.c", "--arg", "n=2048", "--try", "vectorize(disable)", "--", "-O3", "-mavx2")
        self.assertTrue(function["trials"][0]["searchSpeedup"] > 0)
        self.assertNotEqual(verdicts(function)[0].get("effect", {}).get("width"), 0)

    def test_loops_that_vanish_are_not_tunable(self):
        functions = self.functions(INPUTS / "vanishing.c", "--", "-O3", "-march=native", "-ffast-math")
        for name, replacement in (("triangle", "a formula"), ("clear", "memset"), ("decay", "a constant")):
            (verdict,) = verdicts(functions[name])
            self.assertEqual(verdict["kind"], "NOT_TUNABLE")
            self.assertIn(replacement, verdict["reason"])

    def test_constructors_thread_locals_and_runtime_libraries_work(self):
        functions = self.functions(INPUTS / "runtime_support.cpp")
        self.assertEqual(list(functions), ["expand", "wide_remainder", "sigmoid"])
        for function in functions.values():
            self.assertIn(verdicts(function)[0]["kind"], ("FASTER", "KEEP_DEFAULT"))
            self.assertTrue(hints_timed(function))

    def test_misbehaving_functions_get_errors_and_the_others_answers(self):
        source = (INPUTS / "misbehaving.c").read_text() + "void fine(int *a, int n) { while (n--) a[n] *= 3; }\n"
        file = self.write("mixed.c", source)
        functions = self.functions(file, "--apply", status=1)
        pid = self.daemon()["pid"]
        expected = {
            "crashes": ("CRASHED", "SIGSEGV"),
            "never_ends": ("TIMED_OUT", "time limit"),
            "exits": ("EXITED", "exit(0)"),
            "needs_a_symbol": ("MISSING_SYMBOL", "`missing_elsewhere`, which the file does not define; supply it with --link"),
        }
        for name, (code, words) in expected.items():
            self.assertEqual(functions[name]["error"]["code"], code)
            self.assertIn(words, functions[name]["error"]["message"])
        self.assertTrue(hints_timed(functions["fine"]))
        self.assertEqual(file.read_text(), source)

        supplier = self.write("other.c", "int missing_elsewhere(int i) { return 2 * i; }")
        self.assertTrue(hints_timed(self.only(file, "--function", "needs_a_symbol", "--link", supplier)))
        self.assertEqual(self.daemon()["pid"], pid)

    def test_a_nest_is_jammed_only_with_the_flag(self):
        file = self.write("nest.c", (INPUTS.parent / "bench/nests/matvec_float.c").read_text())
        sizes = ("--arg", "rows=64", "--arg", "cols=256")
        outer = verdicts(self.only(file, *sizes))[0]
        self.assertRegex(outer["advice"][0]["text"], r"^compile with -mllvm -enable-unroll-and-jam: .*unroll_and_jam.*bit-identical")
        flags = ("-O3", "-march=native", "-mllvm", "-enable-unroll-and-jam", "-Wall", "-Werror")
        self.looptune("tune", file, *sizes, "--apply", "--", *flags)
        self.assertIn("#pragma unroll_and_jam(", file.read_text())
        self.program("clang-22", *flags, "-c", file)

    def test_code_that_was_not_written_for_this_tool(self):
        file = self.write("stb.c", "#define STB_IMAGE_IMPLEMENTATION\n#include <stb/stb_image.h>\n")
        function = self.only(file, "--function", "stbi__YCbCr_to_RGB_row", "--arg", "count=640", "--arg", "step=4")
        (loop,) = function["loops"]
        self.assertTrue(loop["loop"]["place"]["file"].endswith("stb_image.h"))
        self.assertEqual(function["workloads"][0]["tripCounts"], [640])
        self.assertIn(loop["verdict"]["kind"], ("FASTER", "KEEP_DEFAULT"))
        self.assertGreater(len(hints_timed(function)), 2)
