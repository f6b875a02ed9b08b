"""--trace, and the gate that keeps processes from timing at once."""
import json
import subprocess

from support import DOT, INPUTS, SCALAR, Case, wait_until


class Trace(Case):
    def trace(self, file, stages, *arguments):
        done = self.looptune("tune", file, "--json", "--trace", stages, *arguments)
        self.assertEqual(done.stderr.splitlines(), ["trace " + line for line in json.loads(done.stdout)["trace"]])
        return done.stderr

    def test_each_stage_tells_its_decisions(self):
        arguments = ("--arg", "n=12", "--", *SCALAR)
        said = self.trace(self.write("dot.c", DOT), "all", *arguments)
        for line in ("store: dot is tuned", "inputs: n is given: 12", "model: loop 0: line 3, ", r"search: loop 0: vectorize_width.* screens at \d",
                     "search: loop 0: .* is not tried: one step of it is longer than the loop", "search: finalist: vectorize_width",
                     "measure: vectorize_width.*; it wins", "verify: vectorize_width.* on workload 0: the largest error is 0"):
            self.assertRegex(said, "(?m)^trace " + line)
        self.assertEqual(self.trace("dot.c", "all", *arguments), "trace store: dot is answered from the store; --retune would search again\n")

    def test_only_the_stages_asked_for_are_printed(self):
        said = self.trace(INPUTS / "float_sum.c", "model,store")
        self.assertIn("no width is tried, since that would reorder floating point", said)
        self.assertEqual({line.split()[1] for line in said.splitlines()}, {"model:", "store:"})
        self.assertIn("--trace: speed not in", self.looptune("tune", "dot.c", "--trace", "speed", status=2).stderr)


class Gate(Case):
    def test_the_daemon_and_a_recording_wait_while_a_client_times(self):
        self.looptune("cc", "clang-22", "-O2", self.copy("../released/app.c"), "-o", "app")
        with self.start("judge", stdin=subprocess.PIPE) as holder:
            holder.stdout.readline()
            job = self.looptune("tune", self.write("dot.c", DOT), "--detach").stdout.strip()
            wait_until(lambda: "QUEUED" in self.looptune("jobs", "--json").stdout, "the job waits")
            record = self.enterContext(self.start("record", "--", "./app"))
            self.assertIn("waiting for another looptune to finish timing", record.stderr.readline())
        self.assertIn("recorded", record.communicate()[1])
        self.assertIn("wait for other jobs", self.looptune("wait", job, "--json").stdout)
