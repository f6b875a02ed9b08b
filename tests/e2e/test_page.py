"""Opens the HTML page in a real browser."""

import html
import json
import re

from support import DOT, SCALAR, Case, require

CHROMIUM = require("chromium")
ATTACK = '</pre></h3><script>document.title = "run"</script><img src=x onerror="document.title = 1"> &amp;'
MAIN = """
signed char a[4096], b[4096];
unsigned hash(unsigned h, int n) {
  for (int i = 0; i < n; i++)
    h = h * h + a[i];
  return h;
}
int main(int count, char **words) {
  unsigned sum = 0;
  for (int round = 0; round < 20000; round++) a[round & 63] = round, sum += dot(a, b, 4095 + count) + hash(sum, 1023 + count);
  return sum == 1;
}
"""
# The page has no script of its own, so a frame around it does the looking.
FRAME = """<!DOCTYPE html><iframe width="%d" height="800" srcdoc="%s"></iframe><pre id="seen"></pre><script>
onload = () => {
  const page = frames[0].document, closed = page.body.innerText;
  page.querySelectorAll("details").forEach(each => each.open = true);
  const widths = selector => [...page.querySelectorAll(selector)].map(each => each.getBoundingClientRect().width);
  seen.textContent = JSON.stringify({
    closed, opened: page.body.innerText, title: page.title, foreign: page.querySelectorAll("script, img, link").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth, wins: widths(".bar:not(.gauge) .won"),
    marked: [...page.querySelectorAll("pre .loop, pre .culprit")].map(each => parseInt(each.innerText)),
    brokenLinks: [...page.links].filter(each => !page.querySelector(each.getAttribute("href"))).length});
};
</script>"""


class Page(Case):
    def look(self, width):
        frame = self.write("frame.html", FRAME % (width, html.escape((self.folder / "page.html").read_text())))
        dom = self.program(CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={self.folder / 'browser'}",
                           "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", frame.as_uri()).stdout
        return json.loads(html.unescape(re.search(r'(?s)<pre id="seen">(.*?)</pre>', dom)[1]))

    def check(self, *options):
        name = "<img src=x>" + "long" * 20 + ".c"
        self.write(name, "__attribute__((noinline)) " + DOT.replace("  for", f"  // {ATTACK}\n  for") + MAIN.replace("unsigned hash", "__attribute__((noinline)) unsigned hash"))
        self.looptune("tune", name, *options, "--no-guards", "--report", "page.html", "--", *SCALAR)
        for width in (360, 1280):
            with self.subTest(width):
                seen = self.look(width)
                self.assertEqual([seen[each] for each in ("title", "foreign", "overflow", "brokenLinks")], ["looptune report", 0, 0, 0])
                for words in (ATTACK, name, "bit-identical", "at a time", "needs h from the one before", "Against this machine's limits"):
                    self.assertIn(words, seen["closed"])
                self.assertLessEqual({4, 11, 12}, set(seen["marked"]))
                self.assertGreater(seen["wins"][0], 1.5 * seen["wins"][1], "the bar before, and the bar after")
                self.assertNotIn("imul", seen["closed"])
                self.assertIn("imul", seen["opened"])

    def test_of_a_file(self):
        self.check("--arg", "n=768")

    def test_of_a_program(self):
        self.check("--run", "--budget", "20s")
