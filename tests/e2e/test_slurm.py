"""Tuning on a real Slurm. CI runs `Main`; LOOPTUNE_TEST_SLURM=all runs the rest too."""

import json
import os
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from support import BIN, DOT, SCALAR, Case, require, wait_until
from test_programs import MAIN, PRINT

sys.path.append(str(Path(__file__).parent.parent / "bench"))
from local_slurm import cluster

require("sbatch")
optional = unittest.skipUnless(os.environ.get("LOOPTUNE_TEST_SLURM") == "all", "set LOOPTUNE_TEST_SLURM=all")

MPI = """
#include <mpi.h>
#include <stdio.h>
signed char a[768], b[768];
__attribute__((noinline)) int total(const signed char *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * 3;
  return sum;
}
int main(int argc, char **argv) {
  int rank, sum = 0, all;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < 300000; round++) {
    a[round % 768] = b[round * 7 % 768] = round;
    sum ^= rank == 0 ? dot(a, b, 766 + argc) : total(a, 511 + argc);
  }
  MPI_Reduce(&sum, &all, 1, MPI_INT, MPI_BXOR, 0, MPI_COMM_WORLD);
  if (rank == 0)
    printf("%d\\n", all);
  return MPI_Finalize();
}
"""


class OnSlurm(Case):
    settings = {}

    def setUp(self):
        super().setUp()
        self.home = self.folder / "a 'home' %j"
        self.env["LOOPTUNE_HOME"] = str(self.home)
        self.env.update(self.enterContext(cluster(Path(self.enterContext(tempfile.TemporaryDirectory())), **self.settings)))

    def loops(self, count, name="dots.c"):
        return self.write(name, "".join(DOT.replace("dot", f"dot{each}").replace("= 0;\n", f"= {each + 1};\n", 1) for each in range(count)))

    def tune(self, *arguments, status=0):
        return json.loads(self.looptune("tune", "--slurm", "--json", *arguments, "--", *SCALAR, status=status).stdout)

    def kinds(self, partition):
        return [loop["verdict"]["kind"] for answer in partition["answers"] for function in answer["functions"] for loop in function["loops"]]

    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def queue(self, *options):
        return self.program("squeue", "--noheader", "--array", "--format=%i", *options).stdout.split()

    def results(self):
        return [each for each in self.home.glob("**/slurm-*/results/*") if not each.suffix]

    def start_and_let_one_finish(self, count):
        tuning = self.enterContext(self.start("tune", "--slurm", "--json", self.loops(count), "--", *SCALAR))
        self.addCleanup(tuning.kill)
        wait_until(self.results, "a function is done")
        return tuning


class Main(OnSlurm):
    def test_files_on_two_partitions_reach_the_store_and_the_lock_and_are_not_submitted_again(self):
        files = self.loops(2, "it's a $(file) 100%.c"), self.write("other.c", DOT)
        report = self.tune(*files, "--partition", "one,two", "--write-lock", "--slurm-option=--comment=a 'b' $(touch made)")
        self.assertEqual([(each["partition"], each["submitted"], self.kinds(each)) for each in report["partitions"]],
                         [("one", 3, ["FASTER"] * 3), ("two", 3, ["FASTER"] * 3)])
        self.assertIn("Comment=a 'b' $(touch made)", self.program("scontrol", "show", "jobs").stdout)
        self.assertEqual(list(self.folder.rglob("made")), [])
        self.assertEqual(sorted(entry["function"] for entry in self.entries()), ["dot", "dot0", "dot1"])
        built = self.looptune("cc", "clang-22", *SCALAR, "-Rpass=loop-vectorize", "-c", "other.c")
        self.assertIn("vectorized loop", built.stderr)
        self.assertEqual(self.events("tuned"), [])

        jobs = self.queue("--states=all")
        again = self.tune(*files, "--partition", "one,two")
        self.assertEqual([(each.get("submitted", 0), self.kinds(each)) for each in again["partitions"]], [(0, ["FASTER"] * 3)] * 2)
        self.assertEqual(self.queue("--states=all"), jobs)
        self.assertEqual(self.looptune("db", "list").stdout.count("vectorize_width"), 3)

    def test_a_refusal_is_in_slurms_words(self):
        self.loops(1)
        self.assertIn("invalid partition specified: none", self.looptune("tune", "--slurm", "--partition", "none", "dots.c", status=1).stderr)
        self.assertIn("Invalid feature specification", self.looptune("tune", "--slurm", "--slurm-option=--constraint=x", "dots.c", status=1).stderr)
        self.assertIn("would hide or move", self.looptune("tune", "--slurm", "--slurm-option=-ptwo", "dots.c", status=2).stderr)
        self.assertNotIn("slurm-", self.looptune("jobs").stdout)


@optional
class Programs(OnSlurm):
    def test_a_whole_program_runs_only_on_the_partitions(self):
        self.write("app.c", "__attribute__((noinline)) " + DOT + MAIN % (PRINT + 'if (!getenv("SLURM_JOB_ID")) return 1;'))
        self.write("LoopTune.toml", '[slurm]\npartitions = ["one", "two"]\n')
        self.looptune("cc", "clang-22", *SCALAR, "app.c", "-o", "app")
        self.looptune("record", "--", "./app", "768")
        report = json.loads(self.looptune("tune", "--json", "--budget", "8s").stdout)
        self.assertEqual([each["program"]["loops"][0]["kind"] for each in report["partitions"]], ["FASTER"] * 2)
        self.assertEqual([(entry["function"], entry["trip_counts"]) for entry in self.entries()], [("dot", [768])])

    def test_a_loop_that_changed_before_it_was_collected_gets_no_entry(self):
        source = "__attribute__((noinline)) " + DOT + MAIN % PRINT
        self.write("app.c", source)
        self.looptune("cc", "clang-22", *SCALAR, "app.c", "-o", "app")
        self.looptune("record", "--slurm", "--", "./app", "768")
        job = json.loads(self.looptune("tune", "--slurm", "--detach", "--json", "--budget", "8s").stdout)["id"]
        wait_until(self.results, "the task has run")
        self.write("app.c", source.replace("sum += a", "sum -= a"))
        self.assertRegex(self.looptune("wait", job).stdout, "(?s)faster.*the loop has changed")
        self.assertFalse((self.folder / "looptune.lock").exists() and self.entries())

    def test_cmake(self):
        self.write("app.c", "__attribute__((noinline)) " + DOT + MAIN % (PRINT + 'if (!getenv("SLURM_JOB_ID")) return 1;'))
        self.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.25)
project(app C)
find_package(LoopTune REQUIRED)
add_executable(app app.c)
looptune_target(app COMMAND app 768 BUDGET 8s PARTITIONS two SLURM_OPTIONS "--comment=a b")
""")
        self.program("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={BIN.parent}", "-DCMAKE_C_COMPILER=clang-22", f"-DCMAKE_C_FLAGS={' '.join(SCALAR)}")
        self.assertRegex(self.program("cmake", "--build", "build", "--target", "app-tune").stdout, r"(?s)two.*whole program: \d")
        self.assertIn("Comment=a b", self.program("scontrol", "show", "jobs").stdout)
        self.assertEqual([entry["function"] for entry in self.entries()], ["dot"])

    def check_ranks(self, *launcher):
        self.env.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo",
                        OMPI_MCA_oob_tcp_if_include="lo", OMPI_CC="looptune cc clang-22")
        self.write("app.c", "__attribute__((noinline)) " + DOT + MPI)
        self.program("mpicc", *SCALAR, "app.c", "-o", "app")
        self.looptune("record", "--slurm", "--", *launcher, "./app")
        (partition,) = json.loads(self.looptune("tune", "--slurm", "--json", "--budget", "10s").stdout)["partitions"]
        loops = {loop["function"]: (loop["method"], round(loop["tripCounts"][0])) for loop in partition["program"]["loops"] if loop["function"] != "main"}
        self.assertEqual(loops, {"dot": ("REPLAYED", 767), "total": ("REPLAYED", 512)})
        self.assertEqual(sorted(entry["function"] for entry in self.entries()), ["dot", "total"])

    def test_the_ranks_of_mpirun_are_added_up(self):
        self.check_ranks("mpirun", "-np", "2")

    def test_the_ranks_of_srun_are_added_up(self):
        self.check_ranks("srun", "--mpi=pmix", "-n", "2")


@optional
class Mishaps(OnSlurm):
    def finish(self, tuning, count):
        out, err = tuning.communicate(timeout=280)
        self.assertEqual(tuning.returncode, 0, err)
        (partition,) = json.loads(out)["partitions"]
        self.assertEqual(self.kinds(partition), ["FASTER"] * count)
        return partition

    def test_a_cancelled_task_is_tried_again_and_finished_work_stays(self):
        tuning = self.start_and_let_one_finish(10)
        self.program("scancel", *self.queue())
        finished = {each: each.stat().st_mtime_ns for each in self.results()}
        wait_until(lambda: len(self.results()) > len(finished) + 1, "the work goes on")
        self.assertEqual({each: each.stat().st_mtime_ns for each in finished}, finished)
        self.assertEqual(self.finish(tuning, 10)["tasks"], 2)

    def test_the_work_of_a_node_that_goes_down_is_done_on_another(self):
        tuning = self.start_and_let_one_finish(10)
        node = self.program("squeue", "--noheader", "--format=%N").stdout.strip()
        self.program("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        self.assertEqual(self.finish(tuning, 10)["tasks"], 2)

    def test_tasks_that_always_die_are_given_up(self):
        self.loops(1)
        self.env["TMPDIR"] = str(self.folder)
        self.write("bin/mktemp", "#!/bin/sh\necho no room >&2; exit 1\n").chmod(0o755)
        self.env["PATH"] = f"{self.folder / 'bin'}:{self.env['PATH']}"
        self.assertRegex(self.looptune("tune", "--slurm", "dots.c", status=1).stderr, "dot0: the tasks ended without any result.*no room")
        self.assertEqual(len(self.queue("--states=all")), 3)

    def test_ctrl_c_cancels_our_jobs_and_no_others_and_keeps_what_is_done(self):
        other = self.program("sbatch", "--parsable", "--output=/dev/null", "--wrap=sleep 600").stdout.strip()
        tuning = self.start_and_let_one_finish(10)
        tuning.send_signal(signal.SIGINT)
        self.assertIn("what it finished is in the store", tuning.communicate(timeout=60)[1])
        wait_until(lambda: self.queue() == [other], "only the other job is left")
        self.assertLess(self.tune("dots.c")["partitions"][0]["submitted"], 10)

    def test_detach_shows_why_it_waits_and_a_later_command_collects(self):
        self.program("scontrol", "update", "partitionname=one", "state=down")
        self.loops(2)
        job = self.tune("dots.c", "--partition", "one", "--write-lock", "--detach")["id"]
        wait_until(lambda: "1 pending (PartitionDown), 0 running, 0 of 2 done" in self.looptune("jobs").stdout, "the reason shows")
        self.program("scontrol", "update", "partitionname=one", "state=up")
        self.assertRegex(self.looptune("wait", job).stdout, r"(?s)dot0.*faster.*dot1.*faster")
        self.assertEqual(len(self.entries()), 2)
        self.assertIn("its answers in the store", self.looptune("wait", job, status=1).stderr)

    def test_a_header_that_was_another_while_the_task_ran_gets_no_entry(self):
        self.program("scontrol", "update", "partitionname=all", "state=down")
        header = self.write("step.h", "#define STEP +=\n")
        file = self.write("dot.c", '#include "step.h"\nconst char *built = __TIME__;\n' + DOT.replace("+=", "STEP"))
        job = self.tune(file, "--write-lock", "--detach")["id"]
        header.write_text("#define STEP ^=\n")
        self.program("scontrol", "update", "partitionname=all", "state=up")
        wait_until(self.results, "the task has run")
        header.write_text("#define STEP +=\n")
        self.assertIn("dot.c had changed when its task started", self.looptune("wait", job, status=1).stderr)
        self.assertEqual(self.tune(file, "--write-lock")["lock"]["written"], 1)

    def test_a_passing_refusal_loses_nothing(self):
        self.program("scontrol", "update", "partitionname=all", "state=down")
        job = self.tune(self.loops(1), "--detach")["id"]
        self.program("scancel", "--me")
        self.assertIn("`looptune wait` submits the rest again", self.looptune("jobs").stdout)
        self.program("scontrol", "update", "partitionname=all", "state=inactive")
        self.assertIn("Required partition not available", self.looptune("wait", job, status=1).stderr)
        self.program("scontrol", "update", "partitionname=all", "state=up")
        self.assertIn("faster", self.looptune("wait", job).stdout)

    def test_cancel(self):
        self.program("scontrol", "update", "partitionname=all", "state=down")
        job = self.tune(self.loops(1), "--detach")["id"]
        self.looptune("cancel", job)
        self.assertEqual(self.queue(), [])
        self.assertNotIn(job, self.looptune("jobs").stdout)


@optional
class SmallArrays(OnSlurm):
    settings = {"MaxArraySize": "1"}

    def test_the_limit_on_arrays_is_kept(self):
        (partition,) = self.tune(self.loops(12))["partitions"]
        self.assertEqual((partition["tasks"], self.kinds(partition)), (1, ["FASTER"] * 12))
