import re

from support import DOT, SCALAR, Case, verdicts

N = ("--arg", "n=768")


def without_looptune(text):
    text = re.sub(r"#if defined\(__clang__\) /\* looptune \*/.*?#endif /\* looptune \*/", "", text, flags=re.S)
    return "".join(re.sub(r"#if !defined\(__clang__\) /\* looptune.*\n(.*\n)#endif", r"\1", text).split())


class Apply(Case):
    def warnings(self, *command):
        return sorted(re.findall(r"warning: (.*)", self.program(*command, "-std=c++20", "-O2", "-Wall", "-c", "-o", "/dev/null").stderr))

    def test_every_form_of_loop(self):
        for openmp in ([], ["-fopenmp-simd"]):
            with self.subTest(openmp):
                self.check_forms(openmp)

    def check_forms(self, openmp):
        file = self.copy("loop_forms.cpp")
        if openmp:
            # Or the directive would have the loop vectorised already.
            file.write_text(file.read_text().replace("omp simd", "omp simd simdlen(2)"))
        original = file.read_text()
        before = [self.warnings(compiler, file, *openmp) for compiler in ("clang-22", "g++")]
        arguments = (*N, "--arg", "size=768", "--apply", "--", "-std=c++20", *SCALAR, *openmp)
        answer = self.answer(file, *arguments)

        winners = [each["name"] for each in answer["functions"] if verdicts(each)[0]["kind"] == "FASTER"]
        edits = dict(zip(winners, answer["edits"]))
        for name in ("Pair::member", "range_for", "after_if", "already_hinted", "under_openmp"):
            self.assertEqual(edits[name]["state"], "WRITTEN", edits[name])
        self.assertRegex(edits["algorithm"]["reason"], "system header.*looptune.lock")
        self.assertRegex(edits["from_macro"]["reason"], "macro.*looptune.lock")
        self.assertIn("generic<float, float>, where it would reorder", edits["generic<signed char, int>"]["reason"])

        applied = file.read_text()
        self.assertEqual(without_looptune(applied), without_looptune(original))
        self.assertEqual([self.warnings(compiler, file, *openmp) for compiler in ("clang-22", "g++")], before)
        if not openmp:
            self.answer(file, "--function", "after_if", "--function", "already_hinted", *N, "--apply", "--", "-std=c++20", *SCALAR)
            self.assertEqual(file.read_text(), applied)

    def test_a_lambda_and_a_template_whose_instantiations_all_gain(self):
        file = self.write("generic.cpp", """
template <class T> int total(const T *a, int n) {
  return [&] { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }();
}
template int total(const short *, int);
template int total(const unsigned char *, int);
""")
        answer = self.answer(file, *N, "--apply", "--", *SCALAR)
        self.assertEqual(answer["edits"][0]["state"], "WRITTEN", answer["edits"])
        self.assertEqual(file.read_text().count("#pragma clang loop"), 1)

    def test_a_template_stays_as_it_is_when_its_header_is_the_file(self):
        file = self.write("sum.hpp", "template <class T> T sum(T *a, int n) { T s = 0; while (n--) s += a[n]; return s; }\ntemplate short sum(short *, int);\n")
        self.assertIn("template in a header", self.answer(file, *N, "--apply", "--", *SCALAR)["edits"][0]["reason"])

    def test_a_size_that_nothing_sets_asks_for_an_argument(self):
        file = self.write("text.c", "#include <string.h>\nint f(const char *s) { int c = 0; for (long i = 0, n = strlen(s); i < n; i++) c += s[i]; return c; }")
        self.assertIn("--arg s=", self.answer(file, "--apply", "--", *SCALAR)["edits"][0]["reason"])

    def test_a_loop_under_omp_parallel_for(self):
        file = self.write("parallel.c", "void f(short *a, int n) {\n#pragma omp parallel for\n  for (int i = 0; i < n; i++) a[i] *= 3;\n}\n")
        self.looptune("tune", file, "--arg", "n=20000", "--apply", "--", *SCALAR, "-fopenmp")
        self.assertRegex(file.read_text(), r"omp parallel for\n#if defined\(__clang__\)")
        self.program("gcc", "-fopenmp", "-Wall", "-Werror", "-c", file)

    def test_a_caller_in_which_the_pragma_would_fail_stops_it(self):
        source = """void scale(short *to, const short *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] * 3; }
                    void between(short *to, const short *from, int n) { scale(to, from, n); }
                    void spread(short *a, int n) { between(a + 1, a, n); }"""
        file = self.write("callers.c", source)
        (edit,) = self.answer(file, *N, "--apply", "--", *SCALAR)["edits"]
        self.assertIn("would also reach spread, where loop not vectorized", edit["reason"])
        self.assertEqual(file.read_text(), source)

    def test_a_caller_that_cannot_be_run_is_named(self):
        file = self.write("main.c", DOT + "int size(void);\nint run(signed char *a) { return dot(a, a, size()); }\n")
        (verdict,) = verdicts(self.only(file, *N, "--", *SCALAR))
        self.assertEqual((verdict["pragmaConflict"], verdict["untimedCallers"]), ("", ["run"]))

    def test_the_patch_is_what_apply_writes(self):
        source = b"\xef\xbb\xbf// caf\xe9\r\n" + DOT.replace("\n", "\r\n").rstrip().encode()
        file = self.write("d\u00e9j\u00e0 vu/it's \"x\".c", source)
        with open(self.folder / "patch", "wb") as patch:
            self.assertEqual(self.start("tune", file, *N, "--diff", "--", *SCALAR, stdout=patch, stderr=None).wait(), 0)
        self.assertEqual(file.read_bytes(), source)
        self.program("git", "apply", "patch")
        patched = file.read_bytes()
        self.assertIn(b"#pragma clang loop", patched)
        file.write_bytes(source)
        self.looptune("tune", file, *N, "--apply", "--", *SCALAR)
        self.assertEqual(file.read_bytes(), patched)
