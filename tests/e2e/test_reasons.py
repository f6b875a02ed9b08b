"""What a report says holds a loop back is true, can be read, and goes away with its remedy."""

import json

from support import Case

FLAGS = ("-O3", "-march=haswell")
HEAD = "#include <math.h>\n#include <stdlib.h>\nstruct box { int n; };\n"

# By code: the parameters, the statement at fault, what the reason names, and the same after its remedy.
FAULTS = {
    "math-call": ("double *restrict a", "a[i] = tan(a[i]) + pow(a[i], 1.5);", "`pow`", {"flags": ("-fveclib=libmvec", "-fno-math-errno")}),
    "scalar-math-call": ("double *restrict a", "a[i] = atan(a[i]);", "`atan`", {"body": "a[i] -= a[i] * a[i] * a[i] / 3;"}),
    "extremum": ("float *restrict a, float top", "{ top = a[i] > top ? a[i] : top; if (i == n - 1) a[-1] = top; }", "`top`", {"body": "a[i] *= top;"}),
    "root-call": ("double *restrict a", "a[i] = sqrt(a[i]);", "`sqrt`", {"flags": ("-fno-math-errno",)}),
    "library-call": ("int *restrict a", "a[i] = atoi((char *)a);", "`strtol`", {"body": "a[i] = 1 + i;"}),
    "pointer-call": ("int *restrict a, int (*step)(int)", "a[i] = step(a[i]);", "`step`", {"body": "a[i] = abs(a[i]);"}),
    "chain": ("int *restrict a, unsigned h", "a[i] = h = h * h + a[i];", "`h`", {"body": "a[i] = h * h + a[i];"}),
    "stored-and-used": ("int *restrict a", "a[i + 3] = a[i] + 1;", "`a`", {"body": "a[i] = a[i] + 1;"}),
    "scatter": ("int *restrict a, const int *at", "a[at[i]] += 1;", "`a`", {"body": "a[i] += at[i];"}),
    "gather": ("int *restrict a, const int *table", "a[i] = table[a[i]];", "`table`", {"body": "a[i] += table[i];"}),
    "stride": ("int *restrict a, const int *b", "a[i] = b[(long)i * n];", "`b`, of `n` elements", {"body": "a[i] += b[i];"}),
    "data-exit": ("int *restrict a", "if (a[i]++ == 7) break;", "its data", {"body": "a[i]++;"}),
    "integer-division": ("int *restrict a, int by", "a[i] /= by;", "`by`", {"body": "a[i] /= 7;"}),
    "overlap": ("int *a, const int *b", "a[i] = b[i] + 1;", "`a`", {"parameters": "int *restrict a, const int *b"}),
    "reload": ("int *a, struct box *box", "a[i + box->n] = 1;", "`box.n`", {"body": "a[i + n] = i;"}),
    "assembly": ("int *restrict a", '__asm__("incl %0" : "+r"(a[i]));', "assembly", {"body": '__asm__("" : "+r"(a[i]));'}),
    "volatile-access": ("volatile int *a", "a[i] = 1;", "volatile", {"parameters": "int *a", "body": "a[i] = i;"}),
}

INTERPOSABLE = """\
#include <stdio.h>
float pick(const float *a, int n, int i) { return i < 0 || i >= n ? 0 : a[i]; }
void shift(float *o, const float *a, int n, int d) { for (int i = 0; i < n; i++) o[i] = pick(a, n, i + d); }
float a[4096], o[4096];
int main(void) { for (int i = 0; i < 4096; i++) a[i] = i; for (int r = 0; r < 10000; r++) shift(o, a, 4096, r % 7 - 3); printf("%g\\n", o[9]); }
"""

CELLS = """\
#include <stdio.h>
#include <stdlib.h>
struct atoms { unsigned *seed; unsigned *hash; };
struct sim { struct atoms *atoms; int n; };
__attribute__((noinline)) void mix(struct sim *s, int *mark) {
  unsigned state = 1;
  for (int i = 0; i < s->n; i++) {
    mark[i] = i;
    state = state * state + s->atoms->seed[i];
    s->atoms->hash[i] = state;
  }
}
int main(void) {
  struct atoms atoms = {calloc(4096, 4), calloc(4096, 4)};
  struct sim s = {&atoms, 4096};
  int *mark = calloc(4096, 4);
  for (int round = 0; round < 8000; round++) mix(&s, mark);
  printf("%u\\n", atoms.hash[9]);
}
"""

HASH = "unsigned hash(const unsigned *a, int n) {\n  unsigned h = 1;\n  for (int i = 0; i < n; i++)\n    h = h * h + a[i];\n  return h;\n}\n"


class Files(Case):
    def models(self, text, *flags, name="a.c"):
        return [loop["loop"]["model"] for loop in self.only(self.write(name, text), "--", *FLAGS, *flags, command="explain")["loops"]]

    def reasons(self, parameters, body, flags=()):
        (model,) = self.models(f"{HEAD}void f({parameters}, int n) {{\n  for (int i = 0; i < n; i++)\n    {body}\n}}\n", *flags)
        return {each["code"]: each for each in model["reasons"]}

    def test_each_names_its_line_and_its_expression_and_goes_with_its_remedy(self):
        for code, (parameters, body, named, remedy) in FAULTS.items():
            with self.subTest(code):
                reason = self.reasons(parameters, body)[code]
                self.assertEqual(reason["place"]["line"], 6)
                self.assertIn(named, reason["text"])
                for flag in remedy.get("flags", ()):
                    self.assertIn(flag, reason["remedy"])
                self.assertNotIn(code, self.reasons(**{"parameters": parameters, "body": body, **remedy}))

    def test_an_index_that_is_only_loaded_again_is_no_scatter(self):
        self.assertNotIn("scatter", self.reasons("int *a, struct box *box", "a[i + box->n] = 1;"))

    def test_a_local_array_is_not_told_to_become_a_local_variable(self):
        self.assertIn("updates-in-memory", self.reasons("int *a, int *sum", "*sum += a[i];"))
        self.assertNotIn("updates-in-memory", self.reasons("int *a, int (*f)(int *)", "{ int pair[2] = {i, a[i]}; a[i] = f(pair); }"))

    def test_a_constant_table_overlaps_nothing(self):
        (model,) = self.models("static const char digits[] = \"0123456789abcdef\";\n"
                               "void f(char *out, int n) { for (int i = 0; i < n; i++) out[i] = digits[out[i] & 15]; }")
        self.assertEqual(model["dependences"], [])
        self.assertNotIn("digits", " ".join(model["guards"]))

    def test_a_value_is_not_named_after_what_it_starts_from(self):
        text = "void f(const float *start, const float *a, float *out, int n) { for (int j = 0; j < n; j++) { %s } }"
        for body in ("float sum = start[j]; for (int i = 0; i < n; i++) sum += a[i]; out[j] = sum;",
                     "float sum[1] = {start[j]}; for (int i = 0; i < n; i++) *sum += a[i]; out[j] = *sum;"):
            self.assertNotIn("start", str([each["recurrences"] + each["reasons"] for each in self.models(text % body)]))

    def test_a_count_has_no_terms_that_cancel(self):
        (model,) = self.models("void f(float *a, int box, int atoms) { if (atoms > 0) { int i = 64 * box; do a[i] += 1; while (++i < 64 * box + atoms); } }")
        self.assertEqual(model["tripCount"], "atoms")
        (model,) = self.models("void f(float *a, int n) { for (int i = 0; i < (n > 9 ? n : 9); i++) a[i] += 1; }")
        self.assertEqual(model["tripCount"], "max(9, n)")

    def test_a_loop_that_gained_nothing_says_why_and_a_stored_answer_gives_no_stale_line(self):
        arguments = ("--no-guards", "--budget", "100s", "--", *FLAGS)
        said = self.looptune("tune", self.write("a.c", HASH).name, *arguments).stdout
        self.assertRegex(said, r"\Akeep the default.*\nnext: .*\n\n.*\n 100% +-  a.c:3:3 in hash\n"
                               r" +why: line 4: each iteration needs `h` from the one before\n +try: ")
        said = self.looptune("tune", self.write("a.c", HASH.replace("    h =", "\n    h =")).name, *arguments).stdout
        self.assertRegex(said, r"a.c:3:3 in hash \(stored\)\n +why: each iteration needs `h`")

    def test_what_a_permission_has_lifted_is_no_reason(self):
        file = self.write("a.c", "float f(const float *a, int n) { float sum = 0; for (int i = 0; i < n; i++) sum += a[i]; return sum; }")
        for options, is_given in (((), True), (("--allow", "reassoc"), False)):
            self.assertEqual("ordered-sum" in str(self.only(file, *options, "--", *FLAGS)["loops"]), is_given)


class Programs(Case):
    def tune(self, text, *command, options=()):
        self.write("app.c", text)
        self.looptune("cc", *command, "app.c", "-o", "app")
        self.looptune("record", "--reset", "--", "./app")
        return self.looptune("tune", "--budget", "20s", "--verbose", *options).stdout

    def test_a_callee_that_could_be_replaced_is_the_reason(self):
        said = self.tune(INTERPOSABLE, "gcc", "-Ofast", "-fPIC")
        self.assertRegex(said, r"why: it calls `pick`, .* replace it at load time\n +try: .* -fno-semantic-interposition")
        self.assertNotIn("floating", said)
        self.assertNotIn("load time", self.tune(INTERPOSABLE, "gcc", "-Ofast", "-fPIC", "-fno-semantic-interposition"))

    def test_a_field_is_named_where_its_class_is_made_in_another_file(self):
        self.write("cell.h", "struct Cell { Cell(); int count; unsigned state; };\n")
        self.write("cell.cpp", '#include "cell.h"\nCell::Cell() : count(5000), state(1) {}\n')
        self.write("app.cpp", '#include "cell.h"\n#include <cstdio>\n'
                              "[[gnu::noinline]] void stir(Cell &cell) { for (int i = 0; i < cell.count; i++) cell.state ^= cell.state / (i | 1) + i; }\n"
                              'int main() { Cell cell; for (int i = 0; i < 8000; i++) stir(cell); std::printf("%u", cell.state); }\n')
        self.looptune("cc", "clang++-22", *FLAGS, "app.cpp", "cell.cpp", "-o", "app")
        self.looptune("record", "--", "./app")
        self.assertIn("needs `cell.state`", self.looptune("tune", "--budget", "10s", "--no-guards").stdout)

    def test_a_replayed_loop_has_the_sources_lines_and_names(self):
        self.assertRegex(self.tune(CELLS, "clang-22", *FLAGS, options=["--no-guards"]), r"why: line 9: each iteration needs `state` from the one before")
        said = self.looptune("tune", "--budget", "20s", "--json", "--trace", "model")
        self.assertRegex(said.stderr, r"a guard could test that .*`s.atoms.hash`")
        self.assertNotIn("s.atoms[]", said.stderr)
        report = json.loads(said.stdout)
        (loop,) = report["nests"][report["loops"][0]["nest"]]["loops"]
        self.assertEqual((loop["place"]["line"], loop["model"]["counter"]), (7, "i"))
