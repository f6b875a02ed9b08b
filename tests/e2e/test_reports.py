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
        self.attributes.update(name for name, value in attrs if not (name == "href" and value.startswith("#")))

    def handle_data(self, data):
        self.text += data


def results_of(run):
    places = [each["locations"][0]["physicalLocation"] for each in run["results"]]
    return [(each["ruleId"], each["level"], place["artifactLocation"]["uri"], place.get("region", {}).get("startLine"))
            for each, place in zip(run["results"], places)]


class Reports(Case):
    def test_text_in_each_spelling(self):
        file = self.write("dot.c", DOT)
        self.assertRegex(self.looptune("tune", file, *USUAL).stdout,
                         r"\Adot is faster.*: [\d.]+x \([\d.]+ to [\d.]+\)\nresults: bit-identical\nnext: looptune tune .*\n\n.*\n"
                         r" 100% +[\d.]+x  dot.c:3:3 in dot\n +\d+ values of `i` at a time(.*\n){4,9}\Z")
        text = self.looptune("tune", file, "--verbose", *USUAL).stdout
        self.assertRegex(text, r"(?s)-fno-vectorize.*\(flags: command line\).*loop at dot.c:3:3, 768 iterations; by default not vectorised"
                               r".*faster: [\d.]+x \([\d.]+ to [\d.]+\), bit-identical\n +holds .* iterations.*#pragma clang loop vectorize_width")
        self.assertLess(len(text.splitlines()), 40)
        self.assertIn('!{!"llvm.loop.vectorize.width", i32 ', self.looptune("tune", file, "--emit", "llvm", "--no-guards", *USUAL).stdout)
        self.assertRegex(self.looptune("tune", file, "--emit", "julia", "--no-guards", *USUAL).stdout, r'Expr\(:loopinfo, .*\(Symbol\("llvm.loop.vectorize.width"\), ')

    def test_a_call_on_cold_memory_gets_a_figure_where_it_gains_much_less(self):
        file = self.write("dot.c", DOT)
        (verdict,) = verdicts(self.only(file, *USUAL))
        warm, cold = (verdict["measurement"][each]["estimate"] for each in ("speedup", "onColdMemory"))
        self.assertAlmostEqual(cold, 2 / (1 + 1 / warm), places=2)
        self.assertIn(f"{cold:.2f}x for a call on cold memory", self.looptune("tune", file, *USUAL).stdout)

    def test_the_users_own_hints_are_raced(self):
        raw = '!{!"llvm.loop.unroll.runtime.disable"}'
        text = self.looptune("tune", self.write("dot.c", DOT), "--try", "unroll_count(7)", "--try", raw, "--verbose", *USUAL).stdout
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

    def test_lines_for_an_editor_and_sarif_say_the_same(self):
        self.write("my 100%/a.c", DOT + "unsigned hash(const unsigned *a, int n) {\n  unsigned h = 1;\n  for (int i = 0; i < n; i++)\n    h = h * h + a[i];\n  return h;\n}\n")
        tune = lambda form: self.looptune("tune", "my 100%/a.c", "--format", form, "--no-guards", *USUAL).stdout
        lines = tune("lines")
        self.assertRegex(lines, r"\A(?:(?:looptune|my 100%/a.c:\d+:\d+): (?:note|warning): .*\n)+\Z")
        self.assertRegex(lines, r"a.c:3:3: note: dot.* [\d.]+x faster: .* at a time.* \[faster\]\n.*a.c:10:\d+: warning: hash.* needs `h` .* \[chain\]\n.*a.c:10:\d+: note: ")
        sarif = json.loads(tune("sarif"))
        (run,) = sarif["runs"]
        self.assertEqual((sarif["version"], [each["id"] for each in run["tool"]["driver"]["rules"]]), ("2.1.0", ["chain", "faster"]))
        self.assertEqual(results_of(run), [("faster", "note", "my%20100%25/a.c", 3), ("chain", "warning", "my%20100%25/a.c", 10)])
        self.assertEqual(run["originalUriBaseIds"]["SRCROOT"]["uri"], self.folder.as_uri() + "/")
        self.assertIn("excludes", self.looptune("tune", "a.c", "--json", "--format", "sarif", status=2).stderr)

    def test_check_has_those_formats_and_the_same_status(self):
        check = lambda form, status: self.looptune("check", "--format", form, "--", *SCALAR, status=status).stdout
        self.looptune("tune", self.write("src/a:b.c", DOT), "--write-lock", *USUAL)
        self.assertEqual(json.loads(check("sarif", 0))["runs"][0]["results"], [])
        self.write("src/a:b.c", DOT.replace("+=", "-="))
        self.assertRegex(check("lines", 1), r"\Asrc/a:b.c:3:3: error: stale: the loop has changed.* \[stale\]\n")
        self.assertEqual(results_of(json.loads(check("sarif", 1))["runs"][0]),
                         [("stale", "error", "src/a%3Ab.c", 3), ("no-entry-applies", "error", "looptune.lock", None)])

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
