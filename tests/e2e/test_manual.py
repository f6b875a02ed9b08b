"""The manual says what the product does."""

import re
import unittest

from support import INPUTS, REAL_BIN, Case

ROOT = INPUTS.parent.parent
REFERENCES = [ROOT / "docs/hints.md", ROOT / "docs/refusals.md"]
USER_PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
PAGES = [*USER_PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("docs/internals/*.md")]


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```|^    .*?$", "", page.read_text())


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page))}


class Pages(unittest.TestCase):
    def test_the_references_are_current(self):
        for page in REFERENCES:
            self.assertEqual(page.read_text(), (REAL_BIN.parent / "manual" / page.name).read_text(), "run ./dev manual")

    def test_each_refusal_has_one_row(self):
        defined = sum(len(re.findall(r"\bCause \w+\s*[{=]", file.read_text())) for file in (ROOT / "passes").rglob("*") if file.suffix in (".h", ".cpp"))
        page = REFERENCES[1].read_text()
        codes = re.findall(r"(?m)^\| `([a-z-]+)` \| \S", page)
        self.assertEqual((len(codes), len(set(codes))), (defined, defined))
        self.assertIn("| `reorders` | it would reorder floating point | tune with --allow reassoc |", page)

    def test_the_users_pages_are_short(self):
        self.assertLessEqual(sum(len(page.read_text().split()) for page in USER_PAGES if page not in REFERENCES), 12_000)

    def test_each_link_leads_somewhere_and_each_page_is_linked(self):
        reached, broken = {ROOT / "README.md"}, []
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
                target = (page.parent / path).resolve() if path else page
                reached.add(target)
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])
        self.assertEqual(set(PAGES) - reached, set())

    def test_each_page_that_the_code_names_is_there(self):
        files = [ROOT / "dev", *(file for top in ("client", "daemon", "db", "packaging", "passes", "proto", "support") for file in (ROOT / top).rglob("*") if file.is_file())]
        named = {path for file in files for path in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(errors="replace"))}
        self.assertIn("docs/internals/architecture.md", named)
        self.assertEqual([path for path in named if not (ROOT / path).exists()], [])


class Product(Case):
    def test_each_command_and_option_that_a_page_shows_is_in_the_help(self):
        shown = {}
        for page in PAGES:
            for command, rest in re.findall(r"(?m)(?:`|^    |^\$ )looptune ((?:db |daemon |lock )?[a-z]+)\b([^`#\n]*)", page.read_text()):
                own = re.split(r" [^-]" if command in ("cc", "cargo") else " -- ", rest)[0]
                shown.setdefault(command, set()).update(re.findall(r" (--[a-z-]+)", own))
        self.assertIn("--write-lock", shown["tune"])
        for command in shown:
            text = self.looptune(*command.split(), "--help").stdout
            self.assertIn(f"usage: looptune {command}", text)
            self.assertEqual(shown[command] - {"--help", *re.findall(r"--[a-z-]+", text)}, set(), command)

    def test_the_launcher_takes_the_options_that_its_help_lists(self):
        options = re.findall(r"(?m)^  (--[a-z]+=)", self.looptune("cc", "--help").stdout)
        self.assertIn("--lock=", options)
        self.looptune("cc", *(option + "word" for option in options), "clang-22", "--version")

    def test_the_man_page_has_each_command_with_its_options(self):
        page = self.program("env", "MANWIDTH=200", "LC_ALL=C", "man", "--warnings", "--local-file", REAL_BIN.parent / "manual/looptune.1")
        self.assertEqual(page.stderr, "")
        commands = re.findall(r"(?m)^  ([a-z]+)  ", self.looptune("--help").stdout)
        self.assertIn("verify", commands)
        for command in commands:
            self.assertIn(f"\n   looptune {command}", page.stdout)
            for option in re.findall(r"(?m)^  (--[a-z-]+)", self.looptune(command, "--help").stdout):
                self.assertRegex(page.stdout, rf"(?m)^ +{option}\b")

    def test_the_daemons_man_page_has_its_options(self):
        page = self.program("env", "LC_ALL=C", "man", "--warnings", "--local-file", ROOT / "packaging/looptuned.8")
        self.assertEqual(page.stderr, "")
        options = set(re.findall(r"(?m)^  (--[a-z-]+)", self.program("looptuned", "--help").stdout))
        self.assertEqual(set(re.findall(r"--[a-z]+", page.stdout)), options - {"--version"})
