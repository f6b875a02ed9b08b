"""`looptune cc`, the compiler plugin, `check` and `apply`, on locks that the tests write themselves."""

import json
import os
import pty
import re
import subprocess

from locked import FLAGS, PLUGIN, REMARK, WIDE, Locked
from support import BIN, DOT

NEST = """\
void matvec(const float *restrict m, const float *restrict x, float *restrict y, int rows, int n) {
  for (int r = 0; r < rows; r++) {
    float acc = 0;
    for (int i = 0; i < n; i++)
      acc += m[r * n + i] * x[i];
    y[r] = acc;
  }
}
"""


class Plugin(Locked):
    def test_an_entry_gives_the_code_of_its_pragma_in_any_checkout_and_after_edits_elsewhere(self):
        self.write("dot.c", DOT.replace("  for", f"#pragma clang loop {WIDE}\n  for"))
        with_pragma = self.code("dot.c", launcher=False)
        self.write("dot.c", DOT)
        plain = self.code("dot.c", launcher=False)
        self.lock()
        self.assertEqual(self.code("dot.c"), plain)
        self.assertEqual(self.code("dot.c", f"-fpass-plugin={PLUGIN}", launcher=False), plain)
        self.lock(self.entry("dot.c", "dot", WIDE))
        self.assertEqual(self.code("dot.c"), with_pragma)
        self.assertEqual(self.code("dot.c", f"-fpass-plugin={PLUGIN}", launcher=False), with_pragma)
        self.assertNotEqual(plain, with_pragma)

        self.write("moved/dot.c", "int other(int x) { return x; }\n\n" + DOT.replace("return sum", "return sum + 1"))
        for flags in ([], ["-g"], ["-flto"], ["-flto=thin"]):
            with self.subTest(flags):
                self.assertIn(REMARK, self.cc(*FLAGS, *flags, "-Rpass=loop-", "-shared", "-fuse-ld=lld", "moved/dot.c"))

    def test_the_passes_have_names(self):
        self.write("dot.c", DOT)
        self.lock(self.entry("dot.c", "dot", WIDE))
        passes = "-passes=looptune-lock<O3>,looptune-recheck,default<O3>"
        self.assertIn(REMARK, self.program("opt-22", f"-load-pass-plugin={PLUGIN}", passes, "-pass-remarks=loop-", "-disable-output", "ids.bc").stderr)

    def test_another_loop_target_or_llvm_gives_one_note_and_the_plain_code(self):
        self.write("dot.c", DOT)
        for change, reason in (({"code": "0"}, "the loop has changed"), ({"target": "x86_64 i386"}, "tuned for 'x86_64 i386'"),
                               ({"llvm": "21.1.0"}, "tuned with LLVM 21.1.0")):
            with self.subTest(reason):
                self.lock(self.entry("dot.c", "dot", WIDE, **change))
                (note,) = self.cc(*FLAGS, "-Werror", "-c", "dot.c").splitlines()
                self.assertRegex(note, f"^looptune: note: .*{reason}")
                self.assertEqual(self.code("dot.c"), self.code("dot.c", launcher=False))
        self.assertEqual(self.cc("-O0", "-c", "dot.c", compiler=("clang-22", f"-fpass-plugin={PLUGIN}")).count("not applied"), 0)

    def test_each_target_gets_its_own_entry_in_silence(self):
        self.write("dot.c", DOT)
        other = ["-O3", "-march=haswell"]
        self.lock(self.entry("dot.c", "dot", WIDE), self.entry("dot.c", "dot", "vectorize_width(16) interleave_count(1)", flags=other))
        self.assertEqual(self.cc(*FLAGS, "-c", "dot.c") + self.cc(*other, "-c", "dot.c"), "")
        self.assertIn(REMARK, self.cc(*FLAGS, "-Rpass=loop-", "-c", "dot.c"))
        self.assertIn("width: 16, interleaved count: 1", self.cc(*other, "-Rpass=loop-", "-c", "dot.c"))

    def test_instantiations_macros_system_headers_and_statics_have_their_own_hints(self):
        self.write("system/sum.h", "template <class T> int sum(T *a, int n) { int s = 0; while (n--) s += *a++; return s; }\n")
        source = """#include <sum.h>
#define TWICE(a) for (int i = 0; i < n; i++) a[i] += 1; for (int i = 0; i < n; i++) a[i] ^= 5;
static __attribute__((noinline)) void twice(int *a, int n) { TWICE(a) }
int use(short *s, int *a, int n) { twice(a, n); return sum(s, n) + sum(a, n); }
"""
        self.write("a.cpp", source)
        self.write("b.cpp", source)
        flags = [*FLAGS, "-isystem", "system"]
        self.lock(*(self.entry("a.cpp", name, f"vectorize_width({width}) interleave_count(1)", index, flags)
                    for name, index, width in (("sumIs", 0, 64), ("sumIi", 0, 16), ("twice", 1, 32))))
        widths = lambda file: sorted(map(int, re.findall(r"width: (\d+), interleaved count: 1", self.cc(*flags, "-Rpass=loop-", "-Wsystem-headers", "-c", file))))
        self.assertEqual(widths("a.cpp"), [16, 32, 64])
        self.assertEqual(widths("b.cpp"), [16, 64])

    def test_unroll_and_jam_needs_no_flag_gives_no_warning_and_wakes_no_pragma(self):
        inert = NEST.replace("matvec", "inert").replace("  for (int r", "#pragma unroll_and_jam(2)\n  for (int r")
        self.write("nest.c", NEST)
        self.write("both.c", NEST + inert)
        self.lock(self.entry("nest.c", "matvec", "unroll_and_jam(4)"))
        link = ["-shared", "-fPIC", "-Wl,--fatal-warnings", "nest.c"]
        for flags in ([], ["-flto", "-fuse-ld=lld"], ["-flto=thin", "-fuse-ld=lld"]):
            with self.subTest(flags):
                self.assertEqual(self.cc(*FLAGS, *flags, "-Werror", *link), "")
                self.assertIn("unroll and jammed loop by a factor of 4", self.cc(*FLAGS, *flags, "-Rpass=loop-", *link))
        self.assertRegex(self.cc(*FLAGS, "-flto=thin", *link), r"\Alooptune: note: under ThinLTO.*lld.*\n\Z")
        said = self.cc(*FLAGS, "-Rpass=loop-unroll-and-jam", "-c", "both.c")
        self.assertEqual((said.count("jammed loop by"), len(re.findall(r"warning: loop not unroll-and-jammed", said))), (1, 1), said)

    def test_a_hint_that_would_assume_more_than_its_class_is_taken_back(self):
        self.write("unsafe.c", """
float total(const float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
static inline void shift(int *to, const int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
void feeds_back(int *a, int n) { shift(a + 1, a, n); }
""")
        safe = "vectorize(assume_safety) vectorize_width(4)"
        for entry, reason in ((self.entry("unsafe.c", "total", WIDE), "reorder floating point"),
                              (self.entry("unsafe.c", "shift", safe), "its class is not ivdep"),
                              (self.entry("unsafe.c", "shift", safe, **{"class": "ivdep"}), "")):
            with self.subTest(reason):
                self.lock(entry)
                said = self.cc(*FLAGS, "-Rpass=loop-vectorize", "-c", "unsafe.c")
                self.assertNotIn("vectorized loop", said)
                self.assertIn(reason, said)
        self.lock(self.entry("unsafe.c", "total", WIDE, **{"class": "reassoc"}))
        self.assertIn(REMARK, self.cc(*FLAGS, "-Rpass=loop-vectorize", "-c", "unsafe.c"))

    def test_an_exact_hint_stays_off_a_loop_that_unrolling_could_reorder(self):
        self.write("short.c", "float total(const float *a) { float s = 0; for (int i = 0; i < 12; i++) s += a[i]; return s; }\n")
        self.lock(self.entry("short.c", "total", "unroll(disable)", flags=[*FLAGS, "-ffast-math"]))
        self.assertEqual(self.code("short.c", "-ffast-math"), self.code("short.c", "-ffast-math", launcher=False))
        self.assertIn("could change floating-point results", self.looptune("check", status=1).stdout)

    def test_another_programs_function_of_the_same_name_gets_no_note(self):
        self.write("dot.c", DOT)
        self.write("other.c", "int dot(void) { return 0; }\n")
        self.lock(self.entry("dot.c", "dot", WIDE))
        self.assertEqual(self.cc(*FLAGS, "-c", "other.c"), "")

    def test_a_forced_hint_that_fails_breaks_no_build(self):
        self.write("chain.c", "int chain(int *a, int x, int n) { for (int i = 0; i < n; i++) x = a[x]; return x; }\n")
        self.lock(self.entry("chain.c", "chain", WIDE))
        self.assertEqual(self.cc(*FLAGS, "-Werror", "-c", "chain.c"), "")

    def test_a_damaged_lock_fails_the_build_with_its_line(self):
        self.write("dot.c", DOT)
        self.write("looptune.lock", '{\n  "looptune_lock": 1,\n=======\n}\n')
        self.assertIn("looptune.lock:3: a merge conflict", self.cc(*FLAGS, "-c", "dot.c", status=1))
        alone = subprocess.run(["clang-22", *FLAGS, f"-fpass-plugin={PLUGIN}", "-c", "dot.c"], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(alone.returncode, 1)
        self.assertIn("looptune.lock:3: a merge conflict", alone.stderr)
        self.assertIn("looptune.lock:3: a merge conflict", self.looptune("check", status=1).stderr)


class Launcher(Locked):
    def setUp(self):
        super().setUp()
        self.write("dot.c", DOT)
        self.lock(self.entry("dot.c", "dot", WIDE))

    def on_a_terminal(self, *command):
        reader, writer = pty.openpty()
        with open(reader, "rb", buffering=0) as screen:
            status = subprocess.run(command, cwd=self.folder, env={**self.env, "TERM": "xterm-256color"}, stderr=writer).returncode
            os.close(writer)
            return status, screen.read(1 << 16)

    def test_status_diagnostics_and_colours_are_the_compilers(self):
        self.write("bad.c", "int f(void) { int unused; return x; }\n")
        command = ["clang-22", *FLAGS, "-Wall", "-c", "bad.c"]
        status, screen = self.on_a_terminal(*command)
        self.assertIn(b"\x1b[", screen)
        self.assertEqual(self.on_a_terminal(BIN / "looptune", "cc", *command), (status, screen))
        self.assertIn("cannot run no-such-cc", self.cc("-c", "dot.c", compiler=("no-such-cc",), status=1))
        self.assertIn("no compiler is named", self.cc(compiler=(), status=2))

    def test_response_files_precompiled_headers_and_depfiles(self):
        self.write("all.h", "#include <stdio.h>\n")
        self.assertEqual(self.cc(*FLAGS, "-Werror", "-x", "c-header", "all.h", "-o", "all.pch"), "")
        self.write("flags.rsp", " ".join([*FLAGS, "-include-pch all.pch -MMD -MP -Rpass=loop- -c dot.c -o 'my dot.o'"]))
        self.assertIn(REMARK, self.cc("@flags.rsp"))
        hinted = (self.folder / "my dot.d").read_text()
        self.program("clang-22", "@flags.rsp")
        words = lambda text: set(text.replace("\\\n", " ").split())
        self.assertEqual(words(hinted), words((self.folder / "my dot.d").read_text()) | {f"looptune.lock{end}" for end in ("", ":")})

    def test_another_compiler_builds_unhinted_with_one_note_for_the_whole_build(self):
        old = self.write("old-clang", '#!/bin/sh\n[ "$1" = --version ] && echo "clang version 14.0.6" || exec gcc "$@"\n')
        old.chmod(0o755)
        self.write("main.c", "int main(void) { return 0; }\n")
        self.write("Makefile", "main: main.o dot.o\n")
        for compiler in ("gcc", old):
            (note,) = self.program("make", "-B", "-j2", f"CC={BIN / 'looptune'} cc {compiler}").stderr.splitlines()
            self.assertRegex(note, "^looptune: note: .* is not clang or flang 22")

    def test_ccache_sees_a_changed_hint_and_not_a_changed_figure(self):
        self.env["CCACHE_DIR"] = str(self.folder / "cache")
        for wrapper in (["looptune", "cc", "ccache"], ["ccache", "looptune", "cc"]):
            with self.subTest(wrapper):
                build = lambda: self.program(*wrapper, "clang-22", *FLAGS, "-c", "dot.c") and (self.folder / "dot.o").read_bytes()
                self.lock(self.entry("dot.c", "dot", WIDE))
                wide = build()
                self.lock(self.entry("dot.c", "dot", WIDE, speedup=3))
                self.assertEqual(build(), wide)
                self.assertRegex(self.program("ccache", "--print-stats").stdout, r"direct_cache_hit\t1\n")
                self.lock(self.entry("dot.c", "dot", "vectorize(disable)"))
                self.assertNotEqual(build(), wide)


class LockCommands(Locked):
    def test_check_fails_on_what_is_stale_and_only_on_that(self):
        file = self.write("dot.c", DOT)
        entry = self.entry("dot.c", "dot", WIDE)
        self.assertIn("there is no looptune.lock", self.looptune("check", status=1).stderr)
        self.lock(entry, {**entry, "target": "x86_64 other"})
        self.assertIn("1 of 2 entries apply", self.looptune("check", "--", *FLAGS).stdout)
        self.assertIn("0 of 2 entries apply", self.looptune("check", "--", "-O2", status=1).stdout)
        self.cc(*FLAGS, "-c", "dot.c")
        file.write_text("// A comment.\n" + DOT)
        self.looptune("check")
        file.write_text(DOT.replace("a[i] * b[i]", "a[i] + b[i]"))
        self.assertIn("stale: the loop has changed", self.looptune("check", status=1).stdout)
        file.unlink()
        self.assertIn("stale: dot.c is gone", self.looptune("check", status=1).stdout)

    def test_apply_moves_what_a_pragma_can_say_and_the_code_stays_the_same(self):
        file = self.write("all.cpp", DOT + NEST.replace("restrict", "__restrict") + """
template <class T> int total(T *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
template int total(short *, int);
template int total(int *, int);
""")
        lock = self.lock(self.entry("all.cpp", "dot", WIDE), self.entry("all.cpp", "matvec", "unroll_and_jam(4)"), self.entry("all.cpp", "totalIs", WIDE))
        before = self.code("all.cpp")
        self.assertIn(f"+#pragma clang loop {WIDE}", self.looptune("apply", "--diff").stdout)
        self.assertNotIn("#pragma", file.read_text())
        said = self.looptune("apply").stdout
        for words in ("all.cpp:3:3: now a pragma", "needs -mllvm -enable-unroll-and-jam", "would also reach total<int>"):
            self.assertIn(words, said)
        self.assertEqual(file.read_text().count("#pragma"), 1)
        self.assertEqual(len(json.loads(lock.read_text())["loops"]), 2)
        self.assertEqual(self.code("all.cpp"), before)
        self.looptune("check")
