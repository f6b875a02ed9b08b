"""The example and an image program, from their first build to their hinted one, in each build system."""

import json
import re
import shutil

from support import BIN, INPUTS, REAL_BIN, SCALAR, Case

EXAMPLE = INPUTS.parent.parent / "examples" / "search"
FLAGS = " ".join(SCALAR)


class Builds(Case):
    def start_from(self, source):
        shutil.copytree(source, self.folder, dirs_exist_ok=True)
        self.env["CCACHE_DIR"] = str(self.folder / "home" / "cache")

    def entries(self):
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def configure(self, generator, *options, language="CXX", compiler="clang++-22"):
        return self.program("cmake", "-B", "build", "-G", generator, f"-DCMAKE_PREFIX_PATH={BIN.parent}",
                            f"-DCMAKE_{language}_COMPILER={compiler}", f"-DCMAKE_{language}_FLAGS={FLAGS}", *options)

    def check_cycle(self, build, tune, executable, *arguments):
        """Returns the report."""
        code = lambda: (self.folder / executable).read_bytes()
        build()
        plain, output = code(), self.program(executable, *arguments).stdout
        report = tune()
        self.assertEqual(code(), plain)
        self.assertRegex(report, r"(?s)whole program: \d.*results: bit-identical\n.*\n +\d+% +[\d.]+x  .*outputs: identical")
        self.assertNotIn("note:", build())
        self.assertNotEqual(code(), plain)
        self.assertEqual(self.program(executable, *arguments).stdout, output)
        self.looptune("check")

        hinted, lock = code(), (self.folder / "looptune.lock").read_text()
        self.write("looptune.lock", '{"looptune_lock": 1, "loops": []}')
        build()
        self.assertEqual(code(), plain)
        self.write("looptune.lock", lock)
        build()
        self.assertEqual(code(), hinted)
        return report

    def check_example(self, build, tune, executable):
        self.check_cycle(build, tune, executable, "50")
        hints = {entry["function"]: entry for entry in self.entries()}
        (integers,) = (entry for name, entry in hints.items() if "dotIia" in name)
        self.assertEqual((integers["place"], integers["class"], integers["trip_counts"]), ("dot.h:9:3", "exact", [768]))
        self.assertFalse([entry for name, entry in hints.items() if "dotIff" in name and "vectorize_width" in entry["hint"]])

    def cmake_build(self, *arguments):
        done = self.program("cmake", "--build", "build", "-j2", *arguments)
        return done.stdout + done.stderr

    def record_and_tune(self, *command):
        self.assertEqual(self.looptune("record", "--", *command).stdout, self.program(*command).stdout)
        return self.looptune("tune", "--budget", "10s").stdout

    def test_cmake_with_ninja_and_ccache_and_a_second_tuning_keeps_the_entry(self):
        self.start_from(EXAMPLE)
        self.configure("Ninja", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
        tune = lambda: self.cmake_build("--target", "search-tune")
        self.check_example(self.cmake_build, tune, "build/search")
        self.assertNotIn("Building", self.cmake_build())
        (before,) = (entry for entry in self.entries() if "dotIia" in entry["function"])
        self.assertRegex(tune(), r"(?s)next: keep looptune.lock as it is.* 0 added, [1-9] kept, 0 removed")
        self.assertIn(before, self.entries())

        self.program("git", "init", "-q")
        self.assertNotIn(".looptune", self.program("git", "status", "--porcelain", "-uall").stdout)
        (calls,) = self.folder.glob("build/.looptune/**/calls")
        self.assertEqual((calls.stat().st_mode & 0o777, calls.parent.stat().st_mode & 0o777), (0o600, 0o700))

    def test_cmake_with_makefiles_from_an_installation(self):
        self.start_from(EXAMPLE)
        self.program("cmake", "--install", REAL_BIN.parent, "--prefix", "my prefix")
        shutil.copytree(BIN, self.folder / "my prefix" / "bin", dirs_exist_ok=True)
        self.configure("Unix Makefiles", f"-DLoopTune_DIR={self.folder}/my prefix/lib/cmake/LoopTune")
        self.check_example(self.cmake_build, lambda: self.cmake_build("--target", "search-tune"), "build/search")

    def test_make(self):
        self.start_from(EXAMPLE)
        build = lambda: self.program("make", "-j2", "CXX=looptune cc ccache clang++-22", f"CXXFLAGS={FLAGS}").stderr
        self.check_example(build, lambda: self.record_and_tune("./search", "600"), "./search")

    def test_meson(self):
        self.start_from(EXAMPLE)
        self.env.update(CXX="looptune cc clang++-22", CXXFLAGS=FLAGS)
        self.program("meson", "setup", "build", "--buildtype=plain")
        build = lambda: self.program("ninja", "-C", "build").stdout
        self.check_example(build, lambda: self.record_and_tune("build/search", "600"), "build/search")

    def test_cmake_with_gcc_builds_and_says_what_a_hand_over_would_gain(self):
        self.start_from(EXAMPLE)
        self.configure("Ninja", "-DCMAKE_CXX_FLAGS=-O2", compiler="g++")
        self.assertEqual(self.cmake_build().count("looptune: note:"), 1)
        self.assertRegex(self.cmake_build("--target", "search-tune"), r"--allow clang: \d\.\d\dx")

    def test_cmake_takes_a_shared_library_ctest_and_google_benchmark_as_workloads(self):
        self.start_from(EXAMPLE)
        self.write("bench.cpp", """#include "catalogue.h"
#include <benchmark/benchmark.h>
static void nearest(benchmark::State &state) {
  const Catalogue catalogue{768, std::vector<std::int8_t>(76800, 3)};
  for (auto _ : state) benchmark::DoNotOptimize(catalogue.nearest(std::span(catalogue.entries).first(768)));
}
BENCHMARK(nearest)->MinTime(0.05);
BENCHMARK_MAIN();
""")
        lists = (self.folder / "CMakeLists.txt").read_text().replace("STATIC", "SHARED")
        self.write("CMakeLists.txt", re.sub(r"looptune_target.*", """
add_executable(bench bench.cpp)
target_link_libraries(bench catalogue benchmark)
enable_testing()
add_test(NAME queries COMMAND search 400)
looptune_target(search COMMAND ctest --test-dir ${CMAKE_BINARY_DIR} COMMAND bench BUDGET 20s)""", lists))
        self.configure("Ninja")
        report = self.cmake_build("--target", "search-tune")
        self.assertRegex(report, r"\d+% +[\d.]+x  .*\n +\d+ .* at a time \(.* in .*dot<int, signed char>\)")
        self.assertEqual(report.count("\nworkload: "), 2)
        self.assertEqual([each["trip_counts"] for each in json.loads((self.folder / "looptune.lock").read_text())["loops"] if "dot" in each["function"]], [[768, 768]])

    def test_images(self):
        self.start_from(INPUTS / "images")
        self.write("CMakeLists.txt", (self.folder / "CMakeLists.txt").read_text().replace("out.jpg)", "out.jpg REPORT ${CMAKE_BINARY_DIR}/page.html)"))
        self.configure("Ninja", "-DSTEPS=all;1", "-DCMAKE_C_FLAGS=-O3 -march=native", language="C", compiler="clang-22")
        tune = lambda: self.cmake_build("--target", "images-tune")
        report = self.check_cycle(self.cmake_build, tune, "build/images", "all", "1", "build/out.jpg")
        self.assertIn("identical: build/out.jpg, standard output", report)
        self.assertRegex((self.folder / "build" / "page.html").read_text(), r"(?s)in stbiw__jpg_writeBits</h3>((?!</section>).)*, \d iterations")

    def test_a_loop_that_the_plain_build_unrolls_away_is_found(self):
        self.start_from(INPUTS / "images")
        self.configure("Ninja", "-DSTEPS=jpeg;8", "-DCMAKE_C_FLAGS=-O3 -march=native", language="C", compiler="clang-22")
        report = self.cmake_build("--target", "images-tune")
        self.assertRegex(report, r"x  \S*stb_image_write.h:1345:7 in stbiw__jpg_processDU\n")
        self.assertIn([8], [each["trip_counts"] for each in self.entries() if each["place"].endswith(":1345:7")])
