"""Where a program's time is said to go, and tuning only some of its loops."""

import json

from support import DOT, SCALAR, Case

SOURCE = """\
#include <stdio.h>
__attribute__((noinline)) %s__attribute__((noinline)) %s__attribute__((noinline)) unsigned mix(unsigned x) {
  x = x * x + 1, x = x * x + 3, x = x * x + 5, x = x * x + 7, x = x * x + 9, x = x * x + 11;
  return x / (x >> 9 | 1) + x;
}
__attribute__((noinline)) unsigned branching(int depth, unsigned x) {
  return depth ? branching(depth - 1, x * 3) / (branching(depth - 1, x + 1) | 1) * x + 7 : x;
}
signed char a[768], b[768];
int main(int argc, char **argv) {
  unsigned sum = branching(22 + argc, 1);
  for (int round = 0; round < 100000; round++) {
    a[round %% 768] = b[round * 7 %% 768] = round;
    sum ^= dot(a, b, 767 + argc) + other(a, b, 767 + argc);
  }
  for (int round = 0; round < 4000000 * argc; round++)
    sum = mix(sum);
  printf("%%u\\n", sum);
}
""" % (DOT, DOT.replace("dot", "other").replace("+=", "-="))


class Coverage(Case):
    def setUp(self):
        super().setUp()
        self.write("src/app.c", SOURCE)
        self.looptune("cc", "clang-22", *SCALAR, "src/app.c", "-o", "app")
        self.looptune("record", "--", "./app")

    def tune(self, *arguments, status=0):
        return self.looptune("tune", "--budget", "6s", "--no-guards", *arguments, status=status)

    def locked(self):
        return {each["function"] for each in json.loads((self.folder / "looptune.lock").read_text())["loops"]}

    def test_only_the_loops_that_are_named_are_tuned_and_the_others_keep_their_entries(self):
        report = json.loads(self.tune("--loop", "app.c:4", "--json").stdout)
        self.assertEqual([each["function"] for each in report["loops"]], ["dot"])
        self.assertGreater(report["coverage"]["untried"], 0.1)
        self.assertAlmostEqual(sum(report["coverage"].values()), 1)
        self.assertEqual(self.locked(), {"dot"})
        self.assertIn("% not tried", self.tune("--loop", "src/app.c:10:3").stdout)
        self.assertEqual(self.locked(), {"dot", "other"})
        self.assertRegex(self.tune("--loop", "app.c:5", status=1).stderr, r"no hot loop.* app.c:5; the hottest are at .*src/app.c:4")
        self.assertIn("--loop takes FILE:LINE", self.tune("--loop", "dot", status=2).stderr)

    def test_after_an_edit_only_what_changed_is_tuned(self):
        def tuned(*arguments):
            report = json.loads(self.looptune("tune", "--no-guards", "--json", *arguments).stdout)
            return {each["function"] for each in report["loops"]} & {"dot", "other"}

        def edit(step):
            self.write("src/app.c", SOURCE.replace("-=", step))
            self.looptune("cc", "clang-22", *SCALAR, "src/app.c", "-o", "app")

        self.assertEqual(tuned(), {"dot", "other"})
        edit("-= 3 +")
        self.assertEqual(tuned(), {"other"})
        self.assertGreaterEqual(self.locked(), {"dot", "other"})
        edit("-= 5 +")
        self.assertEqual(tuned("--min-gain", "4%"), {"dot", "other"})
        self.assertEqual(tuned("--min-gain", "4%"), {"dot", "other"})
        edit("-= 7 +")
        (self.folder / "looptune.lock").unlink()
        self.assertEqual(tuned("--min-gain", "4%"), {"dot", "other"})

    def test_a_function_without_loops_counts_for_the_loop_that_calls_it_or_is_named(self):
        text = self.tune("--loop", "app.c:28", "-v").stdout
        self.assertRegex(text, r"outside loops \(branching \d+")
        self.assertRegex(text, r"its share includes mix \d+")
        self.assertNotIn("faster:", text)
