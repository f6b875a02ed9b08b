import json
from html.parser import HTMLParser

from support import DOT, SCALAR, Case, verdicts

USUAL = ("--arg", "n=768", "--", *SCALAR)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


class Reports(Case):
    def test_text_in_each_spelling(self):
        file = self.write("dot.c", DOT)
        text = self.looptune("tune", file, *USUAL).stdout
        self.assertRegex(text, r"(?s)-fno-vectorize.*\(flags: command line\).*loop at dot.c:3:3, 768 iterations; by default not vectorised"
                               r".*faster: [\d.]+x \([\d.]+ to [\d.]+\), bit-identical\n +holds .* iterations.*#pragma clang loop vectorize_width")
        self.assertLess(len(text.splitlines()), 24)
        self.assertIn('!{!"llvm.loop.vectorize.width", i32 ', self.looptune("tune", file, "--emit", "llvm", *USUAL).stdout)
        self.assertRegex(self.looptune("tune", file, "--emit", "julia", *USUAL).stdout, r'Expr\(:loopinfo, .*\(Symbol\("llvm.loop.vectorize.width"\), ')

    def test_a_call_on_cold_memory_gets_a_figure_where_it_gains_much_less(self):
        file = self.write("dot.c", DOT)
        (verdict,) = verdicts(self.only(file, *USUAL))
        warm, cold = (verdict["measurement"][each]["estimate"] for each in ("speedup", "onColdMemory"))
        self.assertAlmostEqual(cold, 2 / (1 + 1 / warm), places=2)
        self.assertIn(f"{cold:.2f}x for a call on cold memory", self.looptune("tune", file, *USUAL).stdout)

    def test_the_users_own_hints_are_raced(self):
        raw = '!{!"llvm.loop.unroll.runtime.disable"}'
        text = self.looptune("tune", self.write("dot.c", DOT), "--try", "unroll_count(7)", "--try", raw, *USUAL).stdout
        self.assertRegex(text, r"unroll_count\(7\) .*x  yours")
        self.assertRegex(text, r"llvm.loop.unroll.runtime.disable.*x  yours")

    def test_several_workloads(self):
        function = self.only(self.write("dot.c", DOT), "--arg", "n=256,4096", "--", *SCALAR)
        self.assertEqual([each["tripCounts"] for each in function["workloads"]], [[256], [4096]])
        self.assertEqual(len(verdicts(function)[0]["measurement"]["byWorkload"]), 2)

    def test_the_page_is_whole_and_its_text_stays_text(self):
        attack = '</pre><script>alert("x")</script> &amp;'
        file = self.write("<img src=x>.c", DOT.replace("  for", f"  // {attack}\n  for"))
        self.only(file, *USUAL)
        self.looptune("tune", file, "--report", "report.html", *USUAL)
        page = Page((self.folder / "report.html").read_text())
        self.assertFalse(page.tags & {"script", "img", "link"} or page.attributes & {"src", "href"})
        for words in (attack, "<img src=x>.c:4:3", "#pragma clang loop", "width and interleave", "95% intervals", "against size"):
            self.assertIn(words, page.text)
        self.assertRegex(page.text, r"(?s)imull.*(pmadd|vpdpwssd)", "the scalar loop, then the vector one, which has vpdpwssd under VNNI")

    def test_the_deciding_samples_in_google_benchmarks_form(self):
        function = self.only(self.write("dot.c", DOT), "--benchmark-out", "samples.json", *USUAL)
        runs = json.loads((self.folder / "samples.json").read_text())["benchmarks"]
        times = {role: [run["real_time"] for run in runs if run["name"] == f"dot/{role}/workload:0/repeated"] for role in ("default", "control", "winner")}
        self.assertEqual(len({len(each) for each in times.values()}), 1)
        ratios = sorted(default / winner for default, winner in zip(times["default"], times["winner"]))
        middle = (ratios[(len(ratios) - 1) // 2] * ratios[len(ratios) // 2]) ** 0.5
        self.assertAlmostEqual(middle, verdicts(function)[0]["measurement"]["speedup"]["estimate"])

    def test_the_time_report_leaves_json_alone_on_standard_output(self):
        done = self.looptune("tune", self.write("dot.c", DOT), "--json", "--time-report", *USUAL)
        self.assertTrue(json.loads(done.stdout)["phases"])
        for phase in ("compile the source", "compile variants", "time the finalists", "check results", "in all"):
            self.assertIn(phase, done.stderr)

    def test_a_report_that_cannot_be_written_does_not_cost_the_answer(self):
        done = self.looptune("tune", self.write("dot.c", DOT), "--report", "absent/report.html", *USUAL, status=1)
        self.assertIn("cannot write absent/report.html", done.stderr)
        self.assertIn("faster", done.stdout)
