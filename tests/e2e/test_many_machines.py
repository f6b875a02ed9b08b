"""Locks from several CPUs, and a home that several hosts share."""

import json
import sqlite3
from contextlib import closing

from locked import WIDE, Locked
from support import DOT, SCALAR, Case

HASWELL, NEHALEM = "Intel (family 6, model 60)", "Intel (family 6, model 26)"
MAIN = """\
#include <stdio.h>
int dot(const signed char *a, const signed char *b, int n);
int main(void) {
  static signed char a[1000];
  for (int i = 0; i < 1000; i++) a[i] = i;
  printf("%d\\n", dot(a, a + 1, 999));
}
"""
# It shows the test's own folder as NFS.
NETWORK = """\
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
int statfs(const char *path, struct statfs *out) {
  int status = ((int (*)(const char *, struct statfs *))dlsym(RTLD_NEXT, "statfs"))(path, out);
  if (!strncmp(path, FOLDER, strlen(FOLDER)))
    out->f_type = NFS_SUPER_MAGIC;
  return status;
}
"""


class Locks(Locked):
    def setUp(self):
        super().setUp()
        self.write("dot.c", DOT)

    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def test_one_binary_runs_each_cpus_own_winner_and_the_first_on_any_other(self):
        self.lock(self.entry("dot.c", "dot", "vectorize_width(16)", measured_on=HASWELL)).rename(self.folder / "one.lock")
        self.lock(self.entry("dot.c", "dot", "vectorize(disable) unroll_count(2)", measured_on=NEHALEM)).rename(self.folder / "other.lock")
        self.looptune("lock", "merge", "one.lock", "other.lock", "-o", "looptune.lock")
        self.assertEqual(sorted(entry.get("only_on", []) for entry in self.entries()), [[], [6, 26]])
        self.write("main.c", MAIN)
        self.assertEqual(self.cc("-O3", "-march=x86-64-v2", "-static", "dot.c", "main.c", "-o", "app"), "")
        self.assertIn("2 of 2 entries apply", self.looptune("check").stdout)
        code = {}
        for cpu in ("Haswell", "Nehalem", "SandyBridge"):
            self.assertEqual(self.program("qemu-x86_64", "-cpu", cpu, "-d", "in_asm", "-D", "log", "./app").stdout, self.program("./app").stdout)
            code[cpu] = "".join(block for block in (self.folder / "log").read_text().split("IN: ") if block.startswith("dot"))
        self.assertEqual(len(set(code.values())), 2)
        self.assertEqual(("pmaddwd" in code["Haswell"], "xmm" in code["Nehalem"], code["SandyBridge"] == code["Haswell"]), (True, False, True))

    def test_it_serves_as_a_git_merge_driver(self):
        git = lambda *arguments: self.program("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments)
        entry = self.entry("dot.c", "dot", WIDE)
        self.write(".gitattributes", "looptune.lock merge=looptune\n")
        git("init", "-q", "-b", "ours")
        git("config", "merge.looptune.driver", "looptune lock merge --base %O -o %A %A %B")
        self.lock({**entry, "target": "kept"}, {**entry, "target": "removed"})
        git("add", ".gitattributes", "looptune.lock")
        git("commit", "-qm", "base")
        git("checkout", "-qb", "theirs")
        self.lock({**entry, "target": "kept"}, {**entry, "target": "theirs"})
        git("commit", "-qam", "theirs")
        git("checkout", "-q", "ours")
        self.lock({**entry, "target": "kept"}, {**entry, "target": "ours"}, {**entry, "target": "removed"})
        git("commit", "-qam", "ours")
        git("merge", "-qm", "both", "theirs")
        self.assertEqual([each["target"] for each in self.entries()], ["kept", "ours", "theirs"])

    def test_a_damaged_lock_is_named_and_nothing_is_written(self):
        before = self.lock(self.entry("dot.c", "dot", WIDE)).read_text()
        self.write("bad.lock", before[:-9])
        self.assertRegex(self.looptune("lock", "merge", "looptune.lock", "bad.lock", "-o", "looptune.lock", status=1).stderr, r"bad.lock:\d+: it is not JSON")
        self.assertEqual((self.folder / "looptune.lock").read_text(), before)

    def test_check_on_another_cpu_says_apart_that_the_lock_fits_and_does_not_apply(self):
        self.lock(self.entry("dot.c", "dot", WIDE, flags=["-O3", "-march=core2"]))
        native = ("--", "-O3", "-march=native")
        self.assertIn("0 of 1 entries apply on this machine; 1 fit the source, and are for another CPU (core2)", self.looptune("check", *native).stdout)
        self.looptune("check", "--here", *native, status=1)
        self.write("dot.c", DOT.replace("+=", "-="))
        self.assertIn("stale: the loop has changed", self.looptune("check", *native, status=1).stdout)


class SharedHome(Case):
    def journal(self):
        with closing(sqlite3.connect(self.home / "looptune.db")) as database:
            return database.execute("PRAGMA journal_mode").fetchone()[0]

    def test_the_store_leaves_wal_mode_for_good_and_the_socket_stays_on_the_host(self):
        file = self.write("dot.c", DOT)
        self.only(file, "--", *SCALAR)
        self.looptune("daemon", "stop")
        self.assertEqual(self.journal(), "wal")
        self.program("clang-22", "-shared", "-fPIC", f'-DFOLDER="{self.folder}"', self.write("network.c", NETWORK), "-o", "network.so")
        self.env["LD_PRELOAD"] = str(self.folder / "network.so")
        self.env["ASAN_OPTIONS"] = self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.assertTrue(self.only(file, "--", *SCALAR)["stored"])
        self.assertEqual([each for each in self.home.iterdir() if each.is_socket() or each.name.endswith(("-wal", "-shm"))], [])
        self.looptune("daemon", "stop")
        del self.env["LD_PRELOAD"]
        self.assertTrue(self.only(file, "--", *SCALAR)["stored"])
        self.assertEqual(self.journal(), "delete")


class Settings(Case):
    def test_mistakes_in_the_settings_are_named_before_slurm_is_asked(self):
        file = self.write("dot.c", DOT)
        for text, message in (("[slurm]\npartition = 'a'\n", "LoopTune.toml:2: [slurm] has `partitions` and `options`, and no `partition`"),
                              ("\ufeff[slurm]\r\npartitions = 3\r\n", "LoopTune.toml:2: `partitions` must be a list of strings"),
                              ("[slurm\n", "LoopTune.toml:1: ")):
            self.write("LoopTune.toml", text)
            self.assertIn(message, self.looptune("tune", file, status=1).stderr)
        self.looptune("tune", file, "--no-slurm")
