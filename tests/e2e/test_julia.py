"""The Julia package, in a real Julia."""

import json
import os
import re
import shutil
import subprocess

from support import BIN, DOT, INPUTS, REAL_BIN, SCALAR, Case, require

JULIA = require("julia")
ROOT = INPUTS.parent.parent

SUM = """
@tunable function total(a)
    sum = Int32(0)
    @loopinfo vectorize=false @inbounds for i in eachindex(a)
        sum += a[i]
    end
    return sum
end
"""
SCRIPTED = f'include(raw"{ROOT / "tests/julia/scripted_clock.jl"}")\n'
SHOW = "code_llvm(stdout, total, (Vector{%s},); raw=true, dump_module=true, optimize=false)"
LOAD_PATH = f"@:{ROOT / 'client' / 'julia'}:@stdlib"
# It holds the precompiled package for all tests.
SHARED_DEPOT = REAL_BIN.parent / "julia-depot"

ROWS = """
term(x) = x * x
@tunable function rows!(y, A)
    for i in axes(A, 1)
        total = zero(eltype(A))
        for j in axes(A, 2)
            total += term(A[i, j])
        end
        y[i] = total
    end
    return y
end
A = reshape(sqrt.(1.0f0:5120), 128, 40)
"""
# Prints whether the result is right, and whether any compiled nest is loaded.
LOADED = 'any(contains("depot/looptune/"), Base.Libc.Libdl.dllist())'
USE_ROWS = f'print(rows!(zeros(Float32, 128), A) == [foldl(+, term.(row)) for row in eachrow(A)], " ", {LOADED})'

# As the first release wrote it for SUM.
VERSION_1 = """version = 1

[[winner]]
classes = []
code = "6aa93e4a37637a3c"
cpu = "%s"
interval = [3.9, 4.1]
julia = "1.12, LLVM 18"
method = "Main.total"
speedup = 4.0
types = "Base.Vector{Core.Int8}"

    [winner.loops]
    1 = "Expr(:loopinfo, (Symbol(\\"llvm.loop.vectorize.width\\"), 16))"
"""


class Julia(Case):
    @classmethod
    def setUpClass(cls):
        subprocess.run([JULIA, "--startup-file=no", "-e", "using LoopTune"], check=True, capture_output=True,
                       env={**os.environ, "JULIA_DEPOT_PATH": f"{SHARED_DEPOT}:", "JULIA_LOAD_PATH": LOAD_PATH})

    def setUp(self):
        super().setUp()
        self.write("Project.toml", "")
        self.env.update(JULIA_LOAD_PATH=LOAD_PATH, JULIA_DEPOT_PATH=f"{self.folder / 'depot'}:{SHARED_DEPOT}:")

    def julia(self, *arguments, status=0):
        return self.program(JULIA, "--startup-file=no", "--project=.", *arguments, status=status)

    def script(self, text, status=0, clock=SCRIPTED):
        done = self.julia("-e", "using InteractiveUtils, LoopTune\n" + (clock if "LoopTune.tune" in text else "") + text, status=status)
        return done.stdout + done.stderr

    def test_the_packages_own_tests(self):
        self.julia("--threads=2", ROOT / "tests" / "julia" / "runtests.jl")

    def test_generated_methods_give_and_throw_what_they_do_in_plain_julia(self):
        counts = dict(each.split("=") for each in self.julia(ROOT / "tests" / "julia" / "generated.jl", "1", "16").stdout.split())
        self.assertEqual(counts["different"], "0")
        self.assertGreaterEqual(int(counts["hinted"]), 3)
        self.assertGreater(int(counts["thrown"]), 0)

    def test_a_compiled_winner_is_used_only_where_it_was_made_for(self):
        self.assertIn("outer_vectorize", self.script(ROWS + "LoopTune.tune(rows!, zeros(Float32, 128), A)"))
        self.looptune("daemon", "stop")
        store, libraries = self.folder / "LoopTune.toml", self.folder / "depot" / "looptune"
        text = store.read_text()
        self.assertIn("version = 2", text)
        self.assertLess(len(text), 800)
        self.assertEqual(self.script(ROWS + USE_ROWS), "true true")
        for library in libraries.glob("*.so"):
            library.write_text("damaged")
        self.assertEqual(self.script(ROWS + USE_ROWS), "true true")
        shutil.rmtree(libraries)
        self.assertEqual(self.script(ROWS + USE_ROWS), "true true")
        self.assertFalse(list(self.home.glob("*.sock")))

        self.assertEqual(self.script(ROWS.replace("x * x", "x * x * x") + USE_ROWS), "true false")
        # The last would reorder the sum.
        for edited in (re.sub(r'cpu = ".*"', 'cpu = "another"', text), text.replace("outer_vectorize", "no_such_hint"),
                       re.sub(r'(?s)\[winner.loops\].*', '[winner.loops]\n"1.2" = "vectorize_width(8)"\n', text)):
            store.write_text(edited)
            self.assertEqual(self.script(ROWS + USE_ROWS), "true false")
        store.write_text(text)
        self.env["LOOPTUNE"] = "/no/such/program"
        self.assertEqual(self.script(ROWS + USE_ROWS), "true false")

    def test_a_real_win(self):
        # This is the package's only one, of about 10x.
        self.use_real_clock()
        self.assertRegex(self.script(ROWS + "LoopTune.tune(rows!, zeros(Float32, 128), A); " + USE_ROWS, clock=""), "(?s)faster: .*true true$")

    def test_version_1_still_loads(self):
        self.write("LoopTune.toml", VERSION_1 % self.julia("-e", "print(Sys.CPU_NAME)").stdout)
        self.assertIn('"llvm.loop.vectorize.width", i64 16', self.script(SUM + SHOW % "Int8"))

    def test_a_later_process_gets_loopinfo_with_no_looptune_until_the_method_changes(self):
        self.assertIn("faster: ", self.script(SUM + "LoopTune.tune(total, rand(Int8, 2048))"))
        self.looptune("daemon", "stop")
        self.env["LOOPTUNE"] = "/no/such/program"
        hinted = r'"llvm.loop.vectorize.width", i64'
        self.assertIn(hinted, self.script("\n\n" + SUM + SHOW % "Int8"))
        self.assertNotIn(hinted, self.script(SUM + SHOW % "Int16"))
        self.assertNotIn(hinted, self.script(SUM.replace("+=", "-=") + SHOW % "Int8"))

        store = self.folder / "LoopTune.toml"
        text = store.read_text()
        store.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        self.assertIn(hinted, self.script(SUM + SHOW % "Int8"))
        store.write_text(re.sub(r'cpu = ".*"', 'cpu = "another"', text))
        self.assertNotIn(hinted, self.script(SUM + SHOW % "Int8"))
        for damaged, words in ((text.replace("version = 1", "version = 3"), "from a newer LoopTune"),
                               (text.replace("Expr(", "run("), "winner 1 is damaged"), ("<<<<<<< HEAD\n" + text, "LoopTune.toml:1")):
            store.write_text(damaged)
            self.assertIn(words, self.script(SUM, status=1))

    def test_the_installed_example_is_precompiled_again_with_its_winners(self):
        self.program("cmake", "--install", REAL_BIN.parent, "--prefix", "prefix")
        prefix = self.folder / "prefix"
        shutil.copy(BIN / "looptune-worker", prefix / "bin")
        shutil.copytree(prefix / "share/doc/looptune/examples/Filters", self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("Manifest.toml", "LoopTune.toml"))
        source = self.folder / "src" / "Filters.jl"
        source.write_text(source.read_text().removesuffix("end\n") + SUM + "fir!(zeros(Float32, 2), ones(Float32, 3), ones(Float32, 2))\nend\n")
        # Even offline, Pkg downloads a registry if it has none.
        self.write("depot/registries/Empty/Registry.toml", 'name = "Empty"\nuuid = "7e0fd3d4-54a3-4a0e-9d0b-1f6f4d5f0002"\n[packages]\n')
        # The package finds the looptune that it was installed with.
        self.env.update(JULIA_DEPOT_PATH=f"{self.folder / 'depot'}:", JULIA_LOAD_PATH="@:@stdlib", JULIA_PKG_OFFLINE="true", PATH=os.defpath)
        self.julia("-e", "using Pkg; Pkg.develop(path=ARGS[1])", prefix / "share/looptune/julia")
        printed = self.script('include("tune.jl"); LoopTune.tune(Filters.total, rand(Int8, 2048))')
        self.assertEqual(printed.count("faster: "), 3, printed)
        self.looptune("daemon", "stop")
        use = f"using Filters: fir!, total; print(fir!(zeros(Float32, 64), ones(Float32, 66), ones(Float32, 3)) == fill(3, 64), {LOADED}); " + SHOW % "Int8"
        self.assertRegex(self.script(use), r'(?s)^truetrue.*"llvm.loop.vectorize.width", i64')
        self.env["JULIA_CPU_TARGET"] = "generic"
        source.write_text(source.read_text() + "# Precompile it again.\n")
        self.assertRegex(self.script(use), r'(?s)^truetrue.*"llvm.loop.vectorize.width", i64')

    def test_a_retune_that_cannot_tell_keeps_the_winner(self):
        self.script(SUM + "LoopTune.tune(total, rand(Int8, 2048))")
        before = (self.folder / "LoopTune.toml").read_text()
        noisy = "@eval LoopTune heat(timer::CallTimer, versions::Vector{Vector{Function}}, rounds::Int, per_block::Int) = "
        noisy += "(times=[fill(at == 1 ? 1.0 : 1.5, rounds) for at in eachindex(versions)], probes=ones(rounds), quickest=1.0)\n"
        self.assertIn("(stored)", self.script(SUM + noisy + "LoopTune.tune(total, rand(Int8, 2048); retune=true)"))
        self.assertEqual((self.folder / "LoopTune.toml").read_text(), before)

    def test_emitted_loopinfo_is_pasted_into_julia(self):
        file = self.write("dot.c", DOT)
        nested = 'Expr(:loopinfo, (Symbol("llvm.loop.vectorize.width"), 16), (:alone,), (:outer, (:inner, (true, -3))))'
        printed = self.looptune("tune", file, "--arg", "n=768", "--emit", "julia", "--", *SCALAR).stdout
        (emitted,) = re.findall(r"Expr\(:loopinfo.*", printed)
        ir_with = lambda hint: self.script(f"@eval total(a) = (s = 0; for x in a; s += x; $({hint}); end; s)\n" + SHOW % "Int8")
        width = re.search(r'vectorize.width"\), (\d+)', emitted)[1]
        self.assertIn(f'!{{!"llvm.loop.vectorize.width", i64 {width}}}', ir_with(emitted))

        # Julia and looptune read one text as the same tree.
        trial = next(each for each in self.only(file, "--try", nested, "--", *SCALAR)["trials"] if each["requested"])
        self.assertEqual(json.dumps(trial["variant"]).count('"tuple"'), 5)
        for node in ('!{!"alone"}', '!{!"outer", !', '!{!"inner", !', "!{i1 true, i64 -3}"):
            self.assertIn(node, ir_with(nested))
