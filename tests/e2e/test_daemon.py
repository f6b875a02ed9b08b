import json
import os
import pty
import shutil
import signal
import stat
import subprocess

from support import BIN, DOT, Case, is_running, wait_until


class Daemon(Case):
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
        (search,) = self.events("tuned")
        self.assertEqual([answer["functions"][0]["key"] for answer in answers], 6 * [search["key"]])
        self.assertEqual(len(self.events("listening")), 1)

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
        client = self.start("tune", self.write("dot.c", DOT), "--verbose", stdout=theirs, stderr=theirs)
        os.close(theirs)
        screen = b""
        with open(ours, "rb", buffering=0) as terminal, self.assertRaises(OSError):
            while chunk := terminal.read(4096):
                screen += chunk
        self.assertEqual(client.wait(), 0)
        self.assertRegex(screen.decode(), r"\[#+ *\] +\d+% dot: searching")
        self.assertRegex(screen.decode(), r"(?s)width +\d+ +\d+.*interleave 1 .*\* default")
        self.assertNotIn("\033", self.looptune("tune", "dot.c").stdout)

    def test_status_has_the_queue_the_hit_rate_and_the_machine(self):
        machine = [self.answer(self.write("dot.c", DOT), "--min-gain", "900%") for _ in range(4)][0]["machine"]
        self.start_endless_job()
        self.looptune("tune", "dot.c", "--detach")
        said = self.looptune("daemon", "status").stdout
        for words in ("jobs: 2, of which 1 queued", "hit rate: 3 of 6 functions (50%)", machine["cpuModel"], machine["llvmVersion"], "sandbox: seccomp"):
            self.assertIn(words, said)

    def test_a_daemon_whose_files_were_replaced_is_restarted_once_it_is_idle(self):
        old = self.folder / "old"
        old.mkdir()
        for name in ("looptuned", "looptune-worker"):
            shutil.copy(BIN / name, old)
        daemon = self.serve(executable=old / "looptuned")
        client, _, _ = self.start_endless_job()
        (old / "looptuned").unlink()
        self.assertIn("is older than this command", self.looptune("explain", "slow.c").stderr)
        self.assertIsNone(daemon.poll())
        client.kill()
        wait_until(lambda: self.daemon()["jobs"] == 0, "the job is gone")
        self.assertEqual(self.looptune("explain", "slow.c").stderr, "")
        self.assertEqual(daemon.wait(60), 0)

    def test_a_daemon_notices_a_worker_of_another_release(self):
        own = self.folder / "own"
        own.mkdir()
        for name in ("looptuned", "looptune-worker"):
            shutil.copy(BIN / name, own)
        self.serve(executable=own / "looptuned")
        self.looptune("explain", self.write("dot.c", DOT))
        version = self.daemon()["version"].encode()
        (own / "looptune-worker").write_bytes((BIN / "looptune-worker").read_bytes().replace(version + b"\0", b"9" + version[1:] + b"\0"))
        self.assertRegex(self.looptune("tune", "dot.c", status=1).stderr, r"its worker is now of 9[\d.]+; restart it")

    def test_an_older_daemon_is_named_when_it_lacks_a_call(self):
        # It answers GetStatus with a version, and knows nothing else.
        script = """if True:
            import concurrent.futures, grpc, sys
            status = grpc.unary_unary_rpc_method_handler(lambda *_: b"\\n\\x050.0.9")
            server = grpc.server(concurrent.futures.ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("looptune.v1.Tuner", {"GetStatus": status})])
            server.add_insecure_port("unix:old.sock")
            server.start()
            print(flush=True)
            sys.stdin.read()"""
        with subprocess.Popen(["/usr/bin/python3", "-c", script], cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as old:
            old.stdout.readline()
            said = self.looptune("--server", "old.sock", "db", "list", status=1).stderr
        self.assertIn("looptuned 0.0.9, is older than this command", said)
        self.assertIn("looptuned 0.0.9, which cannot do this; upgrade it", said)

    def test_doctor_tries_each_part_and_names_the_one_that_fails(self):
        lines = [line.split()[:2] for line in self.looptune("doctor").stdout.splitlines()]
        self.assertEqual(lines[:-1], [["ok", part] for part in ("compiler", "plugin", "daemon", "store", "sandbox")])
        self.assertIn(lines[-1], (["ok", "timing"], ["warning", "timing"]))
        self.assertRegex(self.looptune("doctor", "--compiler", "gcc").stdout, "warning +compiler .*gcc, is not clang")
        self.assertRegex(self.looptune("doctor", "--server", "none.sock", status=1).stdout, "failed +daemon .*none.sock")
