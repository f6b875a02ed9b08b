"""Inputs with no harness. Most kernels here trap unless they get what the test expects."""

import json
import struct

from support import DOT, SCALAR, Case, inputs_of, verdicts

# Nothing gains this much, so the search ends early.
BRIEF = ("--min-gain", "9000%")


class Inputs(Case):
    def inputs(self, source, *arguments, name="kernel.c"):
        return inputs_of(self.only(self.write(name, source), *BRIEF, *arguments))

    def test_buffers_are_as_large_as_the_function_touches(self):
        source = "void f(double *to, const short *from, int n) { for (int i = 0; i < n; i++) to[3 * i] = from[i - 2] + from[i + 5]; }"
        self.assertEqual(self.inputs(source, "--arg", "n=100"), {"n": "100", "to": "double[298]", "from": "short[107] in -32768..32767"})

    def test_arrays_of_any_rank(self):
        source = """void f(int n, float vla[n][n], float (*fixed)[4][8], float **rows) {
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) vla[i][j] = fixed[i][3][7] + rows[i][j]; }"""
        function = self.only(self.write("rank.c", source), *BRIEF, "--arg", "n=10")
        values = [each["value"] for each in function["workloads"][0]["inputs"]]
        self.assertEqual(values, ["10", "float[100]", "float[320] in -1..1", "pointer[10]", "float[10] in -1..1 each"])

    def test_globals_defined_initialised_and_external(self):
        source = """float out[512]; int count; float *in; extern float weights[]; int shift = 2;
          void f(void) { if (shift != 2) __builtin_trap(); for (int i = 0; i < count; i++) out[i] = in[i] * weights[i + shift]; }"""
        self.assertEqual(self.inputs(source, "--arg", "count=300"),
                         {"count": "300", "out": "float[300]", "in": "float[300] in -1..1", "weights": "float[302] in -1..1"})

    def test_structs_by_pointer_by_value_and_as_a_result(self):
        source = """typedef struct { int width, unused; unsigned char *pixels; } Image;
          typedef struct { float gain, bias; int times; } Small;
          typedef struct { double lane[5]; long first; } Big;
          Big f(const Image *image, Small small, Big big) {
            if (small.times != 7 || small.bias != 0.25f || big.first != 2) __builtin_trap();
            for (long i = big.first; i < image->width; i++) big.lane[i % 5] += image->pixels[i] * small.gain;
            return big; }"""
        inputs = self.inputs(source, "--arg", "image->width=64", "--arg", "times=7", "--arg", "small.bias=0.25", "--arg", "first=2")
        self.assertEqual((inputs["image.width"], inputs["image.pixels"]), ("64", "unsigned char[64] in 0..255"))
        self.assertNotIn("image.unused", inputs)

    def test_this_spans_vectors_and_iterator_pairs(self):
        source = """#include <span>
          #include <vector>
          struct Base { float scale; };
          struct Filter : Base { std::vector<float> taps; void run(std::span<const float>, std::vector<float> &, std::vector<int>, const int *, const int *); };
          void Filter::run(std::span<const float> in, std::vector<float> &out, std::vector<int> copy, const int *begin, const int *end) {
            if (taps.size() != 3 || out.size() != 50 || copy.size() != 9 || end - begin != 20) __builtin_trap();
            for (std::size_t i = 0; i < in.size(); i++) out[i] = in[i] * taps[2] * scale;
          }"""
        sizes = [f"--arg={each}" for each in ("taps.size=3", "size=50", "copy.size=9", "end.size=20")]
        inputs = self.inputs(source, *sizes, "--", "-std=c++20", name="filter.cpp")
        self.assertEqual((inputs["in.size"], inputs["this.taps.size"], inputs["in"]), ("50", "3", "float[50] in -1..1"))

    def test_very_many_pointers_and_exceptions_at_other_sizes(self):
        file = self.write("deep.cpp", """#include <complex>
          #include <vector>
          void cube(short ***a, int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < 256; k++) a[i][j][k] *= 3; }
          void product(std::vector<std::complex<float>> &a, const std::vector<std::complex<float>> &b) { for (size_t i = 0; i < a.size(); i++) a[i] *= b[i]; }
          struct Matrix { int rows, columns; std::vector<short> cells; };
          void scale(Matrix &m) { for (int i = 0; i < m.rows; i++) for (int j = 0; j < m.columns; j++) m.cells.at(i * m.columns + j) *= 3; }""")
        functions = self.functions(file, "--arg", "n=8", "--arg", "a.size=8", "--", *SCALAR, "-fno-unroll-loops")
        self.assertEqual(verdicts(functions["cube"])[2]["kind"], "FASTER")
        self.assertTrue(functions["product"]["trials"])
        self.assertEqual(inputs_of(functions["scale"])["m.cells.size"], "16384")

    def test_a_linked_file_may_be_of_the_other_language(self):
        other = self.write("twice.cpp", 'extern "C" int twice(int x) { return 2 * x; }')
        source = "struct P { int x, on; }; int twice(int); void f(struct P *p, int n) { while (n--) if (p[n].on) p[n].x = twice(n); }"
        self.assertEqual(self.inputs(source, "--link", other, "--arg", "on=1", "--", "-std=c11")["on"], "1")

    def test_a_range_a_constant_and_a_files_bytes(self):
        source = """void f(const int *range, const float *same, const short *file, int *out, int n) {
          for (int i = 0; i < n; i++) { if (range[i] < -5 || range[i] > 5 || same[i] != 1.5f || file[i] != i) __builtin_trap(); out[i] = range[i]; } }"""
        data = self.write("ramp.bin", struct.pack("5000h", *range(5000)))
        inputs = self.inputs(source, "--arg", "n=5000", "--arg", "range=-5..5", "--arg", "same=1.5", "--arg", f"file=@{data}")
        self.assertEqual([inputs[name] for name in ("range", "same", "file")], ["int[5000] in -5..5", "float[5000] of 1.5", "short[5000] from a file"])

    def test_plausible_values_for_indices_divisors_text_and_offsets(self):
        functions = self.functions(self.write("plausible.c", """
          float gather(const float *t, const unsigned long *at, int n) { float s = 0; for (int i = 0; i < n; i++) s += t[at[i]]; return s; }
          void divide(int *a, const unsigned char *b, int n) { for (int i = 0; i < n; i++) a[i] /= b[i]; }
          int spaces(const char *s) { int c = 0; for (; *s; s++) c += *s == ' '; return c; }
          void part(void *a, int start, int stop) { for (int i = start; i < stop; i++) ((double *)a)[i] += 1; }"""), *BRIEF)
        for function in functions.values():
            self.assertEqual(function["workloads"][0]["tripCounts"], [1024], function["name"])
            self.assertTrue(all(each["madeUp"] for each in function["workloads"][0]["inputs"]))
        self.assertEqual(inputs_of(functions["part"])["a"], "double[1024] in -1..1")

    def test_a_loop_that_the_inputs_do_not_reach_says_so(self):
        file = self.write("gated.c", "void f(int *a, int mode, int n) { if (mode == 77) for (int i = 0; i < n; i++) a[i] *= 3; }")
        self.assertIn("never runs; set what leads to it with --arg", verdicts(self.only(file))[0]["reason"])
        self.assertEqual(verdicts(self.only(file, "--arg", "mode=77", *BRIEF))[0]["kind"], "KEEP_DEFAULT")

    def test_a_missing_symbol_on_a_cold_path_does_no_harm(self):
        self.assertIn("a", self.inputs("void report(void); void f(int *a, int n) { if (n < 0) report(); while (n--) a[n] *= 3; }"))

    def test_ir_and_bitcode_with_and_without_debug_information(self):
        source = self.write("dot.c", DOT)
        for name, flags, size in (("dot.ll", ["-S", "-g"], "n"), ("dot.bc", ["-c"], "arg2")):
            self.program("clang-22", "-O3", "-march=native", "-Xclang", "-disable-llvm-passes", "-emit-llvm", *flags, source, "-o", name)
            function = self.only(name, "--arg", f"{size}=96", *BRIEF)
            self.assertEqual(function["workloads"][0]["tripCounts"], [96])
            self.assertGreater(function["loops"][0]["loop"]["byDefault"]["width"], 1)

    def test_flags_from_a_compilation_database(self):
        file = self.write("src/sized.c", '#include "size.h"\nvoid f(int *a) { for (int i = 0; i < SIZE * TIMES; i++) a[i] *= 3; }')
        self.write("include/size.h", "#define SIZE 100")
        entry = {"directory": str(self.folder), "file": "src/sized.c", "command": "gcc -O2 -Werror -Wlogical-op -Iinclude -DTIMES=7 -MD -o sized.o -c src/sized.c"}
        database = self.write("out/compile_commands.json", json.dumps([entry]))
        answer = self.answer(file, "-p", "out", *BRIEF)
        self.assertEqual(answer["compilation"], {"compiler": "clang-22", "flags": ["-O2", "-Werror", "-Wlogical-op", "-Iinclude", "-DTIMES=7"], "origin": str(database)})
        self.assertIn("gcc, is not clang 22", answer["notes"][0])
        self.assertEqual(answer["functions"][0]["workloads"][0]["tripCounts"], [700])
        self.assertEqual(sorted(each.name for each in self.folder.iterdir()), ["home", "include", "out", "src"])

    def test_selection_by_line_and_by_name(self):
        file = self.write("two.cpp", """namespace space { void nest(int *a, int n) {
          for (int i = 0; i < n; i++) {
            a[i] = 0;
            for (int j = 0; j < n; j++)
              a[i] ^= a[j];
          } } }
          void other(int *a, int n) { while (n--) a[n] *= 3; }""")

        def lines(*arguments):
            return [loop["loop"]["place"]["line"] for each in self.answer(file, *arguments, command="explain")["functions"] for loop in each["loops"]]

        self.assertEqual(lines(), [2, 4, 7])
        self.assertEqual([lines("--line", line) for line in "2345"], [[2], [2], [4], [4]])
        for name in ("nest", "space::nest", "_ZN5space4nestEPii"):
            self.assertEqual(lines("--function", name), [2, 4])
