"""Builds by GCC or another clang, whose hot files are handed to the clang that takes hints."""

import json
import re
import shutil

from support import BIN, INPUTS, Case

FLAGS = "-O2 -g -Wall -Werror -march=x86-64-v2"


def by_clang(file):
    return b"clang version 22" in file.read_bytes()


class Layers(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(INPUTS / "layers", self.folder, dirs_exist_ok=True)

    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def handed_over(self):
        return sorted(each.name.split(".")[0] for each in self.folder.rglob("*.o")
                      if each.name.startswith(("main.", "layer.")) and by_clang(each))

    def make(self, compiler, *more):
        flags = [FLAGS, *more] + (["-x c++ -std=c++17"] if "++" in compiler else [])
        self.program("make", "main.o", "layer.o", f"CC=looptune cc {compiler}", f"CFLAGS={' '.join(flags)}")
        return self.program("make", f"CC=looptune cc {compiler}", f"CFLAGS={' '.join([FLAGS, *more])}")

    def tune(self, *arguments):
        self.looptune("record", "--", "./app")
        return self.looptune("tune", "--budget", "60s", *arguments).stdout


class Cycles(Layers):
    def check_cycle(self, compiler, build, tune, app):
        build()
        output = self.program(app).stdout
        if "++" in compiler:
            self.assertEqual(output.split("\n")[1:], ["unwound", "thrown by the layer", "unwound", "thrown through the layer", ""])
        self.assertRegex(tune(), r"(?s)whole program: \d.*outputs: identical")
        self.assertEqual(self.handed_over(), [])
        self.assertEqual({(entry["file"], entry["class"]) for entry in self.entries()}, {("layer.c", "clang")})
        self.assertRegex(" ".join(entry["hint"] for entry in self.entries()), r"outer_vectorize.*guard_callee\(\w*clipped\w*\)")
        build()
        self.assertEqual(self.handed_over(), ["layer"])
        self.assertEqual(self.program(app).stdout, output)
        self.looptune("check")

    def check_make(self, compiler):
        self.check_cycle(compiler, lambda: self.make(compiler), lambda: self.tune("--allow", "clang"), "./app")

    def check_cmake(self, language, compiler):
        self.program("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={BIN.parent}", f"-DLANGUAGE={language}",
                     f"-DCMAKE_{language}_COMPILER={compiler}", f"-DCMAKE_{language}_FLAGS={FLAGS}")
        build = lambda *arguments: self.program("cmake", "--build", "build", *arguments).stdout
        self.check_cycle(compiler, build, lambda: build("--target", "app-tune"), "build/app")

    def test_gcc_with_make(self):
        self.check_make("gcc")

    def test_gcc_with_cmake_in_cxx(self):
        self.check_cmake("CXX", "g++")

    def test_clang_14_with_make_in_cxx(self):
        self.check_make("clang++-14")

    def test_clang_14_with_cmake(self):
        self.check_cmake("C", "clang-14")


class Limits(Layers):
    def test_without_the_permission_it_is_advice(self):
        self.make("gcc")
        self.assertRegex(self.tune(), r"--allow clang: \d\.\d\dx")
        self.make("gcc")
        self.assertEqual(self.handed_over(), [])

    def test_a_file_stays_with_its_compiler_where_mixing_is_unsafe(self):
        layer = (self.folder / "layer.c").read_text()
        for flags, more, reason in ((["-flto"], "", "link-time optimisation"),
                                    ([], "int outer(int a) { int inner(void) { return a; } return inner(); }", "clang 22 rejects it: .*layer.c"),
                                    ([], 'struct __attribute__((scalar_storage_order("big-endian"))) Wire { int size; };', "clang 22 rejects it: .*scalar_storage_order"),
                                    ([], '#pragma GCC optimize("wrapv")', "which clang would ignore"),
                                    ([], "struct Pair { int a, b; } pair(struct Pair *p) { struct Pair got; __atomic_load(p, &got, 5); return got; }", "calls libatomic"),
                                    (["-fopenmp"], "void all(int *a) {\n#pragma omp parallel\n*a = 1; }", "it uses OpenMP"),
                                    ([], "#ifdef __clang__\nint size[1] = {1};\n#else\nint size[2] = {1};\n#endif", "different sizes")):
            with self.subTest(reason):
                self.write("layer.c", layer + more + "\n")
                (self.folder / "main.c").touch()
                self.make("gcc", *flags)
                self.assertRegex(self.tune("--allow", "clang"), "layer.c.*" + reason)
                self.assertEqual(self.entries() if (self.folder / "looptune.lock").exists() else [], [])

    def test_another_output_from_clang_keeps_the_file_with_gcc(self):
        self.write("layer.c", "const int least = __GNUC__;\n" + (self.folder / "layer.c").read_text().replace("sum = 0;", "sum = least;"))
        self.make("gcc")
        self.assertRegex(self.tune("--allow", "clang"), "changes standard output")
        self.make("gcc")
        self.assertEqual(self.handed_over(), [])

    def test_one_command_that_compiles_and_links_is_checked_like_two(self):
        build = lambda: self.looptune("cc", "gcc", *FLAGS.split(), "main.c", "layer.c", "-o", "app").stderr
        build()
        self.tune("--allow", "clang")
        self.assertEqual(build(), "")
        self.assertTrue(by_clang(self.folder / "app"))
        self.write("layer.c", (self.folder / "layer.c").read_text() + "int size[__GNUC__] = {1};\n")
        self.assertIn("size different layouts", build())
        self.assertFalse(by_clang(self.folder / "app"))

    def test_a_program_can_still_replace_a_function_of_its_library(self):
        self.write("layer.c", (self.folder / "layer.c").read_text() + "int mine(void) { return 0; }\nint whose(void) { return mine(); }\n")
        self.write("main.c", (self.folder / "main.c").read_text().replace("int main(void) {", 'int whose(void);\nint mine(void) { return 1; }\nint main(void) {\n  printf("%d ", whose());'))
        library = ("cc", "gcc", *FLAGS.split(), "-fPIC", "-shared", "layer.c", "-o", "liblayer.so")
        self.looptune(*library)
        self.looptune("cc", "gcc", *FLAGS.split(), "main.c", "./liblayer.so", "-o", "app")
        self.tune("--allow", "clang")
        self.looptune(*library)
        self.assertTrue(by_clang(self.folder / "liblayer.so"))
        self.assertEqual(self.program("./app").stdout[0], "1")

    def test_a_build_needs_no_temporary_folder_and_leaves_no_file(self):
        self.make("gcc")
        self.tune("--allow", "clang")
        before = set(self.folder.iterdir())
        self.program("env", "TMPDIR=/no/such/folder", "make", "CC=looptune cc gcc", f"CFLAGS={FLAGS}")
        self.assertEqual(self.handed_over(), ["layer"])
        self.assertEqual(set(self.folder.iterdir()), before)

    def test_without_clang_22_the_build_is_plain_with_one_note(self):
        self.make("gcc")
        plain = (self.folder / "layer.o").read_bytes()
        self.tune("--allow", "clang")
        self.env["LOOPTUNE_CLANG"] = "no-such-clang"
        said = self.program("make", "-B", "CC=looptune cc gcc", f"CFLAGS={FLAGS}").stderr
        self.assertEqual(len(re.findall("looptune: note:", said)), 1, said)
        self.assertEqual((self.folder / "layer.o").read_bytes(), plain)
