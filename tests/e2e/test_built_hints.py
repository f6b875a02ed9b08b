"""A build gets its hints or says that it does not, and `check` judges by the files on disk."""

import os

from locked import FLAGS, REMARK, WIDE, Locked
from support import DOT, SCALAR
from test_launcher import NEST
from test_targets import MAIN


class Built(Locked):
    def setUp(self):
        super().setUp()
        self.write("dot.c", DOT)
        self.write("main.c", MAIN)
        self.wide = self.entry("dot.c", "dot", WIDE)

    def script(self, name, text):
        self.write(name, f"#!/bin/sh\n{text}\n").chmod(0o755)
        return f"./{name}"

    def age(self, *files):
        for file in files:
            os.utime(self.folder / file, (1000, 1000))


class Check(Built):
    def test_each_step_from_the_object_to_the_program_must_have_the_entry(self):
        steps = ((lambda: self.cc(*FLAGS, "-c", "dot.c"), "dot.o was built without it"),
                 (lambda: self.program("llvm-ar-22", "rc", "libdot.a", "dot.o"), "app was linked without it"),
                 (lambda: self.cc(*FLAGS, "main.c", "libdot.a", "-s", "-Wl,--gc-sections", "-o", "app"), "app was linked without it"))
        for step, _ in steps:
            step()
        self.age("libdot.a", "app")
        self.lock(self.wide)
        for step, fault in steps:
            self.assertIn(fault, self.looptune("check", "--here", status=1).stdout)
            step()
        self.assertIn("1 of 1 entries apply", self.looptune("check", "--here").stdout)
        self.lock()
        self.assertIn("dot.o: built with an entry that is no longer in the lock", self.looptune("check", status=1).stdout)

    def test_a_link_far_from_the_lock_finishes_the_hints_or_says_that_it_cannot(self):
        self.write("src/nest.c", NEST)
        self.lock({**self.entry("src/nest.c", "matvec", "unroll_and_jam(4)"), "file": "nest.c"}).rename(self.folder / "src/looptune.lock")
        self.cc(*FLAGS, "-flto=thin", "-c", "src/nest.c")
        link = (*FLAGS, "-flto=thin", "-shared", "nest.o", "-o", "nest.so")
        self.assertIn("this build goes without them", self.cc(*link))
        self.assertIn("nest.so was linked without it", self.looptune("check", "--lock", "src/looptune.lock", status=1).stdout)
        self.assertIn("unroll and jammed loop by a factor of 4", self.cc(*link, "-fuse-ld=lld", "-Rpass=loop-"))
        self.looptune("check", "--lock", "src/looptune.lock")
        self.program("llvm-ar-22", "rcT", "src/thin.a", "nest.o")
        self.assertEqual(self.cc(*FLAGS, "-fuse-ld=lld", "-shared", "-Wl,-u,matvec", "src/thin.a", "-o", "nest.so"), "")
        self.assertIn(b"looptune.lock applied", (self.folder / "nest.so").read_bytes())


class Launcher(Built):
    def test_make_sees_an_edited_header_and_a_changed_lock_in_any_folder(self):
        for index, (compiler, build) in enumerate((("clang-22", "a=b;c:d%"), ("gcc", "a=b;c:d%"), ("clang-22", "apart"))):
            with self.subTest((compiler, build)):
                build, lock = f"{index}/{build}", f"{index}/a=b;c:d%/looptune.lock"
                self.write(lock, '{"looptune_lock": 1, "loops": []}')
                self.write(f"{build}/v.c", '#include "v.h"\nint v;\n')
                self.write(f"{build}/v.h", "")
                self.write(f"{build}/Makefile", f"v.o: v.c\n\tlooptune cc '--lock={self.folder / lock}' {compiler} -MMD -c v.c\n-include v.d\n")
                inputs = (f"{build}/v.c", f"{build}/v.h", lock)
                self.age(*inputs)
                self.program("make", "-C", build)
                for changed in inputs[1:]:
                    self.age(*inputs, f"{build}/v.o")
                    self.program("make", "-qC", build)
                    os.utime(self.folder / changed)
                    self.program("make", "-qC", build, status=1)

    def test_checkouts_share_a_cached_object_with_its_evidence(self):
        self.env["CCACHE_DIR"] = str(self.folder / "cache")
        lock = self.lock(self.wide).read_text()
        for checkout in ("one", "two"):
            self.write(f"{checkout}/looptune.lock", lock)
            source = self.write(f"{checkout}/dot.c", DOT)
            self.program("env", "-C", checkout, f"CCACHE_BASEDIR={source.parent}", "looptune", "cc", "ccache", "clang-22", *FLAGS, "-MD", "-c", source)
            self.assertIn(f"{source.parent}/looptune.lock", (source.parent / "dot.d").read_text())
            self.program("env", "-C", checkout, "looptune", "check", "--here")
        self.assertRegex(self.program("ccache", "--print-stats").stdout, r"direct_cache_hit\t1\n")

    def test_a_wrapper_is_asked_for_its_compiler_each_time(self):
        self.lock(self.wide)
        wrapper = self.script("mpicc", 'exec "$REAL" "$@"')
        for real in ("clang-22", "gcc", "clang-22"):
            self.cc(*FLAGS, "-c", "dot.c", compiler=("env", f"REAL={real}", wrapper))
            self.assertEqual(b"looptune.lock applied" in (self.folder / "dot.o").read_bytes(), real != "gcc")

    def test_a_clang_may_state_another_version_than_its_llvm(self):
        self.lock(self.wide)
        clang = self.script("clang", '[ "$1" = --version ] && echo "clang version 22.1.99" || exec clang-22 "$@"')
        self.assertIn(REMARK, self.cc(*FLAGS, "-Rpass=loop-", "-c", "dot.c", compiler=(clang,)))

    def test_a_first_lock_outdates_what_make_knows_of_a_libtool_object(self):
        self.write(".libs/keep", "")
        self.cc(*SCALAR, "-c", "dot.c", "-o", ".libs/dot.o")
        self.write("Makefile", "dot.lo: dot.c\n\tfalse\n")
        self.write("dot.lo", "")
        self.program("make", "-q")
        self.looptune("tune", "dot.c", "--arg", "n=768", "--write-lock", "--", *SCALAR)
        self.program("make", "-q", status=1)

    def test_another_fortran_compiler_is_told_to_use_flang(self):
        self.write("p.f90", "int main(void) { return 0; }\n")
        fake = self.script("gfortran", 'case $1 in --version) echo "GNU Fortran, Free Software Foundation";; -dump*) echo 12.2.0;; *) exec gcc -w -x c "$@";; esac')
        self.assertRegex(self.cc("-O2", "p.f90", "-o", "p", compiler=(fake,)), r"\Alooptune: note: .* build with flang-22\n\Z")
        self.assertIn("only flang can apply hints to Fortran", self.looptune("record", "--", "./p", status=1).stderr)


class Notes(Built):
    def test_a_function_with_a_new_linkage_name_gets_a_note(self):
        self.write("dot.cpp", DOT)
        self.lock(self.entry("dot.cpp", "dot", WIDE))
        self.write("dot.cpp", DOT.replace("int n", "long n"))
        self.assertIn("its function, dot, is gone or has another linkage name", self.cc(*FLAGS, "-c", "dot.cpp"))

    def test_a_static_function_in_a_renamed_file_gets_a_note(self):
        file = self.write("old.c", "static " + DOT + "void *used = dot;\n")
        self.lock(self.entry("old.c", "dot", WIDE))
        file.rename(self.folder / "new.c")
        self.assertIn("it was tuned in old.c, which is gone", self.cc(*FLAGS, "-c", "new.c"))

    def test_a_hint_past_a_limit_is_refused_and_the_others_apply(self):
        self.write("all.c", DOT + NEST + "void fill(int *a) { for (int i = 0; i < 5000; i++) a[i] = i * i; }\n")
        outer, inner = (self.entry("all.c", "matvec", "unroll_count(2)", index) for index in (0, 1))
        wide = self.entry("all.c", "dot", WIDE)
        twice = '!{!"llvm.loop.unroll.count", i32 64}, !{!"llvm.loop.unroll.followup_all", !{!"llvm.loop.unroll.count", i32 64}}'
        for entries, limit in (([{**outer, "hint": "unroll_count(1024)"}], "1024 copies of a loop's body, and the limit is 256"),
                               ([{**outer, "hint": twice}], "4096 copies"),
                               ([{**outer, "hint": '!{!"looptune.guard.followup", !{!"looptune.nest.jam", i32 200}}'}], r"outer_jam\(200\), and the limit is 16"),
                               ([{**inner, "hint": "vectorize_width(64) interleave_count(16) unroll_count(16)"}], "16384 iterations at once"),
                               ([outer, {**inner, "hint": "unroll_count(256)", "place": "inner"}], "loops around it, it asks for 512 copies"),
                               ([self.entry("all.c", "fill", "unroll(full)")], "5000 copies")):
            with self.subTest(limit):
                self.lock(wide, *entries)
                said = self.cc(*FLAGS, "-Rpass=loop-vectorize", "-c", "all.c")
                self.assertRegex(said, "is not applied: .*" + limit)
                self.assertIn(REMARK, said)
        self.assertIn("the limit is 256", self.looptune("tune", "dot.c", "--try", "unroll_count(1024)", status=2).stderr)
