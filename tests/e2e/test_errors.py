import json
import os
import unittest

from support import DOT, Case


class Errors(Case):
    def refuses(self, words, *arguments, status=1):
        done = self.looptune("tune", *arguments, status=status)
        self.assertIn(words, done.stderr)
        self.assertNotIn("faster", done.stdout)
        return done

    def test_files_that_cannot_be_tuned(self):
        self.refuses("cannot read absent.c: No such file", "absent.c")
        self.refuses("Is a directory", ".")
        self.refuses("broken.c:1:14: error: expected ';'", self.write("broken.c", "int f(){int x int y;}"), "--apply")
        self.refuses("no function with a loop", self.write("plain.c", "int f(int x) { return x; }"))
        self.refuses("no function with a loop", self.write("empty.c", ""))
        self.refuses("is not C, C++, Fortran, Rust, .ll or .bc", self.write("notes.txt", DOT))
        self.refuses("not valid LLVM IR or bitcode: line 2", self.write("bad.ll", "\ndefine nonsense"))

    def test_corrupt_bitcode(self):
        self.program("clang-22", "-O2", "-g", "-c", "-emit-llvm", self.write("dot.c", DOT), "-o", "dot.bc")
        good = (self.folder / "dot.bc").read_bytes()
        for bad in (good[:200], good[: len(good) // 8 * 4], good[:60] + bytes(range(256)) * 2 + good[572:]):
            self.assertEqual(self.refuses("bitcode", self.write("bad.bc", bad), "--json").stdout, "")
        self.assertTrue(self.only("dot.c")["loops"])

    def test_names_that_do_not_exist_come_with_those_that_do(self):
        file = self.write("dot.c", DOT + "int one(void) { return 1; }\n")
        self.assertIn("loops are in dot (line 3)", self.refuses("no function named 'dit'", file, "--function", "dit").stderr)
        self.refuses("one has no loop", file, "--function", "one")
        self.refuses("no argument named 'm'; dot has a, b, n", file, "--arg", "m=1")
        self.refuses("no loop covers line 1", file, "--line", "1")

    def test_values_that_an_input_cannot_hold(self):
        file = self.write("dot.c", DOT)
        self.refuses("n is of type int, which cannot hold 1.5", file, "--arg", "n=1.5")
        self.refuses("n is of type int, which cannot hold 3000000000", file, "--arg", "n=3000000000")
        self.refuses("a is of type signed char, which cannot hold 200", file, "--arg", "a=0..200")
        self.refuses("reads 100 bytes of `a`, and its file has 3", file, "--arg", "n=100", "--arg", f"a=@{self.write('a.bin', 'abc')}")

    def test_usage(self):
        file = self.write("dot.c", DOT)
        for option in (["--bogus"], ["--emit", "rust"], ["--budget", "soon"], ["--arg", "n"], ["--allow", "all"], ["--line", "0"],
                       ["--try", "vectorize_width(3)"], ["--apply", "--diff"], ["--min-gain", "5"], ["--report", file]):
            self.looptune("tune", file, *option, status=2)
        self.looptune(status=2)
        self.assertEqual(file.read_text(), DOT)
        self.assertFalse(self.home.exists())

    def test_flags_that_this_machine_cannot_honour(self):
        file = self.write("dot.c", DOT)
        # No CPU has both.
        self.refuses("cannot run code for", file, "--", "-O3", "-mxop", "-mavx512f")
        self.refuses("the code is for aarch64", file, "--", "-O3", "--target=aarch64-linux-gnu")
        self.refuses("do not optimise", file, "--", "-O0")
        self.refuses("unknown argument: '-fnonsense'", file, "--", "-O2", "-fnonsense")

    def test_a_damaged_compilation_database(self):
        file = self.write("dot.c", DOT)
        self.write("compile_commands.json", "[{")
        self.refuses("compile_commands.json is not a compilation database", file)
        self.write("compile_commands.json", "[]")
        self.refuses("has no entry for dot.c", file, "-p", ".")

    def test_says_which_argument_needs_help(self):
        source = "void each(int (*visit)(int), int *a, int n) { for (int i = 0; i < n; i++) a[i] = visit(i); }"
        self.refuses("no function can be made up for `visit`", self.write("each.c", source))
        source = "int find(const int *a) { int i = 0; while (a[i] != -1) i++; return i; }"
        self.assertRegex(self.refuses("--arg", self.write("find.c", source)).stderr, r"a=int\[")

    def test_an_exception(self):
        source = "void throws(int *a, int n) { for (int i = 0; i < n; i++) { a[i]++; if (i == 2) throw i; } }"
        self.assertIn("threw an exception", self.only(self.write("wild.cpp", source), status=1)["error"]["message"])

    @unittest.skipIf(os.environ.get("LOOPTUNE_TEST_ASAN"), "ASan cannot run under a limit on data")
    def test_a_runaway_allocation(self):
        function = self.only(self.write("wild.cpp", """
#include <cstdlib>
void hoards(char **a, int n) { for (int i = 0; i < n; i++) if (!(a[i] = (char *)malloc(1ul << 32))) abort(); }
"""), status=1)
        self.assertIn("SIGABRT", function["error"]["message"])

    def test_a_kernel_can_neither_touch_files_nor_print_into_the_answer(self):
        victim, made = self.write("victim", "precious"), self.folder / "made"
        file = self.write("io.c", f"""
#include <stdio.h>
void io(int *a, int n) {{
  remove({json.dumps(str(victim))});
  if (fopen({json.dumps(str(made))}, "w")) a[0] = 1;
  puts("hello");
  for (int i = 0; i < n; i++) a[i] *= 3;
}}""")
        self.assertTrue(self.only(file)["trials"])
        self.assertEqual((victim.read_text(), made.exists()), ("precious", False))
