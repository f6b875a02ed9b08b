"""What the reports say of the branches that a hint's checks did not reach."""

from support import SCALAR, Case

# No square is 3, modulo a power of two.
SQUARES = """\
void mark(unsigned *restrict out, const unsigned *in, int n) {
  for (int i = 0; i < n; i++) {
    unsigned value = in[i] == 123456 ? 5 : 6;
    if (in[i] * in[i] == 3)
      value = in[i] + 9;
    out[i] = value;
  }
}
"""
PROGRAM = """\
int in[4096], out[4096];
void clip(int *restrict out, const int *in, int n) {
  for (int i = 0; i < n; i++) {
    out[i] = in[i] * 3;
    if (in[i] > 1000)
      out[i] = in[i] * in[i];
  }
}
__typeof__(clip) *volatile step = clip;
int main(void) {
  for (int round = 0; round < 40000; round++) step(out, in, 4096);
}
"""


class Checks(Case):
    def test_the_report_names_the_line_that_no_input_reached_also_after_it_moved(self):
        arguments = ("--arg", "n=512", "--no-guards", "--budget", "100s", "--", *SCALAR)
        said = self.looptune("tune", self.write("a.c", SQUARES).name, "--verbose", *arguments).stdout
        self.assertIn("note: no input of the checks took 1 of the nest's 6 branches, at a.c:4\n", said)
        function = self.only(self.write("a.c", SQUARES.replace("    if", "\n\n    if")).name, *arguments)
        coverage = function["loops"][0]["verdict"]["branchCoverage"]
        self.assertTrue(function["stored"])
        self.assertEqual((coverage["branches"], coverage["taken"], [each["place"]["line"] for each in coverage["missed"]]), (6, 5, [6]))

    def test_the_report_of_a_program_names_the_line_that_no_recorded_call_reached(self):
        said = self.looptune("tune", self.write("app.c", PROGRAM).name, "--run", "--verbose", "--no-guards", "--", *SCALAR).stdout
        self.assertRegex(said, r"note: no recorded call took 1 of the nest's \d branches, at app.c:5\n")
