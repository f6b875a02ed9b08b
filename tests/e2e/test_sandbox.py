import os
import socket
import subprocess
from pathlib import Path

from support import DOT, Case, seccomp_filters


class Sandbox(Case):
    def test_code_and_its_constructors_reach_no_file_socket_or_process(self):
        secret, made = self.write("secret", "x"), self.folder / "made"
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.folder / "listener"))
        listener.listen()
        listener.setblocking(False)
        victim = self.enterContext(subprocess.Popen(["sleep", "600"]))
        self.addCleanup(victim.kill)
        flags = ["-O2", f'-DVICTIM_FILE="{secret}"', f'-DNEW_FILE="{made}"', f'-DSOCKET_FILE="{self.folder}/listener"', f"-DVICTIM_PID={victim.pid}"]

        function = self.only(self.copy("escapes.c"), "--function", "escapes", "--", *flags)
        self.assertTrue(function["trials"])
        self.assertEqual((secret.exists(), list(self.folder.glob("made*")), victim.poll()), (True, [], None))
        self.assertRaises(BlockingIOError, listener.accept)

        # Outside the sandbox the same code does all of it. Yama may forbid the tracing.
        self.program("clang-22", "escapes.c", "-DWITH_MAIN", *flags, "-o", "free")
        self.assertEqual(set(self.program("./free").stdout.split()) - {"trace"}, set("read create remove socket connect pidfd limit signal outlive session fork".split()))
        self.assertEqual((secret.exists(), len(list(self.folder.glob("made*"))), victim.wait(10)), (False, 2, -9))
        listener.accept()[0].close()

    def test_a_signal_to_a_thread_of_another_process_is_not_sent(self):
        victim = self.enterContext(subprocess.Popen(["sleep", "600"]))
        self.addCleanup(victim.kill)
        source = "long syscall(long, ...);\n" + DOT.replace("  int sum", f"  syscall(234, {victim.pid}, {victim.pid}, 9);\n  int sum")
        self.assertIn("SIGKILL", self.looptune("tune", self.write("dot.c", source), status=1).stderr)
        self.assertIsNone(victim.poll())

    def test_the_assembler_cannot_read_a_file(self):
        secret = self.write("secret.s", '.error "the secret"\n')
        for directive in ("include", "incbin"):
            source = DOT.replace("  int sum", f'  __asm__ volatile(".{directive} \\"{secret}\\"");\n  int sum')
            done = self.looptune("tune", self.write("dot.c", source), "--json", status=1)
            self.assertRegex(done.stderr, "Could not find (include|incbin) file")
            self.assertNotIn("the secret", done.stdout + done.stderr)

    def test_a_worker_inherits_nothing(self):
        self.env["TOKEN"] = "secret"
        with open(self.write("kept", "x")) as kept:
            self.serve(pass_fds=[kept.fileno()])
        _, _, workers = self.start_endless_job()
        for pid in workers:
            process = Path(f"/proc/{pid}")
            self.assertEqual((process / "environ").read_bytes(), b"")
            self.assertGreater(seccomp_filters(pid), seccomp_filters("self"))
            self.assertRegex((process / "status").read_text(), r"(?s)CapPrm:\t0{16}.*NoNewPrivs:\t1")
            self.assertRegex((process / "limits").read_text(), r"Max open files +128 +128")
            # A build with sanitisers keeps the log, for their reports.
            for descriptor in set((process / "fd").iterdir()) - {process / "fd" / "2"}:
                self.assertRegex(os.readlink(descriptor), r"^(/dev/null|socket:|anon_inode:\[pidfd\]|pidfd:)")
