"""The tests that need a real win, each of more than 3x. The only others are in test_julia.py and test_tutorial.py."""
import json

from support import DOT, SCALAR, Case, verdicts


class RealClock(Case):
    def setUp(self):
        super().setUp()
        self.use_real_clock()

    def test_a_scalar_loop_wins_by_being_vectorised(self):
        (verdict,) = verdicts(self.only(self.write("dot.c", DOT), "--arg", "n=768", "--", *SCALAR))
        self.assertEqual(verdict["kind"], "FASTER", verdict)
        self.assertGreater(verdict["effect"]["width"], 1)

    def test_a_program_confirms_the_win_of_its_replay(self):
        self.looptune("cc", "clang-22", *SCALAR, self.copy("../released/app.c"), "-o", "app")
        self.looptune("record", "--", "./app")
        done = self.looptune("tune", "--json", "--budget", "20s", "--trace", "program")
        loop = json.loads(done.stdout)["loops"][0]
        self.assertEqual((loop["kind"], loop["method"]), ("FASTER", "REPLAYED"), loop)
        self.assertRegex(done.stderr, r"trace program: vectorize_width.*: in the program it measured .*; it wins")

    def test_a_nests_figure_leaves_out_the_chain_of_divisions_beside_it(self):
        report = self.answer(self.copy("inflated_nest.c"), "--run=", "--write-lock", "--budget", "20s", "--", "-O3", "-march=native")
        (gain,) = {each["inPlace"]["estimate"] for each in report["loops"] if "inPlace" in each}
        # With the chain's time, it would be the whole program's figure. Hidden behind the chain, it would be about 100.
        self.assertGreater(gain, 1.2 * report["speedup"]["estimate"])
        self.assertLess(gain, 60)
