"""What reaches sbatch, and what comes back into the lock. Scripts stand in for Slurm's commands."""

import json
import re

from support import DOT, SCALAR, Case

COMMANDS = {
    "scontrol": "printf 'ClusterName = mock\\nMaxArraySize = 1001\\n'",
    "sinfo": "printf 'all*|4|infinite|n[1-4]\\nother|4|infinite|m[1-4]\\n'",
    "squeue": "",
    "scancel": "",
    "sbatch": """echo "$*" $(env | grep ^SBATCH_ | sort) >> "$SUBMITTED"
while [ "${1#-}" != "$1" ]; do shift; done
[ -z "$RUN_TASKS" ] || SLURM_JOB_ID=$$ SLURM_ARRAY_TASK_ID=0 sh "$@" >&2
echo $$""",
}


class Submissions(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "bin").mkdir()
        for name, script in COMMANDS.items():
            (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / "bin" / name).chmod(0o755)
        self.log = self.folder / "submitted"
        self.env = {name: value for name, value in self.env.items() if not name.startswith(("SBATCH_", "SLURM_"))}
        self.env.update(PATH=f"{self.folder / 'bin'}:{self.env['PATH']}", SUBMITTED=str(self.log))
        self.write("dot.c", DOT)

    def submitted(self, *arguments, status=0):
        self.log.write_text("")
        self.said = self.looptune(*arguments, status=status)
        return self.log.read_text()

    def test_options_and_variables_that_would_hide_the_jobs_do_not_reach_sbatch(self):
        for option in ("--cluster=x", "--clusters", "--part=other", "--job=x", "-QMx", "-vW", "--test", "--wrap=true"):
            with self.subTest(option):
                self.assertEqual(self.submitted("tune", "--slurm", "--detach", "dot.c", f"--slurm-option={option}", status=2), "")
        self.env.update(SBATCH_WAIT="1", SBATCH_ARRAY_INX="1-9", SBATCH_PARTITION="other", SBATCH_TIMELIMIT="7")
        line = self.submitted("tune", "--slurm", "--detach", "dot.c", "--slurm-option=--wait-all-nodes=1", "--slurm-option=-Cpower")
        self.assertEqual(re.findall(r"SBATCH_\w+|--partition=\w+|--time=", line), ["--partition=other", "SBATCH_PARTITION", "SBATCH_TIMELIMIT"])
        self.env["SBATCH_CLUSTERS"] = "x"
        self.assertEqual(self.submitted("tune", "--slurm", "--detach", "dot.c", status=2), "")
        self.assertIn("SBATCH_CLUSTERS", self.said.stderr)

    def test_a_batch_keeps_its_variables_and_its_answers_are_for_their_nodes(self):
        command = ("tune", "--slurm", "dot.c", "--", *SCALAR)
        self.env["SBATCH_CONSTRAINT"] = "first"
        batch = re.search(r"slurm-\w+", self.looptune("tune", "--detach", *command[1:]).stdout)[0]
        self.env.update(SBATCH_CONSTRAINT="second", RUN_TASKS="1")
        self.assertIn("SBATCH_CONSTRAINT=first", self.submitted("wait", batch))
        self.assertIn("SBATCH_CONSTRAINT=second", self.submitted(*command))
        self.env.update(SBATCH_CONSTRAINT="first", SBATCH_ACCOUNT="x")
        self.assertEqual(self.submitted(*command), "")

    def test_a_file_that_is_compiled_twice_keeps_the_entries_of_both(self):
        self.write("main.c", "#include <stdio.h>\nint one(const signed char *, const signed char *, int), two(const short *, const short *, int);\n"
                   "signed char a[768]; short b[768];\nint main(int count, char **) {\n  int sum = 0, round = 0;\n"
                   "  again: sum += one(a, a, 767 + count) + two(b, b, 767 + count);\n  if (++round < 200000) goto again;\n  printf(\"%d\\n\", sum);\n}\n")
        self.write("dot.c", DOT.replace("signed char", "T"))
        for name, element in (("one", "signed char"), ("two", "short")):
            self.looptune("cc", "clang-22", *SCALAR, f"-Ddot={name}", f"-DT={element}", "-c", "dot.c", "-o", f"{name}.o")
        self.looptune("cc", "clang-22", "-O2", "-w", "main.c", "one.o", "two.o", "-o", "app")
        self.looptune("record", "--slurm", "--", "./app")
        self.env["RUN_TASKS"] = "1"
        self.looptune("tune", "--slurm", "--budget", "10s")
        entries = json.loads((self.folder / "looptune.lock").read_text())["loops"]
        self.assertEqual({each["function"] for each in entries}, {"one", "two"})
