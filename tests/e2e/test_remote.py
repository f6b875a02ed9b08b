import json
import shutil
import sys
from pathlib import Path

from support import DOT, FOREVER, SCALAR, SLOW, Case, verdicts

sys.path.append(str(Path(__file__).parent.parent / "bench"))
import certificates

USUAL = ("--arg", "n=768", "--", *SCALAR)
HOST = "127.0.0.1"


class Shared(Case):
    def setUp(self):
        super().setUp()
        self.tls = self.folder / "tls"
        certificates.issue(self.tls, HOST, ["one", "two"])
        self.serve("--listen", f"{HOST}:0", "--tls", self.tls / HOST)
        self.address = self.daemon()["tcpAddress"]

    def as_client(self, name):
        return "--server", self.address, "--tls", self.tls / name


class Remote(Shared):
    def test_the_default_flags_name_the_daemons_cpu(self):
        answer = self.answer(self.write("dot.c", DOT), *self.as_client("one"))
        self.assertEqual(answer["compilation"]["flags"][:2], ["-O3", "-march=" + self.daemon()["machine"]["cpu"]])
        self.assertNotIn("error", answer["functions"][0])
        self.assertIn("names this machine's CPU", self.answer("dot.c", *self.as_client("one"), "--", *SCALAR, command="explain")["notes"][0])

    def test_a_client_needs_a_certificate_of_the_same_authority(self):
        certificates.issue(self.folder / "other", HOST, ["one"])
        shutil.copy(self.tls / "ca.pem", self.folder / "other" / "one")
        for folder, words in ((self.folder / "other" / "one", "one authority signed it and yours"), (self.tls / HOST, "cannot reach"), ("nowhere", "TLS needs nowhere/ca.pem")):
            self.assertIn(words, self.looptune("jobs", "--server", self.address, "--tls", folder, status=3).stderr)
        shutil.copy(self.tls / "one" / "key.pem", self.tls / "two")
        self.assertIn("is not the key of", self.looptune("jobs", *self.as_client("two"), status=3).stderr)

    def test_a_client_cannot_run_the_daemon_or_anothers_job(self):
        job = self.looptune("tune", self.write("slow.c", SLOW), "--detach", *FOREVER, *self.as_client("one")).stdout.strip()
        self.assertRegex(self.looptune("jobs", *self.as_client("two")).stdout, f"{job} +running .* one ")
        self.assertIn("another client's", self.looptune("cancel", job, *self.as_client("two"), status=1).stderr)
        export = Path(__file__).parent.parent / "db" / "stores" / "1.jsonl"
        for command in (("daemon", "stop"), ("db", "prune"), ("db", "import", export)):
            self.assertIn("only for the daemon's own socket", self.looptune(*command, *self.as_client("two"), status=1).stderr)
        self.looptune("cancel", job, *self.as_client("one"))

    def test_an_answer_goes_to_another_client_only_if_no_other_code_had_a_part_in_it(self):
        honest = self.write("dot.c", DOT)
        # The same function, with more beside it.
        accompanied = self.write("more.c", DOT + "int other(void) { return 1; }")
        first = self.only(accompanied, *self.as_client("one"), *USUAL)
        self.assertTrue(self.only(honest, *self.as_client("one"), *USUAL)["stored"])
        self.assertTrue(self.only(accompanied, *self.as_client("two"), *USUAL)["stored"])
        second = self.only(honest, *self.as_client("two"), *USUAL)
        self.assertFalse(second["stored"])
        self.assertEqual(second["trials"][0]["variant"]["hints"][0]["hint"], verdicts(first)[0]["annotation"]["hint"])
        owners = {each["key"]: each["owner"] for each in json.loads(self.looptune("db", "list", "--json").stdout)["answers"]}
        self.assertEqual(owners, {first["key"]: "one", second["key"]: "two"})


class Listening(Case):
    def test_tcp_is_off_by_default_and_never_without_tls(self):
        for options, words in ((["--listen", f"{HOST}:0"], "requires --tls"), (["--listen", f"{HOST}:0", "--tls", "none"], "TLS needs none/ca.pem")):
            self.assertIn(words, self.serve(*options).communicate()[1])
        self.serve()
        self.assertEqual(self.daemon()["tcpAddress"], "")

    def test_without_a_sandbox_only_the_users_own_socket_is_served(self):
        certificates.issue(self.folder / "tls", HOST, [])
        self.program("clang-22", self.copy("without_seccomp.c"), "-lseccomp", "-o", "without")
        refused = self.serve("--listen", f"{HOST}:0", "--tls", self.folder / "tls" / HOST, before=[self.folder / "without"])
        self.assertIn("serves TCP only with a sandbox: cannot restrict system calls", refused.communicate()[1])
        self.assertEqual(refused.returncode, 1)
        self.serve(before=[self.folder / "without"])
        self.assertTrue(self.only(self.write("dot.c", DOT))["trials"])
        self.assertRegex(self.looptune("doctor", status=1).stdout, "failed +sandbox +none: cannot restrict")
