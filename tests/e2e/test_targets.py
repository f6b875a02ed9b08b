"""No build loses its hints in silence."""

import shutil

from locked import FLAGS, REMARK, WIDE, Locked
from support import BIN, DOT

MAIN = "int dot(const signed char *, const signed char *, int);\nint main(int n, char **v) { return dot((void *)*v, (void *)*v, n) < 0; }\n"


class Targets(Locked):
    def setUp(self):
        super().setUp()
        self.env["CCACHE_DIR"] = str(self.home / "cache")
        self.write("dot.c", DOT)
        self.write("main.c", MAIN)
        self.write("spare.c", "int spare;\n")
        self.lock(self.entry("dot.c", "dot", WIDE))

    def build(self, linked="kernels", *options, source=".", kind="STATIC"):
        self.write(f"{source}/CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.24)
project(dots C)
find_package(LoopTune REQUIRED)
add_library(kernels {kind} dot.c)
add_library(dots::kernels ALIAS kernels)
add_library(spare STATIC spare.c)
set_property(TARGET spare PROPERTY PARTNER kernels)
add_executable(app main.c)
target_link_libraries(app PRIVATE "{linked}")
looptune_target(app)
""")
        shutil.rmtree(self.folder / "build", ignore_errors=True)
        self.program("cmake", "-S", source, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={BIN.parent}", "-DCMAKE_C_COMPILER=clang-22",
                     f"-DCMAKE_C_FLAGS={' '.join(FLAGS)} -Rpass=loop-vectorize", *options)
        return self.program("cmake", "--build", "build").stdout

    def assert_hinted(self, said):
        self.assertIn(REMARK, said)
        self.assertNotIn("looptune:", said)

    def test_whatever_launcher_the_project_has(self):
        self.write("wrap.sh", 'shift; exec "$@"\n')
        for launcher in ("cmake;-E;env;X=1", "env;X=Y;ccache", f"sh;{self.folder}/wrap.sh;gcc"):
            with self.subTest(launcher):
                self.assert_hinted(self.build("kernels", f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}"))

    def test_however_a_library_is_linked(self):
        for linked in ("$<LINK_LIBRARY:WHOLE_ARCHIVE,kernels>", "$<IF:$<BOOL:1>,dots::kernels,spare>", "$<$<BOOL:1>:kernels;spare>",
                       "$<TARGET_PROPERTY:spare,PARTNER>"):
            with self.subTest(linked):
                self.assert_hinted(self.build(linked))
        for kind in ("SHARED", "OBJECT"):
            with self.subTest(kind):
                self.assert_hinted(self.build(kind=kind))

    def test_whatever_the_folder_is_called(self):
        for name in ("dots,v2", "dots [new]"):
            with self.subTest(name):
                for file in ("dot.c", "main.c", "spare.c", "looptune.lock"):
                    self.write(f"{name}/{file}", (self.folder / file).read_text())
                self.assert_hinted(self.build(source=name))

    def test_a_lock_that_applies_to_nothing_gets_one_warning(self):
        self.lock(self.entry("dot.c", "dot", WIDE, function="renamed"))
        self.assertEqual(self.build().count("looptune: warning: no entry of"), 1)
        self.lock()
        self.assertNotIn("looptune:", self.build())

    def test_a_module_interface_gets_its_hints(self):
        self.write("dots.cppm", "export module dots;\nexport " + DOT)
        self.lock(self.entry("dots.cppm", "dot", WIDE, flags=[*FLAGS, "-std=c++20"]))
        self.assert_hinted(self.cc(*FLAGS, "-std=c++20", "-Rpass=loop-vectorize", "-c", "dots.cppm"))

    def test_the_build_on_disk_is_the_one_that_is_judged(self):
        for command, maker in ((["gcc"], "GCC"), (["clang-22"], "clang version 22")):
            with self.subTest(command):
                self.cc(*FLAGS, "dot.c", "main.c", "-o", "app")
                self.program("llvm-strip-22", "app")
                self.assertIn("1 of 1 entries apply", self.looptune("check").stdout)
                self.program(*command, *FLAGS, "dot.c", "main.c", "-o", "app")
                for refused in (["check"], ["record", "--", "./app"]):
                    self.assertIn(f"app was last built by {maker}", self.looptune(*refused, status=1).stderr)
