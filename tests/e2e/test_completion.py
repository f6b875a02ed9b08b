"""Presses Tab in real shells, with the completions that the package installs."""

import os
import pty
import re
import select
import shutil
import subprocess

from support import REAL_BIN, Case

MADE = REAL_BIN.parent / "manual"
# `looptune` only prints the words that the shell has completed.
STAND_IN = "looptune() { printf '<%s>' \"$@\" END; }; PS1='ready''> '"


class Shell:
    def setUp(self):
        super().setUp()
        self.write("blur.c", "")
        self.write("blocks/my file.c", "")
        self.terminal, theirs = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        shell = self.enterContext(subprocess.Popen(self.command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=self.folder, start_new_session=True,
                                                   env={"PATH": self.env["PATH"], "HOME": str(self.folder), "TERM": "dumb"}))
        os.close(theirs)
        self.addCleanup(shell.kill)
        self.type(f"{self.load_completion()}; {STAND_IN}\n", until="ready> ")

    def type(self, keys, until):
        os.write(self.terminal, keys.encode())
        seen = ""
        while not re.search(until, seen, re.S):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], f"the shell stopped at {seen!r}")
            seen += os.read(self.terminal, 4096).decode()
        return seen

    def completed(self, keys):
        return re.findall("<(.*?)>", self.type(f"looptune {keys}\n", until="<END>.*ready> "))[:-1]

    def test_commands_options_values_and_paths(self):
        for keys, words in {
            "tu\tblu\t--write\t": ["tune", "blur.c", "--write-lock"],
            "db ex\t--win\t": ["db", "export", "--winners"],
            "--server x dae\tstat\t": ["--server", "x", "daemon", "status"],
            "tune --emit f\t": ["tune", "--emit", "fortran"],
            "tune --emit=j\t": ["tune", "--emit=julia"],
            "tune --allow reassoc,iv\t": ["tune", "--allow", "reassoc,ivdep"],
            "check -p bl\t": ["check", "-p", "blocks" + self.after_folder],
            "tune --link blocks/m\t": ["tune", "--link", "blocks/my file.c"],
            "record -- ./blu\t": ["record", "--", "./blur.c"],
            "cc --sta\tblo\t": ["cc", "--state=blocks" + self.after_folder],
        }.items():
            self.assertEqual(self.completed(keys), words)

    def test_nothing_is_offered_where_it_means_nothing(self):
        for line in ("jud", "check --write", "cancel blu", "tune --budget blu", "tune -- --write"):
            self.assertEqual(self.completed(line + "\t"), line.split())

    def test_each_option_of_the_help_is_completed(self):
        options = re.findall(r"(?m)^  (--[a-z-]+)", self.looptune("tune", "--help").stdout)
        self.assertGreater(len(options), 30)
        for option in options:
            if sum(each.startswith(option[:-1]) for each in options) == 1:
                self.assertEqual(self.completed(f"tune {option[:-1]}\t")[1].rstrip("="), option)


class Bash(Shell, Case):
    command = ["bash", "--norc", "-i"]
    after_folder = "/"

    def load_completion(self):
        return f". /usr/share/bash-completion/bash_completion; . '{MADE}/looptune.bash'"


class Zsh(Shell, Case):
    command = ["zsh", "-f", "-i"]
    after_folder = ""

    def load_completion(self):
        shutil.copy(MADE / "looptune.zsh", self.write("functions/_looptune", ""))
        return "fpath+=($PWD/functions); autoload compinit; compinit -u -D"
