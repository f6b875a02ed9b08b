from support import INPUTS, Case


class Explain(Case):
    def explain(self, body, parameters="int *a, const int *b, int n"):
        file = self.write("loop.c", f"int opaque(int);\nlong f({parameters}) {{\n{body}\n}}\n")
        return " ".join(self.looptune("explain", file, "--", "-O3", "-march=haswell").stdout.split())

    def says(self, text, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, text)

    def test_trip_count_slices_inputs_and_outputs(self):
        text = self.explain("long sum = 0; for (int i = 2; i < n; i++) { out[2 * i] = in[i * pitch]; sum += table[in[i * pitch]]; } return sum;",
                            "short *restrict out, const unsigned char *in, const int *table, long pitch, int n")
        self.says(text, "trip count n - 2", "outputs sum", "out: stored, stride 2, 2-byte elements", "in: only loaded, stride pitch, 1-byte",
                  "table: only loaded, indexed, 4-byte", "i: induction, step 1", "sum: sum reduction")
        self.assertRegex(text, r"inputs [a-z, ]*pitch")

    def test_kinds_of_reduction(self):
        self.says(self.explain("int top = 0; for (int i = 0; i < n; i++) if (b[i] && a[i] > top) top = a[i]; return top;"), "top: masked max reduction")
        self.says(self.explain("int low = 9; for (int i = 0; i < n; i++) low = a[i] < low ? a[i] : low; return low;"), "low: min reduction")
        self.says(self.explain("int s = 0; for (int i = 0; i < n; i++) if (a[i] > 9) s += a[i]; return s;"), "s: masked sum reduction")
        self.says(self.explain("int re = 0, im = 0; for (int i = 0; i < n; i++) { re += a[2 * i]; im += a[2 * i + 1]; } return re * im;"),
                  "re: interleaved sum reduction", "im: interleaved sum reduction")
        self.says(self.explain("unsigned h = 0; for (int i = 0; i < n; i++) h = h * 31 + a[i]; return h;"), "h: a chain", "only another algorithm")

    def test_dependences_with_their_distance(self):
        self.says(self.explain("for (int i = 3; i < n; i++) a[i] = a[i - 3] + b[i]; return 0;"), "a on itself, at distance 3", "a may overlap b", "ivdep never")
        self.assertNotIn("on itself", self.explain("for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1]; return 0;"))

    def test_early_exits_and_calls(self):
        self.says(self.explain("for (int i = 0; i < n; i++) { if (!b[i]) break; a[i] = opaque(i); } return 0;"),
                  "early exits 1", "calls opaque", "not vectorised", "because")

    def test_why_llvm_does_not_vectorise_and_what_would_help(self):
        self.says(self.looptune("explain", INPUTS / "float_sum.c").stdout, "`sum` is accumulated in floating point",
                  "cannot prove it is safe to reorder floating-point operations", "--allow reassoc")
        self.says(self.looptune("explain", INPUTS / "float_ramp.c").stdout, "level: floating-point induction")
        self.says(self.looptune("explain", INPUTS / "gather_may_alias.c").stdout, "declare `out` restrict", "--allow ivdep, if `out` overlaps neither")

    def test_advice_is_given_only_if_it_was_tried_and_worked(self):
        self.assertNotIn("would help", self.explain("for (int i = 0; i < n; i++) a[i] = opaque(i); return 0;"))
        for body, parameters in (("float top = 0; for (int i = 0; i < n; i++) if (x[i] > top) top = x[i]; return top;", "const float *x, int n"),
                                 ("for (int i = 0; i < box->n; i++) a[i] += 1; return 0;", "int *a, struct box { int n; } *box")):
            with self.subTest(body):
                text = self.explain(body, parameters)
                self.assertNotRegex(text, "local variable|would help --allow reassoc")
                if "restrict" in text:
                    self.says(self.explain(body, parameters.replace("*a", "*restrict a")), "by default width")
        self.assertIn("declare `a` restrict", text)

    def test_the_loops_of_a_function_get_their_own_advice_from_shared_compiles(self):
        loops = ["for (int i = 0; i < n; i++) sum += x[i];", "for (int i = 0; i < n; i++) a[i] = opaque(i);", "for (int i = 0; i < n; i++) a[i] = b[b[i]];"]
        file = self.write("many.c", "int opaque(int);\nfloat f(int *a, const int *b, const float *x, int n) { float sum = 0;\n%s\nreturn sum; }" % "\n".join(loops * 2))
        advice = [" ".join(each["loop"]["model"]["suggestions"]) for each in self.only(file, "--", "-O3", "-march=skylake", command="explain")["loops"]]
        self.assertEqual([("reassoc" in each, "restrict" in each) for each in advice], [(True, False), (False, False), (False, True)] * 2)

    def test_a_budget_that_runs_out_is_named(self):
        self.assertIn("raise --budget", self.looptune("explain", INPUTS / "float_sum.c", "--budget", "0.001", status=1).stderr)
        self.assertIn("--allow reassoc", self.looptune("explain", INPUTS / "float_sum.c", "--budget", "5m").stdout)
        self.assertIn("--budget", self.looptune("explain", INPUTS / "float_sum.c", "--budget", "soon", status=2).stderr)

    def test_a_build_folder_needs_only_the_launchers_notes(self):
        self.write("src/a.c", "void f(int *a) { for (int i = 0; i < COUNT; i++) a[i] *= 3; }")
        self.write("src/b.c", "void f(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }")
        (self.folder / "out").mkdir()
        self.program("sh", "-c", "cd out && looptune cc clang-22 -O2 -DCOUNT=777 -c ../src/a.c")
        self.assertRegex(self.looptune("explain", "src/a.c", "-p", "out").stdout, r"(?s)-O2 -DCOUNT=777 \(flags: your build\).*trip count +777")
        self.assertIn("no build there has compiled src/b.c", self.looptune("explain", "src/b.c", "-p", "out", status=1).stderr)

    def test_runs_nothing(self):
        functions = self.functions(INPUTS / "misbehaving.c", command="explain")
        self.assertEqual([each["name"] for each in functions.values() if "error" in each or each["trials"]], [])
        self.assertEqual(len(functions), 4)
