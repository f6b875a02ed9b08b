"""Drives the real looptune against a real daemon in a home of its own.

By default the programs are those of tests/scripted, whose clocks follow a script, so that noise cannot change a
verdict. A test that needs the real clock calls use_real_clock(). No test asserts a time.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

REAL_BIN = Path(os.environ["LOOPTUNE_BIN"])
BIN = REAL_BIN.parent / "scripted" / "bin"
INPUTS = Path(__file__).parent.parent / "inputs"
# These flags keep LLVM from vectorising by itself, so that any forced width wins.
SCALAR = ["-O2", "-march=native", "-fno-vectorize", "-fno-slp-vectorize"]

SLOW = "void slow(volatile int *a, long n) { for (long i = 0; i < n; i++) a[i & 7] += 1; }"
FOREVER = ("--arg", "n=1000000000000", "--budget", "200s")

DOT = """\
int dot(const signed char *a, const signed char *b, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}
"""


def require(name):
    """The path of an optional program. Without it the whole suite is skipped, unless nothing may be."""
    path = shutil.which(name)
    if not path:
        print(f"{name} is not installed")
        sys.exit(1 if os.environ.get("LOOPTUNE_TEST_ALL") else 77)
    return path


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.01)


def descendants(pid):
    try:
        children = [int(word) for task in Path(f"/proc/{pid}/task").iterdir() for word in (task / "children").read_text().split()]
    except OSError:
        return []
    return children + [each for child in children for each in descendants(child)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def seccomp_filters(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("Seccomp_filters:")[1].split()[0])


def verdicts(function):
    return [loop["verdict"] for loop in function["loops"]]


def inputs_of(function):
    return {each["name"]: each["value"] for each in function["workloads"][0]["inputs"]}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.home = self.folder / "home"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("LOOPTUNE", "XDG_"))}
        self.env["LOOPTUNE_HOME"] = str(self.home)
        self.env["PATH"] = f"{BIN}{os.pathsep}{self.env['PATH']}"
        self.bin = BIN
        self.addCleanup(self.assert_no_sanitiser_spoke)
        self.addCleanup(self.looptune, "daemon", "stop")

    def use_real_clock(self):
        self.bin = REAL_BIN
        self.env["PATH"] = self.env["PATH"].replace(str(BIN), str(REAL_BIN))

    def assert_no_sanitiser_spoke(self):
        for log in self.folder.rglob("looptuned.log"):
            self.assertNotRegex(log.read_text(errors="replace"), "Sanitizer:|runtime error:")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def copy(self, name):
        return Path(shutil.copy(INPUTS / name, self.folder))

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([self.bin / "looptune", *arguments], cwd=self.folder, env=self.env, **options)

    def looptune(self, *arguments, status=0):
        with self.start(*arguments) as process:
            out, err = process.communicate(timeout=280)
        self.assertEqual(process.returncode, status, f"{arguments}\n{out}\n{err}")
        return subprocess.CompletedProcess(arguments, status, out, err)

    def answer(self, file, *arguments, command="tune", status=0):
        return json.loads(self.looptune(command, file, "--json", *arguments, status=status).stdout)

    def functions(self, file, *arguments, **options):
        return {each["name"]: each for each in self.answer(file, *arguments, **options)["functions"]}

    def only(self, file, *arguments, **options):
        (function,) = self.answer(file, *arguments, **options)["functions"]
        return function

    def program(self, *command, status=0):
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def daemon(self):
        return json.loads(self.looptune("daemon", "status", "--json").stdout)

    def events(self, name):
        lines = (self.home / "looptuned.log").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def serve(self, *options, before=(), **more):
        """Starts looptuned by hand, as an administrator would."""
        daemon = self.enterContext(subprocess.Popen([*before, BIN / "looptuned", *options], env=self.env, stderr=subprocess.PIPE, text=True, **more))
        self.addCleanup(daemon.kill)
        ask = lambda: subprocess.run([BIN / "looptune", "daemon", "status"], env=self.env, capture_output=True).returncode
        wait_until(lambda: daemon.poll() is not None or ask() == 0, "the daemon listens")
        return daemon

    def start_endless_job(self):
        """Returns its client, the daemon's pid, and those of its workers."""
        self.looptune("daemon", "start")
        pid = self.daemon()["pid"]
        client = self.enterContext(self.start("tune", self.write("slow.c", SLOW), *FOREVER))
        self.addCleanup(client.kill)

        def is_bench(worker):
            with contextlib.suppress(OSError):
                return seccomp_filters(worker) == seccomp_filters("self") + 2

        wait_until(lambda: any(map(is_bench, descendants(pid))), "the kernel runs")
        return client, pid, descendants(pid)
