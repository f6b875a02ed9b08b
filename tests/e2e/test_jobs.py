import json
import signal

from support import DOT, FOREVER, SCALAR, SLOW, Case, descendants, is_running, verdicts, wait_until

USUAL = ("--arg", "n=768", "--", *SCALAR)


class Jobs(Case):
    def detach(self, *arguments):
        return self.looptune("tune", "--detach", *arguments).stdout.strip()

    def states(self):
        return {job["id"]: job["state"] for job in json.loads(self.looptune("jobs", "--json").stdout)["jobs"]}

    def test_a_detached_job_is_listed_waited_for_and_stored(self):
        self.env["LOOPTUNE_IDLE_SECONDS"] = "0.5"
        job = self.detach(self.write("dot.c", DOT), *USUAL)
        wait_until(lambda: self.states() == {job: "DONE"}, "the job is done")
        self.assertRegex(self.looptune("jobs").stdout, f"{job} +done .* dot")
        self.assertIn("#pragma clang loop", self.looptune("wait", job, "--verbose").stdout)
        self.assertTrue(self.only("dot.c", *USUAL)["stored"])
        self.assertIn("there is no job 'nine'", self.looptune("wait", "nine", status=1).stderr)
        self.assertIn("only under --slurm", self.looptune("tune", "dot.c", "--detach", "--apply", status=2).stderr)

    def test_a_detached_job_outlives_a_client_that_waits_and_ends_on_cancel(self):
        slow = self.detach(self.write("slow.c", SLOW), *FOREVER)
        self.assertEqual(self.detach("slow.c", *FOREVER), slow)
        dot = self.detach(self.write("dot.c", DOT), *USUAL)
        with self.start("wait", slow) as waiting:
            self.assertEqual(self.states(), {slow: "RUNNING", dot: "QUEUED"})
            waiting.kill()
        self.assertEqual(self.states(), {slow: "RUNNING", dot: "QUEUED"})
        self.assertIn("is cancelled", self.looptune("cancel", slow).stdout)
        self.assertIn("was cancelled", self.looptune("wait", slow, status=3).stderr)
        self.assertEqual(verdicts(json.loads(self.looptune("wait", dot, "--json").stdout)["functions"][0])[0]["kind"], "FASTER")

    def test_a_full_queue_refuses_a_search_and_still_serves_the_store(self):
        self.serve("--queue", "1")
        self.only(self.write("dot.c", DOT), *USUAL)
        self.start_endless_job()
        self.assertRegex(self.looptune("tune", "dot.c", status=3).stderr, r"the queue is full, with 1 jobs; try again in \d+ s")
        self.assertTrue(self.only(self.write("moved.c", "\n" + DOT), *USUAL)["stored"])

    def test_a_job_that_waits_has_no_worker(self):
        _, pid, workers = self.start_endless_job()
        self.detach(self.write("dot.c", DOT))
        self.assertEqual(descendants(pid), workers)

    def test_sigterm_lets_the_queue_run_out_and_takes_no_more(self):
        daemon = self.serve()
        slow = self.detach(self.write("slow.c", SLOW), *FOREVER)
        with self.start("tune", self.write("dot.c", DOT), *USUAL) as client:
            wait_until(lambda: self.daemon()["queued"] == 1, "the job is queued")
            daemon.terminate()
            wait_until(lambda: self.daemon()["draining"], "the daemon drains")
            self.assertIn("is stopping", self.looptune("tune", "dot.c", status=3).stderr)
            self.looptune("cancel", slow)
            self.assertIn("faster", client.communicate()[0])
        self.assertEqual(daemon.wait(60), 0)
        self.assertEqual([event["state"] for event in self.events("job ended")], ["CANCELLED", "DONE"])

    def test_draining_ends_at_its_time_limit_or_at_a_second_signal(self):
        for options, signals in ((("--drain", "0.2"), [signal.SIGTERM]), ((), [signal.SIGTERM, signal.SIGINT])):
            daemon = self.serve(*options)
            client, _, workers = self.start_endless_job()
            drains = len(self.events("draining"))
            for each in signals:
                daemon.send_signal(each)
                wait_until(lambda: len(self.events("draining")) > drains, "the daemon drains")
            self.assertEqual((daemon.wait(30), client.wait(30)), (0, 3))
            wait_until(lambda: not any(map(is_running, workers)), "the workers end")

    def test_a_name_cannot_break_the_log(self):
        name = 'a"}\n{"event":"forged'
        ir = 'define void @"%s"(ptr %%p) {\n  br label %%l\nl:\n  store volatile i8 0, ptr null\n  br label %%l\n}' % "".join(f"\\{byte:02X}" for byte in name.encode())
        self.looptune("tune", self.write("odd.ll", ir), status=1)
        self.assertEqual(self.events("function failed")[0]["function"], name)
        self.assertEqual(self.events("forged"), [])
