"""Nest hints, from the search to the user's build."""

import re

from support import INPUTS, Case

PRODUCT = (INPUTS.parent.parent / "examples" / "matrix_product.c").read_text()
DRIVER = """\
#include <stdio.h>
void matrix_product(const float *a, const float *b, float *c, int n);
int main(void) {
  static float a[2500], b[2500], c[2500];
  for (int n = 0; n <= 50; n++) {
    for (int at = 0; at < 2500; at++) a[at] = 1.0f / (at + 1), b[at] = at % 17 * 0.3f;
    matrix_product(a, b, n % 7 ? c : b + 1, n % 7 ? n : n / 2);
    for (int at = 0; at < n * n; at++) printf("%a %a\\n", b[at], c[at]);
  }
}
"""
FORMS = """\
void spread(double *table, const double *row, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      table[j] += row[i] * j;
}
int find(const char *text, char wanted) {
  int at = 0;
  while (text[at] && text[at] != wanted)
    at++;
  return at;
}
"""


class Nests(Case):
    def test_a_product_is_vectorised_in_the_build_and_keeps_its_bits(self):
        self.write("a.c", PRODUCT)
        self.write("main.c", DRIVER)
        flags = ["-O2", "-g", "-march=native"]
        self.assertRegex(self.looptune("tune", "a.c", "--arg", "n=48", "--write-lock", "--", *flags).stdout, r"outer_vectorize\(\d+\)")
        self.assertIn("outer_vectorize", (self.folder / "looptune.lock").read_text())
        self.looptune("cc", "clang-22", *flags, "-Werror", "-S", "a.c")
        self.assertRegex((self.folder / "a.s").read_text(), r"(mul|fmadd\d+)ps")
        self.program("clang-22", *flags, "a.s", "main.c", "-o", "tuned")
        self.program("clang-22", *flags, "a.c", "main.c", "-o", "plain")
        self.assertEqual(self.program("./tuned").stdout, self.program("./plain").stdout)

    def test_explain_says_what_each_loop_may_have_or_names_the_array_that_forbids_it(self):
        self.assertRegex(self.looptune("explain", self.write("a.c", FORMS).name).stdout,
                         r"(?s)no lanes +one iteration may touch what another stores in `table`\n +jam .*outer_jam.*find.*lanes .*search_vectorize")

    def test_explain_draws_the_nest(self):
        self.assertRegex(self.looptune("explain", self.write("a.c", PRODUCT).name).stdout,
                         r"\n  for i, .*outer_jam.*outer_tile.*\n    for j, .*outer_vectorize.*outer_interchange.*\n      for k, .*line 7\)\n")

    def test_the_search_starts_from_what_won_on_a_similar_nest(self):
        first_tried = lambda name, text: re.search(r"loop 0: (.*) screens at", self.looptune(
            "tune", self.write(name, text).name, "--arg", "n=48", "--trace", "search").stderr)[1]
        self.assertNotIn("; loop 1: outer_vectorize", first_tried("a.c", PRODUCT))
        self.assertIn("; loop 1: outer_vectorize", first_tried("b.c", PRODUCT.replace("sum +=", "sum -=")))

    def test_a_long_call_is_tuned_and_checked_at_smaller_sizes_too(self):
        said = self.looptune("tune", self.write("a.c", PRODUCT).name, "--arg", "n=300", "--budget", "60s").stdout
        self.assertRegex(said, r"(?s)300 iterations.*faster through the lock.*bit-identical.*outer_vectorize")
