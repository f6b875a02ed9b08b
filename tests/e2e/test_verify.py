"""`looptune verify`, workloads that do not end with 0, and the launcher of one word."""

import json
import os

from support import BIN, DOT, REAL_BIN, SCALAR, Case
from test_programs import MAIN, PRINT


class Verify(Case):
    def build(self, ending=PRINT, compiler="clang-22"):
        self.write("app.c", "__attribute__((noinline)) " + DOT + MAIN.replace("100000000", "30000000") % ending)
        self.looptune("cc", compiler, *SCALAR[:2], "app.c", "-o", "app")

    def test_it_gives_each_workloads_figure_and_fails_if_one_is_slower(self):
        self.build()
        for size in ("768", "512"):
            self.looptune("record", "--", "./app", size)
        before = (self.folder / "app").stat()
        self.env["SCRIPTED_TIMES"] = "1.5"
        self.assertRegex(self.looptune("verify").stdout,
                         r"(?s)whole program: 1\.50x.*1\.50x .* for ./app 512.*1\.50x .* for ./app 768.*"
                         r"identical: standard output\nnote: the outputs that were compared are only \d+ bytes")
        self.env["SCRIPTED_TIMES"] = "0.99"
        self.looptune("verify")
        self.env["SCRIPTED_TIMES"] = "0.9"
        done = self.looptune("verify", "--json", status=1)
        self.assertIn("the build is slower than a plain one", done.stderr)
        self.assertAlmostEqual(json.loads(done.stdout)["speedup"]["estimate"], 0.9, places=2)
        self.assertEqual((self.folder / "app").stat().st_ctime_ns, before.st_ctime_ns)

    def test_it_runs_the_binary_on_disk_and_fails_if_that_prints_something_else(self):
        for compiler in ("clang-22", "gcc"):
            with self.subTest(compiler):
                self.write("word.h", '#define WORD "old"\n')
                self.build('\n#include "word.h"\nputs(WORD);' + PRINT, compiler)
                self.looptune("record", "--reset", "--", "./app", "768")
                self.looptune("verify")
                self.write("word.h", '#define WORD "new"\n')
                self.assertRegex(self.looptune("verify", status=1).stderr, "unlike on a plain build, `./app 768` .*standard output")
                self.looptune("verify", "--ignore-output")

    def test_it_needs_a_workload_and_a_build_that_is_newer_than_the_source_and_the_lock(self):
        self.build()
        self.assertIn("no workload is recorded", self.looptune("verify", status=2).stderr)
        self.looptune("record", "--", "./app", "768")
        built = (self.folder / "app").stat().st_mtime
        empty = self.write("looptune.lock", '{"looptune_lock": 1, "loops": []}')
        os.utime(empty, (built + 1, built + 1))
        self.looptune("verify")
        entry = dict.fromkeys(("function", "file", "code", "target", "llvm"), "other") | {"hint": "unroll_count(2)", "class": "exact", "ordinal": 0}
        empty.write_text(json.dumps({"looptune_lock": 1, "loops": [entry]}))
        os.utime(empty, (built - 1, built - 1))
        for name in ("app.c", "looptune.lock"):
            file = self.folder / name
            os.utime(file, (built + 1, built + 1))
            self.assertIn(f"app is older than {name}; build it again", self.looptune("verify", status=1).stderr)
            os.utime(file, (built - 1, built - 1))

    def test_a_workload_may_end_with_the_status_that_the_user_expects(self):
        self.build(PRINT + "return 3;")
        self.assertIn("exited with status 3", self.looptune("record", "--", "./app", "768", status=1).stderr)
        self.assertIn("exited with status 3, and not with status 4",
                      self.looptune("record", "--exit-status", "4", "--", "./app", "768", status=1).stderr)
        self.looptune("record", "--exit-status", "256", "--", "./app", "768", status=2)
        self.looptune("record", "--exit-status", "3", "--", "./app", "768")
        self.assertIn("identical", self.looptune("verify").stdout)

    def test_a_link_named_for_a_compiler_is_the_launcher(self):
        self.write("app.c", "__attribute__((noinline)) " + DOT + MAIN.replace("100000000", "400000000") % PRINT)
        (self.folder / "looptune-gcc").symlink_to(REAL_BIN / "looptune")
        for launcher, program in ((REAL_BIN / "looptune-clang-22", "first"), ("./looptune-gcc", "second")):
            self.program(launcher, "-O2", "app.c", "-o", program)
            self.assertRegex(self.looptune("record", "--", f"./{program}", "768").stderr, rf"recorded [1-9] hot loops? of `./{program} 768`")

    def test_cmake_has_a_target_for_it_and_takes_a_status_and_a_report(self):
        self.build(PRINT + "return 3;")
        self.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.21)
project(app C)
find_package(LoopTune REQUIRED)
add_executable(app app.c)
looptune_target(app WORKLOAD 768 EXIT_STATUS 3 REPORT page.html BUDGET 2s NO_GUARDS)
""")
        self.program("cmake", "-B", "build", "-GNinja", "-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_BUILD_TYPE=Release",
                     f"-DCMAKE_PREFIX_PATH={BIN.parent}")
        self.assertIn("outputs: identical", self.program("cmake", "--build", "build", "--target", "app-verify").stdout)
        self.program("cmake", "--build", "build", "--target", "app-tune")
        self.assertIn("whole program", (self.folder / "build" / "page.html").read_text())
