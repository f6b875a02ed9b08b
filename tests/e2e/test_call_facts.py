"""A static function is timed as the build compiles it: for what all its calls pass."""

from support import Case, inputs_of

SCALE = """\
#include <stdlib.h>
void use(void *);
static void scale(float *out, const float *in, int n, float gain) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * gain;
}
"""
ASSUMED = "as in your build, it is compiled for what every call passes: "


def caller(body):
    return SCALE + "void run(float *given, int count) {\n" + body + "\n}\n"


class CallFacts(Case):
    def explain(self, text, name="a.c"):
        function = self.only(self.write(name, text).name, "--function", "scale", command="explain")
        return [note.removeprefix(ASSUMED) for note in function.get("notes", [])], function["loops"][0]["loop"]["model"]

    def test_constants_and_separate_arrays_reach_the_kernel(self):
        notes, model = self.explain(caller("float a[500], b[500]; use(b); scale(a, b, 500, 0.1f); use(a);"))
        self.assertEqual(notes, ["n=500, gain=0.1, separate arrays"])
        self.assertEqual(int(model["constantTripCount"]), 500)
        self.assertNotIn("overlap", str(model.get("guards")))

    def test_they_are_followed_through_the_callers_own_code(self):
        notes, _ = self.explain(SCALE + "static void set_up(float *gain) { *gain = -2; }\nstatic int size = 100;\n"
                                "void run(void) { float gain; set_up(&gain); float *a = malloc(4000), *b = malloc(4000); use(b); scale(a, b, 3 * size, gain); use(a); }\n")
        self.assertEqual(notes, ["n=300, gain=-2, separate arrays"])

    def test_only_what_holds_in_every_call_is_assumed(self):
        for body, expected in [("scale(given, given + count, count, 2);", ["gain=2"]),
                               ("static float a[900]; scale(a, a + 1, 800, given[0]); use(a);", ["n=800"]),
                               ("float a[99]; scale(a, given, 99, 2); use(a); scale(a, given, 98, 3); use(a);", []),
                               ("float a[99], b[99]; use(b); scale(a, b, 99, 2); use(a); use(scale);", [])]:
            with self.subTest(body):
                notes, model = self.explain(caller(body))
                self.assertEqual(notes, expected)
                self.assertIn("overlap", str(model["guards"]))

    def test_a_function_that_other_files_can_call_takes_anything(self):
        self.assertEqual(self.explain(caller("scale(given, given + 9, 9, 2);").replace("static void", "void"))[0], [])

    def test_an_array_that_the_function_also_names_is_not_separate(self):
        text = caller("use(b); scale(a, b, count, given[0]); use(a);").replace("static void scale", "float a[900], b[900];\nstatic void scale")
        self.assertEqual(self.explain(text)[0], ["separate arrays"])
        self.assertEqual(self.explain(text.replace("* gain", "* gain + a[3] + b[4]"))[0], [])

    def test_an_array_that_a_pointer_in_memory_may_lead_to_is_not_separate(self):
        text = caller("float a[900], *row = a; use(&row); scale(a, &row, count, given[0]); use(a);").replace("const float *in", "float **in").replace("in[i]", "in[0][i]")
        self.assertEqual(self.explain(text)[0], [])

    def test_a_constant_is_no_input_and_a_stored_answer_depends_on_it(self):
        for size in (500, 700):
            function = self.only(self.write("a.c", caller(f"scale(given, given + count, {size}, given[0]);")).name)
            self.assertEqual(function["workloads"][0]["tripCounts"], [size])
            self.assertNotIn("n", inputs_of(function))
            self.assertFalse(function.get("stored"))
        self.assertTrue(self.only("a.c")["stored"])

    def test_an_argument_with_another_value_overrides_it_with_a_warning(self):
        self.write("a.c", caller("scale(given, given + count, 500, 0.1f);"))
        same = self.only("a.c", "--arg", "n=500", "--arg", "gain=0.1")
        self.assertIn(ASSUMED + "n=500, gain=0.1", same["notes"])
        other = self.only("a.c", "--arg", "n=500,64")
        self.assertEqual([each["tripCounts"] for each in other["workloads"]], [[500], [64]])
        self.assertIn(ASSUMED + "gain=0.1", other["notes"])
        self.assertIn("your build compiles it for n=500", " ".join(other["notes"]))
