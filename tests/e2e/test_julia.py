"""The Julia package, in a real Julia."""

import json
import re

from support import DOT, INPUTS, SCALAR, Case, require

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


class Julia(Case):
    def setUp(self):
        super().setUp()
        self.write("Project.toml", "")
        self.env["JULIA_LOAD_PATH"] = f"@:{ROOT / 'client' / 'julia'}:@stdlib"

    def julia(self, *arguments, status=0):
        return self.program(JULIA, "--startup-file=no", "--project=.", *arguments, status=status)

    def script(self, text, status=0, clock=SCRIPTED):
        done = self.julia("-e", "using InteractiveUtils, LoopTune\n" + (clock if "LoopTune.tune" in text else "") + text, status=status)
        return done.stdout + done.stderr

    def test_the_packages_own_tests(self):
        self.julia(ROOT / "tests" / "julia" / "runtests.jl")

    def test_a_later_process_gets_the_winner_with_no_daemon_until_the_method_changes(self):
        # This is the package's one real win, of about 10x.
        self.use_real_clock()
        self.assertIn("faster: ", self.script(SUM + "LoopTune.tune(total, rand(Int8, 2048))", clock=""))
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
        for damaged, words in ((text.replace("version = 1", "version = 2"), "from a newer LoopTune"),
                               (text.replace("Expr(", "run("), "winner 1 is damaged"), ("<<<<<<< HEAD\n" + text, "LoopTune.toml:1")):
            store.write_text(damaged)
            self.assertIn(words, self.script(SUM, status=1))

    def test_a_package_is_precompiled_again_with_its_winners(self):
        self.write("Project.toml", 'name = "Sums"\nuuid = "7e0fd3d4-54a3-4a0e-9d0b-1f6f4d5f0001"\n')
        self.write("src/Sums.jl", f"module Sums\nusing LoopTune\nexport total\n{SUM}\nend\n")
        # Even offline, Pkg downloads a registry if it has none.
        self.write("depot/registries/Empty/Registry.toml", 'name = "Empty"\nuuid = "7e0fd3d4-54a3-4a0e-9d0b-1f6f4d5f0002"\n[packages]\n')
        self.env.update(JULIA_DEPOT_PATH=f"{self.folder / 'depot'}:", JULIA_LOAD_PATH="@:@stdlib", JULIA_PKG_OFFLINE="true")
        self.julia("-e", "using Pkg; Pkg.develop(path=ARGS[1])", ROOT / "client" / "julia")
        self.assertIn("faster: ", self.script("using Sums; LoopTune.tune(total, rand(Int8, 2048))"))
        self.assertIn('"llvm.loop.vectorize.width", i64', self.script("using Sums; " + SHOW % "Int8"))
        self.env["JULIA_CPU_TARGET"] = "generic"
        self.write("src/Sums.jl", (self.folder / "src" / "Sums.jl").read_text() + "# Precompile it again.\n")
        self.assertIn('"llvm.loop.vectorize.width", i64', self.script("using Sums; " + SHOW % "Int8"))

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
