import json
import os
import pty
import signal
import stat
from pathlib import Path

from support import DOT, Case, wait_until

SLOW = "void slow(volatile int *a, long n) { for (long i = 0; i < n; i++) a[i & 7] += 1; }"
FOREVER = ("--arg", "n=1000000000000", "--budget", "200s")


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


class Daemon(Case):
    def start_endless_job(self):
        self.looptune("daemon", "start")
        pid = self.daemon()["pid"]
        client = self.enterContext(self.start("tune", self.write("slow.c", SLOW), *FOREVER))
        self.addCleanup(client.kill)

        def sandboxed(worker):
            return "Seccomp_filters:\t" + str(own_filters + 1) in Path(f"/proc/{worker}/status").read_text()

        own_filters = int(Path("/proc/self/status").read_text().split("Seccomp_filters:")[1].split()[0])
        wait_until(lambda: any(map(sandboxed, descendants(pid))), "the kernel runs")
        return client, pid, descendants(pid)

    def test_start_status_stop(self):
        self.assertIn("no daemon listens", self.looptune("daemon", "status", status=3).stderr)
        self.assertIn("not running", self.looptune("daemon", "stop").stdout)
        self.assertIn("is running", self.looptune("daemon", "start").stdout)
        pid = self.daemon()["pid"]
        self.assertIn(f"pid {pid}", self.looptune("daemon", "start").stdout)
        for path in (self.home, self.home / "looptuned.sock", self.home / "looptune.db", self.home / "looptuned.log"):
            self.assertEqual(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), 0, path)
        self.looptune("daemon", "stop")
        self.looptune("daemon", "status", status=3)
        wait_until(lambda: not is_running(pid), "the daemon is gone")

    def test_clients_that_race_share_one_daemon_and_one_search(self):
        file = self.write("dot.c", DOT)
        clients = [self.start("tune", file, "--json", "--min-gain", "900%") for _ in range(6)]
        answers = [json.loads(client.communicate()[0]) for client in clients]
        self.assertEqual(sorted(answer["functions"][0]["stored"] for answer in answers), [False] + 5 * [True])
        self.assertEqual((self.home / "looptuned.log").read_text().count("listens on"), 1)

    def test_exits_when_idle(self):
        self.env["LOOPTUNE_IDLE_SECONDS"] = "0.2"
        self.looptune("tune", self.write("dot.c", DOT))
        wait_until(lambda: "stopped" in (self.home / "looptuned.log").read_text(), "the daemon stops")
        self.assertTrue(self.only("dot.c")["loops"])

    def test_uses_the_xdg_folders_by_default(self):
        del self.env["LOOPTUNE_HOME"]
        self.env |= {"HOME": str(self.folder), "XDG_RUNTIME_DIR": str(self.folder / "run"), "XDG_DATA_HOME": str(self.folder / "data")}
        self.looptune("daemon", "start")
        for name in ("run/looptune/looptuned.sock", "data/looptune/looptune.db", ".local/state/looptune/looptuned.log"):
            self.assertTrue((self.folder / name).exists(), name)

    def test_a_home_may_be_deep_and_oddly_named(self):
        for home in (self.folder / "50% ?#\u00e9", self.folder / ("deep" * 40)):
            self.env["LOOPTUNE_HOME"] = str(home)
            self.looptune("daemon", "start")
            self.assertEqual(self.daemon()["database"], str(home / "looptune.db"))
            self.looptune("daemon", "stop")

    def test_another_daemon_can_be_named_and_is_never_started(self):
        self.looptune("daemon", "start")
        pid, file = self.daemon()["pid"], self.write("dot.c", DOT)
        self.addCleanup(self.env.update, {"LOOPTUNE_HOME": str(self.home), "LOOPTUNE_SERVER": ""})
        self.env["LOOPTUNE_HOME"] = str(self.folder / "unused")
        self.looptune("explain", file, "--server", self.home / "looptuned.sock")
        self.env["LOOPTUNE_SERVER"] = f"unix:{self.home}/looptuned.sock"
        self.assertEqual(self.daemon()["pid"], pid)
        self.assertIn("nobody.sock", self.looptune("tune", file, "--server", "nobody.sock", status=3).stderr)
        self.assertFalse((self.folder / "unused").exists())

    def test_ctrl_c_cancels_the_job_and_ends_its_worker(self):
        client, pid, workers = self.start_endless_job()
        self.looptune("explain", "slow.c")
        client.send_signal(signal.SIGINT)
        wait_until(lambda: not any(map(is_running, workers)), "the workers end")
        wait_until(lambda: self.daemon()["jobs"] == 0, "the job is gone")
        self.assertEqual(self.daemon()["pid"], pid)

    def test_a_killed_daemon_takes_its_workers_along_and_is_replaced(self):
        client, pid, workers = self.start_endless_job()
        os.kill(pid, signal.SIGKILL)
        self.assertEqual(client.wait(60), 3)
        wait_until(lambda: not any(map(is_running, workers)), "the workers end")
        self.assertTrue(self.only(self.write("dot.c", DOT))["loops"])

    def test_a_killed_worker_is_one_functions_error(self):
        client, pid, workers = self.start_endless_job()
        os.kill(workers[0], signal.SIGKILL)
        self.assertIn("slow: the worker was ended by signal SIGKILL", client.communicate(timeout=60)[1])
        self.assertEqual((client.returncode, self.daemon()["pid"]), (1, pid))

    def test_a_terminal_gets_a_progress_bar_and_a_heat_map(self):
        ours, theirs = pty.openpty()
        client = self.start("tune", self.write("dot.c", DOT), stdout=theirs, stderr=theirs)
        os.close(theirs)
        screen = b""
        with open(ours, "rb", buffering=0) as terminal, self.assertRaises(OSError):
            while chunk := terminal.read(4096):
                screen += chunk
        self.assertEqual(client.wait(), 0)
        self.assertRegex(screen.decode(), r"\[#+ *\] +\d+% dot: searching")
        self.assertRegex(screen.decode(), r"(?s)width +\d+ +\d+.*interleave 1 .*\* default")
        self.assertNotIn("\033", self.looptune("tune", "dot.c").stdout)
