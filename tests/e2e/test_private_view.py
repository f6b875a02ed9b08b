"""`record` leaves the files as one run of the user's program does, and `tune` leaves them alone."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support import BIN, DOT, SCALAR, Case, is_running, wait_until

# It consumes one file, appends to another by a path that is built in, and writes where it is told to.
APP = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
signed char a[4096], b[4096];
int main(int argc, char **argv) {
  int n = 0, sum = 0;
  if (fscanf(fopen("input", "r"), "%d", &n) != 1 || unlink("input") != 0)
    return 1;
  for (int round = 0; round < 60000; round++)
    a[round % n] = b[round * 7 % n] = round, sum ^= dot(a, b, n);
  FILE *files[] = {fopen(LOG, "a"), fopen(getenv("OUT"), "wx"), fopen(argv[1], "a")};
  for (int at = 0; at < 3; at++)
    fprintf(files[at], "%d\\n", sum);
}
"""


def contents(*folders):
    skipped = {".looptune", "home", "looptune.lock"}
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file() and not skipped & set(path.parts[len(folder.parts):])}


class Workloads(Case):
    wrapper = ()

    def setUp(self):
        self.outside = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        super().setUp()

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([*self.wrapper, self.bin / "looptune", *arguments], cwd=self.folder, env=self.env, **options)

    def build(self, text="int main(void) {}", *flags, compiler="clang-22"):
        self.looptune("cc", compiler, "-O2", *flags, self.write("app.c", text), "-o", "app")

    def record(self, script):
        return self.looptune("record", "--reset", "--", "sh", "-c", script)

    def deny(self, what):
        tool = self.outside / what
        self.program("clang-22", self.copy(f"without_{what}.c"), "-lseccomp", "-o", tool)
        self.wrapper = (*self.wrapper, tool)


class Promises:
    """What holds in every kind of view."""

    def test_record_is_one_real_run_and_tune_is_none(self):
        self.write("input", "768")
        log, named = self.write("data/log", "old\n"), self.outside / "named"
        named.write_text("old\n")
        self.build("__attribute__((noinline)) " + DOT + APP, *SCALAR, f'-DLOG="{log}"')
        self.env.update(OUT="out", TOKEN="s3cr3t-t0ken")
        self.looptune("record", "--", "./app", named)
        result = (self.folder / "out").read_text()
        self.assertEqual((log.read_text(), named.read_text(), (self.folder / "input").exists()), ("old\n" + result, "old\n" + result, False))

        del self.env["OUT"], self.env["TOKEN"]
        before = contents(self.folder, self.outside)
        said = self.looptune("tune", "--json", "--no-guards", "--try", "vectorize_width(16)").stdout
        self.assertEqual(contents(self.folder, self.outside), before)
        self.assertEqual(json.loads(said)["outputs"], f"identical: {named}, data/log, out")
        self.assertEqual(json.loads(said)["lock"]["added"], 1)
        self.assertNotIn("s3cr3t", said)
        for file in (self.folder / "looptune.lock", *self.home.glob("looptune*.db*"), *self.home.glob("*.log")):
            self.assertNotIn(b"s3cr3t", file.read_bytes())

    def test_only_the_real_program_writes_real_files(self):
        self.build('#include <stdio.h>\nint main(void) { puts(__VERSION__); }', compiler="gcc")
        self.record(f"{self.folder}/app >> versions; ./app >> {self.outside}/versions")
        self.assertEqual([(each / "versions").read_text() for each in (self.folder, self.outside)], [self.program("./app").stdout] * 2)

    def test_a_folder_can_be_renamed(self):
        self.write("results/a", "first")
        self.build('#include <stdio.h>\nint main(void) { return rename("results", "earlier"); }')
        self.record("./app")
        self.assertEqual((self.folder / "earlier/a").read_text(), "first")

    def test_a_workload_that_fails_or_is_killed_changes_nothing(self):
        self.build()
        self.write("results", "a week's work")
        self.env["PIPE"] = str(self.outside / "pipe")
        os.mkfifo(self.env["PIPE"])
        before = contents(self.folder)
        self.looptune("record", "--", "sh", "-c", "rm results; false", status=1)
        self.assertEqual(contents(self.folder), before)
        for number in (signal.SIGINT, signal.SIGKILL):
            with self.start("record", "--", "sh", "-c", "echo > results; echo $$ > $PIPE; exec sleep 100") as record:
                workload = int((self.outside / "pipe").read_text())
                self.assertEqual(contents(self.folder), before)
                record.send_signal(number)
                self.assertEqual(record.wait(), -number)
            wait_until(lambda: not is_running(workload), "the workload has ended")
            self.assertEqual(contents(self.folder), before)
        self.program(*self.wrapper, shutil.which("rm"), "-r", ".looptune")


class Overlays(Workloads, Promises):
    def setUp(self):
        super().setUp()
        if subprocess.run([*self.wrapper, "unshare", "-Urm", "true"], capture_output=True).returncode != 0:
            self.skipTest("this system allows no namespaces")

    def test_files_that_nothing_names_are_safe_and_servers_are_reached(self):
        shared = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        os.chown(shared, self.outside.stat().st_uid, self.outside.stat().st_gid)
        server = self.enterContext(socket.socket(socket.AF_UNIX))
        server.bind(str(self.outside / "socket"))
        (self.outside / "socket").chmod(0o777)
        server.listen(8)
        self.build(f"""#include <stdio.h>\n#include <sys/socket.h>\n#include <sys/un.h>
int main(void) {{
  fputs("x", fopen("{self.outside}/log", "a")), fputs("x", fopen("{shared}/log", "a"));
  return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&(struct sockaddr_un){{AF_UNIX, "{self.outside}/socket"}}, sizeof(struct sockaddr_un));
}}""")
        self.assertNotIn("scratch copy", self.record("./app").stderr)
        self.assertEqual([(each / "log").read_text() for each in (self.outside, shared)], ["x", "x"])

    def test_an_srun_that_nothing_showed_starts_no_rank_on_the_real_files(self):
        self.write("bin/srun", "#!/bin/sh\n").chmod(0o755)
        self.env["PATH"] = f"{self.folder / 'bin'}:{self.env['PATH']}"
        self.write("Makefile", "run:\n\tsrun ./app\n")
        self.build()
        self.assertIn("srun must be in the command", self.looptune("record", "--", "make", status=1).stderr)


class OverlaysOfAnOrdinaryUser(Overlays):
    """The user's files belong to a second group, which a user namespace cannot map."""

    wrapper = ("setpriv", "--reuid=60001", "--regid=60001", "--groups=60002")

    def setUp(self):
        if os.geteuid() != 0 or subprocess.run([*self.wrapper, "test", "-x", BIN / "looptune"]).returncode != 0:
            self.skipTest("there is no other user who can run this build")
        super().setUp()
        self.hand_over()

    def hand_over(self):
        for folder in (self.folder, self.outside):
            for path in (folder, *folder.rglob("*")):
                if path.lstat().st_uid == 0:
                    os.chown(path, 60001, 60002)

    def start(self, *arguments, **options):
        self.hand_over()
        return super().start(*arguments, **options)


class ScratchCopy(Workloads, Promises):
    def setUp(self):
        super().setUp()
        self.deny("namespaces")

    def test_the_copy_reaches_the_files_around_the_project_and_says_what_it_cannot_protect(self):
        self.build()
        (self.outside / "data").write_text("data")
        (self.folder / "link").symlink_to(self.outside / "data")
        self.write("run.sh", f"grep -q data ../{self.outside.name}/data && echo more >> link")
        self.assertIn("what they write elsewhere is really written", self.record(". ./run.sh").stderr)
        self.assertEqual((self.outside / "data").read_text(), "datamore\n")

    def test_without_seccomp_too_the_paths_in_commands_scripts_and_variables_are_mapped(self):
        self.deny("seccomp")
        self.build()
        self.env["LOG"] = str(self.folder / "by variable")
        script = self.write("run.sh", f'echo x >> {self.folder}/by-script; echo x >> "$LOG"; echo x >> "$1"')
        self.looptune("record", "--", "sh", script, self.outside / "by word")
        self.assertEqual([each.read_text() for each in (self.folder / "by-script", self.folder / "by variable", self.outside / "by word")], ["x\n"] * 3)


class Checkouts(Workloads):
    def test_a_copied_or_moved_checkout_uses_its_own_files(self):
        self.write("input", "768")
        self.write("log", "")
        self.build("__attribute__((noinline)) " + DOT + APP, *SCALAR, '-DLOG="log"')
        self.env["OUT"] = str(self.folder / "out")
        self.looptune("record", "--", self.folder / "app", self.folder / "named")
        first = self.folder
        self.folder = Path(shutil.copytree(first, self.outside / "a copy", ignore=shutil.ignore_patterns("home")))
        self.addCleanup(setattr, self, "folder", first)
        (first / "app.c").write_text("#error the first checkout")
        self.folder = self.folder.rename(self.outside / "moved on")
        report = json.loads(self.looptune("tune", "--json", "--no-guards", "--try", "vectorize_width(16)").stdout)
        self.assertEqual(report["outputs"], "identical: log, named, out")
        self.assertEqual([entry["file"] for entry in json.loads((self.folder / "looptune.lock").read_text())["loops"]], ["app.c"])

    def test_a_copy_follows_what_its_sources_hold_whatever_their_times(self):
        for status in (0, 7):
            os.utime(self.write("status.h", f"#define STATUS {status}"), (1000, 1000))
            if status == 0:
                self.build('#include "status.h"\nint main(void) { return STATUS; }')
            said = self.looptune("record", "--", "./app", status=min(status, 1)).stderr
        self.assertIn("exited with status 7", said)

    def test_a_source_that_is_edited_during_the_tuning_costs_the_lock_nothing(self):
        self.write("input", "768")
        self.build("__attribute__((noinline)) " + DOT + APP, *SCALAR, '-DLOG="log"')
        self.env["OUT"] = "out"
        self.looptune("record", "--", "./app", "named")
        os.mkfifo(races := self.outside / "races")
        self.env["SCRIPTED_RACES"] = str(races)
        with self.start("tune", "--no-guards", "--try", "vectorize_width(16)") as tuning:
            races.read_text()
            self.write("app.c", (self.folder / "app.c").read_text().replace("60000", "60001"))
            with open(races, "rb+", buffering=0):
                self.assertIn("sources changed during the tuning", tuning.communicate()[1])
        self.assertFalse((self.folder / "looptune.lock").exists())

    def test_a_state_folder_that_exists_keeps_what_is_in_it(self):
        ignored = self.write("mine/.gitignore", "*.o\n")
        ignored.parent.chmod(0o755)
        self.looptune("cc", "--state=mine", "clang-22", "-c", self.write("f.c", "int f;"))
        self.assertEqual((ignored.read_text(), ignored.parent.stat().st_mode & 0o777), ("*.o\n", 0o755))

    def test_ranks_that_get_no_variables_are_sampled_and_kept_from_the_real_files(self):
        self.write("bin/srun", '#!/bin/sh\nexec env -i OUT=out "$@"\n').chmod(0o755)
        self.write("input", "768")
        self.build("__attribute__((noinline)) " + DOT + APP, *SCALAR, f'-DLOG="{self.folder}/log"')
        self.assertRegex(self.looptune("record", "--", "bin/srun", self.folder / "app", "named").stderr, "recorded [1-9] hot loop")
        self.assertEqual((self.folder / "log").read_text(), (self.folder / "out").read_text())
