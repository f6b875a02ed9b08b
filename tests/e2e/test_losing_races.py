"""What protects a user from a slower build, reached by scripting the races of tests/scripted/program_clock.cpp."""

import json

from support import DOT, SCALAR, Case
from test_programs import MAIN, PRINT


class LosingRaces(Case):
    def record(self, *compiler):
        self.write("app.c", "__attribute__((noinline)) " + DOT + MAIN % PRINT)
        self.looptune("cc", *compiler, "app.c", "-o", "app")
        self.looptune("record", "--", "./app", "768")

    def tune(self, *options, samples="", times=""):
        """Tunes with no lock, and returns the report, the hints that were locked and the races that were run."""
        lock, races = self.folder / "looptune.lock", self.write("races", "")
        lock.unlink(missing_ok=True)
        self.env.update(SCRIPTED_SAMPLES=samples, SCRIPTED_TIMES=times, SCRIPTED_RACES=str(races))
        report = json.loads(self.looptune("tune", "--json", "--no-guards", "--try", "vectorize_width(16)", *options).stdout)
        return report, json.loads(lock.read_text())["loops"], races.read_text().splitlines()

    def test_a_hint_that_wins_in_its_loop_goes_if_the_whole_program_is_slower(self):
        self.record("clang-22", *SCALAR)
        report, locked, _ = self.tune(times="0.9")
        self.assertIn("with the hints, the whole program measured slower", report["loops"][0]["reason"])
        self.assertEqual((locked, report.get("speedup")), ([], None))

    def test_a_noisy_race_is_run_once_more(self):
        self.record("clang-22", *SCALAR)
        _, locked, races = self.tune(samples="noisy 2")
        self.assertEqual((races[:2], [round(entry["speedup"]) for entry in locked]), (["samples noisy", "samples 2"], [2]))
        report, locked, _ = self.tune(samples="noisy noisy 2", times="1.001")
        self.assertIn("the machine was too noisy to tell", report["loops"][0]["reason"])
        self.assertEqual(locked, [])

    def test_a_replays_winner_that_is_too_noisy_in_place_stays_if_the_whole_program_gains(self):
        self.record("clang-22", *SCALAR)
        _, locked, races = self.tune(samples="noisy", times="1.2")
        self.assertEqual((len(locked), races[-2:]), (1, ["times 1.2", "times 1.2"]))
        _, locked, _ = self.tune(samples="0.9", times="1.2")
        self.assertEqual(locked, [])

    def test_nothing_is_locked_for_a_program_that_does_not_get_faster(self):
        self.record("clang-22", *SCALAR)
        report, locked, _ = self.tune(samples="2", times="0.9997")
        self.assertIn("with the hints, the whole program measured 1.00x", report["loops"][0]["reason"])
        self.assertEqual(locked, [])

    def test_a_loop_with_too_few_samples_is_judged_by_the_whole_program(self):
        self.record("clang-22", *SCALAR)
        report, locked, _ = self.tune(samples="unsampled", times="1.001")
        self.assertIn("with it, the whole program measured 1.00x", report["loops"][0]["reason"])
        self.assertEqual(locked, [])
        _, locked, _ = self.tune(samples="unsampled", times="1.5")
        self.assertEqual([entry["speedup"] for entry in locked], [1.5])

    def test_a_file_that_loses_to_its_own_compiler_is_not_handed_over(self):
        self.record("gcc", "-O1")
        report, locked, _ = self.tune("--allow", "clang", times="2 0.8")
        (file,) = report["handOver"]["files"]
        self.assertIn("with it, the whole program measured 0.80x", file["reason"])
        self.assertEqual(locked, [])
