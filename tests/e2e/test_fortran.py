"""Fortran through a real flang-22."""

import json
import re
import shutil

from forced import Forced
from support import BIN, INPUTS, SCALAR, Case, inputs_of, require, verdicts

require("flang-22")
KERNELS = INPUTS.parent.parent / "examples" / "kernels.f90"
SIZES = ("--arg", "n=768", "--arg", "size1=768", "--arg", "size2=8")

MAIN = """\
program main
  use kernels
  integer(1) :: a(768), b(768)
  integer :: round, total
  a = 3
  b = 5
  total = 0
  do round = 1, 200000
    a(mod(round, 768) + 1) = int(mod(round, 100), 1)
    total = ieor(total, dot8(768, a, b))
  end do
  print *, total
end program
"""
PRODUCT = """\
subroutine times(a, b, c, n)
  real :: a(n, n), b(n, n), c(n, n)
  do j = 1, n
    do i = 1, n
      total = 0
      do k = 1, n
        total = total + a(i, k) * b(k, j)
      end do
      c(i, j) = total
    end do
  end do
end subroutine
"""
# flang makes one nest that fills a temporary and another that finds its maximum, both at this line and column.
RESIDUAL = """\
subroutine worst_residual(res, nx, ny, worst)
  real :: res(nx, ny)
  worst = maxval(abs(res(2:nx-1, 2:ny-1)))
end subroutine
"""


class Fortran(Case):
    def test_a_replayed_loop_is_described_in_the_sources_names(self):
        self.write("app.f90", "subroutine mix(words, state, first, last)\ninteger :: first, last, state, words(first:last)\ndo i = first, last\n"
                              "state = ieor(state * state, words(i))\nend do\nend\n")
        self.write("main.f90", "integer :: words(4096) = 3, state = 1\ndo k = 1, 20000\ncall mix(words, state, 1, 4096)\nend do\nprint *, state\nend\n")
        self.assertRegex(self.looptune("explain", "app.f90").stdout, r"trip count +last - first \+ 1\n")
        self.looptune("cc", "flang-22", "-O2", "app.f90", "main.f90", "-o", "app")
        self.looptune("record", "--", "./app")
        self.assertIn("each iteration needs `state` from", self.looptune("tune", "--no-guards", "--budget", "20s").stdout)

    def test_a_win_on_one_of_two_nests_at_one_place_is_locked(self):
        flags = ["-O3", "-march=x86-64-v3"]
        said = self.looptune("tune", self.write("a.f90", RESIDUAL).name, "--arg", "nx=130", "--arg", "ny=66", "--budget", "100s", "--write-lock", "--", *flags).stdout
        self.assertIn("faster through the lock", said)
        self.assertRegex(said, r"looptune.lock: [12] written")
        # Only the second nest can have this.
        self.assertIn("search_vectorize", self.looptune("explain", "--plan", "a.f90", "--", *flags).stdout)
        self.assertEqual(self.looptune("cc", "flang-22", *flags, "-c", "a.f90").stderr, "")

    def test_explicit_and_assumed_shapes_get_directives_that_flang_follows(self):
        file = self.folder / shutil.copy(KERNELS, self.folder)
        original = file.read_text()
        answer = self.answer(file, *SIZES, "--apply", "--", *SCALAR)
        explicit, assumed = answer["functions"]
        self.assertEqual((explicit["name"], inputs_of(explicit)["n"]), ("kernels::dot8", "768"))
        self.assertRegex(inputs_of(assumed)["matrix"], r"\[6144\]")
        self.assertEqual({edit["state"] for edit in answer["edits"]}, {"WRITTEN"}, answer["edits"])
        # The loop over columns may win a hint too.
        self.assertIn([edit["place"]["line"] for edit in answer["edits"]], ([10, 22], [10, 20, 22]))
        self.assertNotIn("interleave", json.dumps([each["variant"] for each in explicit["trials"]]))

        applied = file.read_text()
        self.assertEqual(re.sub(r"(?m)^!(dir\$| looptune).*\n", "", applied), original)
        self.assertEqual(sorted(each.name for each in self.folder.iterdir()), ["home", "kernels.f90"])
        said = self.program("flang-22", *SCALAR, "-Werror", "-Rpass=loop-vectorize", "-c", file).stderr
        self.assertIn(f"vectorization width: {verdicts(explicit)[0]['effect']['width']},", said)
        self.answer(file, *SIZES, "--apply", "--", *SCALAR)
        self.assertEqual(file.read_text(), applied)

    def test_each_directive_is_the_metadata_that_flang_makes_of_it(self):
        source = "subroutine s(a, n)\n  integer :: a(n)\n%s\n  do i = 1, n\n    a(i) = a(i) + 1\n  end do\nend\n"
        for directives in ("unroll", "unroll 4", "nounroll", "novector", "vector always", "ivdep", "unroll_and_jam 4",
                           "ivdep\n!dir$ vector vectorlength(8)\n!dir$ unroll 2", "novector\n!dir$ nounroll"):
            with self.subTest(directives):
                file = self.write("s.f90", source % f"!dir$ {directives}")
                written = self.only(file, command="explain")["loops"][0]["loop"]["written"]
                hint = ", ".join("!{%s}" % ", ".join(
                    f'!"{each["text"]}"' if "text" in each else f'i32 {each["integer"]}' if "integer" in each else f'i1 {int(each["flag"])}'
                    for each in node["tuple"]["nodes"]) for node in sorted(written["nodes"], key=lambda node: "parallel" not in str(node)))
                self.write("s.f90", source % "")
                report = self.looptune("tune", file, "--arg", "n=64", "--budget", "2s", "--try", hint).stdout
                # Where clang makes the same metadata, a report uses its clause.
                clauses = {"nounroll": "unroll(disable)", "vector always": "vectorize(enable)", "ivdep": "vectorize(assume_safety)"}
                self.assertRegex(report, re.escape(clauses.get(directives, f"!dir$ {directives}".replace("\n", " "))) + " .*yours")

    def test_a_sum_is_not_reordered_and_an_array_expression_gets_no_directive(self):
        file = self.write("sums.f90", """\
real function total(a, n)
  real, intent(in) :: a(n)
  total = 0
  do i = 1, n
    total = total + a(i) * a(i)
  end do
end function
subroutine bump(a, n)
  integer(2) :: a(n)
  a = a + 1_2
end subroutine
""")
        original = file.read_text()
        answer = self.answer(file, "--function", "TOTAL", "--function", "bump", "--arg", "n=2000", "--apply", "--", *SCALAR)
        (verdict,) = verdicts(answer["functions"][0])
        self.assertFalse(verdict.get("classes", {}).get("reassoc"))
        self.assertRegex(verdict["advice"][0]["text"], "^--allow reassoc")
        self.assertIn("no `do` statement", answer["edits"][-1]["reason"])
        self.assertNotIn("vector", file.read_text())
        self.assertTrue(file.read_text().endswith(original[original.index("subroutine") :]))

    def test_fixed_form_and_a_loop_that_has_a_directive(self):
        file = self.write("old.f", "      SUBROUTINE ADD(A, N)\r\n      INTEGER*2 A(N)\r\nCDIR$ NOVECTOR\r\n      DO 10 I = 1, N\r\n"
                                   "        A(I) = A(I) + 1\r\n   10 CONTINUE\r\n      END\r\n")
        self.assertEqual(self.answer(file, "--arg", "n=2000", "--apply")["edits"][0]["state"], "WRITTEN")
        text = file.read_bytes()
        self.assertIn(b"! looptune replaced: CDIR$ NOVECTOR\r\n", text)
        self.assertEqual(text.count(b"\n"), text.count(b"\r\n"))

    def test_a_file_gets_guards_through_the_lock(self):
        self.write("s.f90", "subroutine scale(a, n, by)\n  integer :: a(n), by\n  do i = 1, n\n    a(i) = a(i) / by\n  end do\nend subroutine\n")
        self.assertIn("`by` is 60", self.looptune("tune", "s.f90", "--arg", "n=2000", "--arg", "by=60", "--write-lock", "--", "-O2").stdout)
        self.assertEqual(self.looptune("cc", "flang-22", "-O2", "-S", "s.f90").stderr, "")
        self.assertRegex((self.folder / "s.s").read_text(), r"pmuldq|pmuludq")
        self.write("s.f90", (self.folder / "s.f90").read_text().replace("scale", "shrink"))
        self.assertIn("has another linkage name", self.looptune("cc", "flang-22", "-O2", "-S", "s.f90").stderr)

    def test_a_nest_over_two_subscripts_gets_nest_hints_and_keeps_its_bits(self):
        self.write("p.f90", PRODUCT)
        self.write("main.f90", "real :: a(37, 37), b(37, 37), c(37, 37)\na = reshape([(1.0 / i, i = 1, 37 * 37)], [37, 37])\nb = a - 0.3\n"
                               "call times(a, b, c, 37)\nprint '(z8)', c\nend\n")
        self.assertIn("outer_vectorize", self.looptune("tune", "p.f90", "--arg", "n=48", "--write-lock", "-v", "--", "-O2").stdout)
        self.assertEqual(self.looptune("cc", "flang-22", "-O2", "-S", "p.f90").stderr, "")
        self.assertIn("mulps", (self.folder / "p.s").read_text())
        self.program("clang-22", "-c", "p.s")
        for name, source in (("tuned", "p.o"), ("plain", "p.f90")):
            self.program("flang-22", "-O2", source, "main.f90", "-o", name)
        self.assertEqual(self.program("./tuned").stdout, self.program("./plain").stdout)

    def test_a_product_that_the_next_iteration_adds_allows_no_exact_hint(self):
        nest = "subroutine f(a, b, r, n)\nreal(8) :: a(n, n), b(n)\ndo i = 1, n\ns = 0\ndo j = 1, n\n{}\nend do\n{}\nend do\nend\n"
        for inner, tail in [("s = s + a(i, j)", "r = (r + s) * b(i)"), ("s = s - t\nt = u\nu = a(i, j) * b(j)", "r = r + s")]:
            self.write("a.f90", nest.format(inner, tail).replace("real(8) ::", "real(8) :: r, s, t, u,").replace("s = 0", "s = 0\nt = 1\nu = 2"))
            self.assertRegex(self.looptune("explain", "a.f90", "--", "-O3").stdout, r"for .*adds a product of the iteration before")
        # The inner loop's hints are timed as advice, and so none is the best.
        done = self.looptune("tune", "a.f90", "--arg", "n=48", "--trace", "search", "--", "-O3")
        self.assertRegex(done.stderr, r"loop 1: unroll.* screens at ")
        self.assertNotRegex(done.stderr, r"loop 1: after wave|finalist")

    def test_a_large_triangle_is_timed_on_columns_from_its_middle(self):
        self.write("a.f90", "subroutine f(a, d, n)\nreal(8) :: a(n, n), d(n), s\ndo i = 1, n\ndo j = 1, i - 1\ns = a(j, i)\ndo k = 1, j - 1\n"
                            "s = s - a(k, i) * a(k, j)\nend do\na(j, i) = s / 4096\nend do\nif (a(i, i) > 0) d(i) = a(i, i)\nend do\nend\n")
        self.assertRegex(self.looptune("tune", "a.f90", "--arg", "n=1500", "--budget", "200s", "-v", "--", "-O2").stdout,
                         r"(?s)the 32 after the first 1050 of.*1500 iterations.*106\d iterations")

    def test_the_build_plugin_works_with_flang_and_is_not_held_to_directives(self):
        shutil.copy(KERNELS, self.folder)
        self.write("main.f90", MAIN)
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(app Fortran)\nadd_executable(app main.f90 kernels.f90)\n"
                                     "find_package(LoopTune REQUIRED)\nlooptune_target(app BUDGET 10s)\n")
        self.program("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={BIN.parent}", "-DCMAKE_Fortran_COMPILER=flang-22", f"-DCMAKE_Fortran_FLAGS={' '.join(SCALAR)}")
        self.program("cmake", "--build", "build")
        plain, output = (self.folder / "build" / "app").read_bytes(), self.program("build/app").stdout
        self.assertRegex(self.program("cmake", "--build", "build", "--target", "app-tune").stdout, r"\d+% +[\d.]+x  kernels.f90:10:5 in kernels::dot8\n +\d+ .* at a time")
        (entry,) = json.loads((self.folder / "looptune.lock").read_text())["loops"]
        self.assertEqual((entry["file"], entry["place"]), ("kernels.f90", "kernels.f90:10:5"))
        self.assertIn("interleave_count", entry["hint"])
        self.assertNotIn("note:", self.program("cmake", "--build", "build").stderr)
        self.assertNotEqual((self.folder / "build" / "app").read_bytes(), plain)
        self.assertEqual(self.program("build/app").stdout, output)
        self.looptune("check")


HALO = """\
subroutine wrap(q, n, rows)
  integer, intent(in) :: n, rows
  real, intent(inout) :: q(n + 4, rows)
  integer :: pass
  do pass = 1, 2
    q(1:2, :) = q(n + 1:n + 2, :)
  end do
end subroutine
"""


class Sections(Forced):
    def test_copying_in_place_gives_what_the_runtime_gives(self):
        for element, function in (("real", "kernel_"), ("real(8)", "kernel_"), ("integer(2)", "kernel_"), ("real", "grow_")):
            with self.subTest(element=element, function=function):
                self.applies("pairs/sections.f90", "guard(inline)", "pairs/sections_main.f90", function=f"{function}.section", ELEMENT=element)

    def test_an_assignment_is_tuned_and_the_loop_around_it_keeps_its_identity(self):
        self.write("halo.f90", HALO)
        loops = self.only("halo.f90", "--arg", "n=20", "--arg", "rows=50", "--try", "guard(inline)")["loops"]
        self.assertEqual([(each["loop"]["place"]["line"], each["loop"]["function"]) for each in loops], [(5, "wrap"), (6, "wrap")])
        # Its identity is listed with the assignment's loop in place, and a build with no entry for that has no such loop.
        self.lock(self.fortran_entry("halo.f90", "wrap_", "unroll(disable)", 0, ["-O3"]))
        self.assertNotIn("has changed", self.cc("-O3", "-c", "halo.f90", compiler=("flang-22",)))

    def test_a_program_gets_the_hint(self):
        self.write("halo.f90", HALO + "real :: q(24, 500) = 1\ndo i = 1, 9000\n  call wrap(q, 20, 500)\nend do\nprint *, sum(q)\nend\n")
        self.use_real_clock()
        self.cc("-O2", "halo.f90", "-o", "halo", compiler=("flang-22",))
        self.looptune("record", "--", "./halo")
        self.assertIn("guard(inline)", self.looptune("tune", "--budget", "10s", "--trace", "program").stderr)
