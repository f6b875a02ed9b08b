"""IR from other producers."""

from support import DOT, SCALAR, Case

TWO = DOT + DOT.replace("dot(", "other(").replace("a[i] * b[i]", "a[i] & b[i]")


class Ir(Case):
    def emit(self, compiler, name, *flags):
        self.write("two.c", TWO)
        self.program(compiler, "-O2", "-march=x86-64-v2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", *flags, "two.c", "-o", name)
        return self.folder / name

    def test_an_older_clangs_text_gets_one_loops_metadata_and_is_still_its_own(self):
        for debug, size in (([], "arg2=768"), (["-g"], "n=768")):
            with self.subTest(debug):
                file = self.emit("clang-14", "two.ll", "-S", *debug)
                before = file.read_text().splitlines()
                arguments = (file, "--loop", "other:0", "--arg", size, "--retune", "--", *SCALAR)
                self.assertIn("llvm.loop.vectorize.width", self.looptune("tune", "--diff", *arguments).stdout)
                (function,) = self.answer(file, "--apply", *arguments[1:])["functions"]
                after = file.read_text().splitlines()
                self.assertEqual(function["loops"][0]["loop"]["name"], "other:0")
                self.assertEqual(sum(old != new for old, new in zip(before, after)), 1)
                said = self.program("clang-14", *SCALAR, "-Rpass=loop-vectorize", "-c", file).stderr
                self.assertEqual(said.count("vectorized loop"), 1)

    def test_bitcode_is_annotated(self):
        file = self.emit("clang-14", "two.bc", "-c")
        self.assertIn("applied to two.bc", self.looptune("tune", file, "--function", "dot", "--arg", "arg2=768", "--apply", "--", *SCALAR).stdout)
        self.assertEqual(self.program("clang-22", *SCALAR, "-Rpass=loop-vectorize", "-c", file).stderr.count("vectorized loop"), 1)

    def test_refusals(self):
        error = lambda *arguments: self.looptune("explain", *arguments, status=1).stderr
        file = self.emit("clang-22", "two.ll", "-S")
        self.assertRegex(error(file, "--loop", "dot:1"), r"no loop named 'dot:1'; loops are in dot \(from dot:0\)")
        file.write_text(file.read_text().replace("clang version 22.", "clang version 23."))
        self.assertIn("the IR is from LLVM 23", error(file))
        self.program("clang-22", "--target=aarch64-linux-gnu", "-O1", "-emit-llvm", "-c", "two.c", "-o", "arm.bc")
        self.assertIn("the code is for aarch64", error("arm.bc"))
