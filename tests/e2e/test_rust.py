"""Rust files and cargo projects, with a real rustc."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support import BIN, SCALAR, Case, inputs_of, require

sys.path.append(str(Path(__file__).parent.parent / "bench"))
import forced_lock  # noqa: E402
import rust_exactness  # noqa: E402

require("cargo")
if "LLVM version: 22." not in subprocess.run([require("rustc"), "-vV"], capture_output=True, text=True).stdout:
    require("a rustc on LLVM 22")

EXAMPLE = Path(__file__).parent.parent.parent / "examples" / "cargo"
PRODUCT = """\
#[inline(never)]
pub fn product(c: &mut [f32], a: &[f32], b: &Vec<f32>, n: usize) {
    for i in 0..n {
        for j in 0..=n - 1 {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}
"""


class Files(Case):
    def test_raw_bitcode_has_names_with_and_without_debug_information(self):
        self.write("sum.rs", "#[no_mangle]\npub fn total(a: &[i8]) -> i32 { let mut s = 0; for x in a { s += *x as i32; } s }\n")
        for debug, size in (([], "a.1"), (["-g"], "a.length")):
            with self.subTest(debug):
                self.program("rustc", "-O", "-C", "no-prepopulate-passes", "--crate-type=lib", "--emit=llvm-bc", *debug, "sum.rs")
                answer = self.answer("sum.bc", "--arg", f"{size}=768", "--apply", "--", *SCALAR)
                self.assertEqual(inputs_of(answer["functions"][0])[size], "768")
                self.assertEqual(answer["edits"][0]["state"], "WRITTEN")

    def test_slices_and_vecs_are_made_long_enough_and_a_winner_reaches_the_build(self):
        self.write("my loops.rs", PRODUCT)
        flags = ("--edition=2021", "-O", "--crate-name=loops", "--crate-type=lib")
        function = self.only("my loops.rs", "--arg", "n=48", "--write-lock", "--", *flags)
        self.assertEqual(function["name"], "loops::product")
        inputs = inputs_of(function)
        self.assertIn("f32[2304] in -1..1", inputs["b"])
        self.assertGreaterEqual(min(int(inputs[f"{name}.length"]) for name in "abc"), 2304)
        self.assertNotIn("WRONG_RESULT", [trial["outcome"] for trial in function["trials"]])
        entries = json.loads((self.folder / "looptune.lock").read_text())["loops"]
        self.assertEqual({(each["function"], each["class"]) for each in entries}, {("loops::product", "exact")})
        self.assertIn("guard(checks)", " ".join(each["hint"] for each in entries))
        self.assertEqual(self.looptune("rustc", *flags, "my loops.rs").stderr, "")
        self.assertIn(f"{len(entries)} of {len(entries)} entries apply", self.looptune("check").stdout)

    def test_a_report_speaks_of_the_lock_and_of_no_pragma(self):
        self.write("sum.rs", "pub fn total(a: &[i8]) -> i32 { let mut s = 0; for x in a { s += *x as i32; } s }\n")
        report = self.looptune("tune", "sum.rs", "--no-guards", "--verbose", "--", "-O", "-Cno-vectorize-loops", "--crate-type=lib").stdout
        self.assertIn("vectorize_width", report)
        self.assertIn("--write-lock", report)
        self.assertNotRegex(report, "#pragma|--apply")

    def test_a_reason_has_the_users_name_and_not_the_librarys(self):
        self.write("loops.rs", PRODUCT)
        self.assertIn("long steps through `b", self.looptune("tune", "loops.rs", "--arg", "n=48", "--no-guards", "--verbose").stdout)

    def test_a_trip_count_leaves_out_the_checks_of_indices(self):
        self.write("pairs.rs", "pub fn pairs(a: &[f32], b: &[f32], out: &mut [f32], n: usize) {\n"
                               "  for i in 0..n { out[i] = a[i + 1] * b[i + 3]; }\n}\n")
        (loop,) = self.only("pairs.rs", command="explain")["loops"]
        self.assertEqual(loop["loop"]["model"]["tripCount"], "at most n")

    def test_a_loop_of_the_library_is_named_by_the_users_line(self):
        self.write("dot.rs", "pub fn dot(a: &[i8], b: &[i8]) -> i32 {\n  a.iter().zip(b).map(|(&x, &y)| x as i32 * y as i32)\n    .sum()\n}\n")
        (loop,) = self.only("dot.rs", command="explain")["loops"]
        self.assertEqual((loop["loop"]["calledAt"]["line"], loop["loop"]["libraryFunction"]), (3, "sum"))

    def test_the_number_beside_none_is_no_part_of_a_result(self):
        self.write("find.rs", "pub fn find(values: &[i32]) -> Option<usize> { values.iter().position(|&each| each > 5000) }\n")
        outcomes = {trial["outcome"] for trial in self.only("find.rs", "--try", "search_vectorize(16)")["trials"]}
        self.assertIn("MEASURED", outcomes)
        self.assertNotIn("WRONG_RESULT", outcomes)

    def test_a_function_may_allocate(self):
        self.write("own.rs", "pub fn doubled(values: Vec<u32>) -> u32 {\n  let mut twice = vec![0u32; values.len()];\n"
                             "  for i in 0..values.len() { twice[i] = values[i] ^ 5; }\n  std::hint::black_box(&twice)[0]\n}\n")
        self.assertIn("values.length", inputs_of(self.only("own.rs")))

    def test_what_cannot_be_done_is_refused_with_its_cause(self):
        self.write("loops.rs", PRODUCT)
        self.write("broken.rs", "fn (")
        for words, cause in ((["loops.rs", "--arg", "n=9", "--arg", "length=5"], "panicked, in `core::panicking::panic_bounds_check`"),
                             (["broken.rs"], "broken.rs does not compile"),
                             (["loops.rs", "--", "-O", "-Cinstrument-coverage"], "compiled with -Cinstrument-coverage"),
                             (["loops.rs", "--apply"], "Rust has no pragmas"),
                             (["loops.rs", "--run"], "--run does not take Rust")):
            with self.subTest(words), self.start("tune", *words) as process:
                self.assertIn(cause, "".join(process.communicate()))
                self.assertNotEqual(process.returncode, 0)
        self.assertEqual((self.folder / "loops.rs").read_text(), PRODUCT)


class Launcher(Case):
    FLAGS = ("rustc", "--edition=2021", "-O")

    def setUp(self):
        super().setUp()
        self.write("k.rs", '#![crate_name = "named"]\n' + PRODUCT.replace("pub fn", "#[no_mangle]\npub fn"))

    def lock(self, *flags):
        (nest,) = forced_lock.nests_in(BIN, (*self.FLAGS, *flags), "k.rs", self.folder)
        self.write("looptune.lock", forced_lock.lock_text({nest: "guard(checks)"}))

    def test_an_archive_of_any_name_gets_objects(self):
        self.lock("--crate-type=staticlib")
        self.write("main.c", "void product(); int main(void) { product(8L, 0L, 8L, 0L, (long[]){0, 8, 0}, 0L); }")
        for name, words in (("libnamed.a", ()), ("k.lib", ("-o", "k.lib"))):
            with self.subTest(name):
                self.looptune("cc", *self.FLAGS, "--crate-type=staticlib", "k.rs", *words)
                self.program("gcc", "main.c", name, "-o", "app")
                self.assertIn(b"looptune.lock applied", (self.folder / "app").read_bytes())

    def test_a_hinted_library_can_go_into_lto_and_other_outputs_are_rustcs_own(self):
        self.lock("--crate-type=lib")
        self.looptune("cc", *self.FLAGS, "--crate-type=lib", "k.rs")
        self.write("main.rs", 'fn main() { let mut c = [0.0]; named::product(&mut c, &[2.0], &vec![3.0], 1); print!("{c:?}"); }')
        self.program(*self.FLAGS, "-Clto", "--extern=named=libnamed.rlib", "main.rs")
        self.assertEqual(self.program("./main").stdout, "[6.0]")
        self.assertIn("to emit its own obj", self.looptune("cc", *self.FLAGS, "--crate-type=lib", "--emit=obj,link", "k.rs").stderr)
        self.assertEqual((self.folder / "named.o").read_bytes()[:4], b"\x7fELF")

    def test_a_linker_that_rustc_chooses_is_left_to_it(self):
        fake = self.write("rustc-1.95", '#!/bin/sh\necho "$@"\n')
        fake.chmod(0o755)
        for flag in ("--target=wasm32-unknown-unknown", "-Clinker-flavor=ld"):
            self.assertEqual(self.looptune(fake, "-O", flag, "k.rs").stdout, f"-O {flag} k.rs\n")


class Cargo(Case):
    def setUp(self):
        super().setUp()
        self.env = {name: value for name, value in self.env.items() if not name.startswith(("RUSTC", "RUSTFLAGS", "CARGO_TARGET"))}
        self.env["CARGO_NET_OFFLINE"] = "true"
        self.top = self.folder
        self.folder = Path(shutil.copytree(EXAMPLE, self.top / "checkout", ignore=shutil.ignore_patterns("target", "*.lock")))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))

    def build(self):
        return self.looptune("cargo", "build", "--release").stderr

    def binary(self):
        return (self.folder / "target/release/denoise").read_bytes()

    def tune(self):
        self.looptune("record", "--", "target/release/denoise", "24")
        self.looptune("tune")
        return json.loads((self.folder / "looptune.lock").read_text())["loops"]

    def assert_applies(self, entries):
        self.assertEqual(self.binary().count(b"looptune.lock applied"), len(entries))
        self.assertIn(f"{len(entries)} of {len(entries)} entries apply", self.looptune("check").stdout)

    def fetch_the_dependency(self):
        """cargo takes a folder of vendored crates as it takes a registry."""
        (self.top / "vendor").mkdir()
        shutil.move(self.folder / "filters", self.top / "vendor/filters-0.1.0")
        (self.top / "vendor/filters-0.1.0/.cargo-checksum.json").write_text('{"files": {}}')
        self.edit("Cargo.toml", '{ path = "filters" }', '"0.1"')
        self.write(".cargo/config.toml", f'[source.crates-io]\nreplace-with = "vendor"\n[source.vendor]\ndirectory = "{self.top}/vendor"\n')

    def test_a_project_and_its_dependency_are_tuned_and_the_entries_last(self):
        self.fetch_the_dependency()
        self.program("cargo", "build", "--release")
        plain, printed = self.binary(), self.program("target/release/denoise", "24").stdout
        self.env["CARGO_REGISTRY_TOKEN"] = "a-secret-of-the-user"
        self.assertIn("Compiling filters", self.build())
        del self.env["CARGO_REGISTRY_TOKEN"]
        self.assertEqual(self.binary(), plain)
        self.assertNotIn("Compiling", self.build())
        self.assertFalse([file for file in self.folder.rglob("*") if file.is_file() and b"a-secret-of" in file.read_bytes()])

        entries = self.tune()
        self.assertEqual({each["file"] for each in entries}, {"crate:filters", "src/main.rs"})
        self.assertEqual({each["class"] for each in entries}, {"exact"})
        self.assertIn("rebuild it", self.looptune("check", status=1).stdout)
        self.assertNotIn("looptune:", self.build())
        self.assert_applies(entries)
        self.assertEqual(self.program("target/release/denoise", "24").stdout, printed)
        self.assertNotIn("Compiling", self.build())
        self.assertIn("identical", self.looptune("verify").stdout)

        # Another checkout, with other versions and an edit, is built by plain cargo with one line of configuration.
        self.folder = Path(shutil.copytree(self.folder, self.top / "other checkout", ignore=shutil.ignore_patterns("target", "Cargo.lock")))
        shutil.move(self.top / "vendor/filters-0.1.0", self.top / "vendor/filters-0.1.7")
        self.edit("../vendor/filters-0.1.7/Cargo.toml", "0.1.0", "0.1.7")
        self.edit("Cargo.toml", '"0.1.0"', '"2.0.0"')
        self.edit("src/main.rs", "fn correlate", "pub fn added() {}\n\nfn correlate")
        self.edit(".cargo/config.toml", "[source.crates-io]", '[build]\nrustc-wrapper = "looptune"\n[source.crates-io]')
        self.assertNotIn("looptune:", self.program("cargo", "build", "--release").stderr)
        self.assert_applies(entries)

        self.edit("../vendor/filters-0.1.7/src/lib.rs", "pub fn", "pub fn added() {}\npub fn")
        self.assertIn("lib.rs; build it again first", self.looptune("record", "--", "target/release/denoise", "24", status=1).stderr)
        self.edit("src/main.rs", "sum += signal", "sum -= signal")
        self.assertRegex(self.build(), "src/main.rs: the hint for .* is not applied: the loop has changed")
        (self.folder / "looptune.lock").unlink()
        self.build()
        self.assertNotIn(b"looptune.lock applied", self.binary())

    def test_under_lto_the_program_is_one_unit_and_another_rustc_builds_it_unhinted(self):
        self.edit("Cargo.toml", "[workspace]", '[workspace]\n[profile.release]\nlto = "thin"\npanic = "abort"')
        self.build()
        printed = self.program("target/release/denoise", "24").stdout
        entries = self.tune()
        self.assertEqual({each["file"] for each in entries}, {"src/main.rs"})
        self.assertIn("filters/src/lib.rs", {each["place"].split(":")[0] for each in entries})
        self.build()
        self.assert_applies(entries)
        self.assertEqual(self.program("target/release/denoise", "24").stdout, printed)

        other = self.write("../other/rustc", f'#!/bin/sh\n[ "$1" = -vV ] || exec {require("rustc")} "$@"\n{require("rustc")} -vV | sed "s/LLVM version: 22/LLVM version: 19/"\n')
        other.chmod(0o755)
        self.env["RUSTC"] = str(other)
        self.assertEqual(self.build().count("looptune: note: hints need a rustc on LLVM 22"), 1)
        self.assertNotIn(b"looptune.lock applied", self.binary())
        self.assertIn("hints need a rustc on LLVM 22", self.looptune("record", "--", "target/release/denoise", "24", status=1).stderr)


class Generated(Case):
    def test_results_memory_and_panics_are_the_same(self):
        for outcome in rust_exactness.outcomes(BIN, seed=1, count=100):
            self.assertEqual(outcome.difference, "")
            self.assertGreater(outcome.entries - outcome.withheld, outcome.kernels // 2)
            self.assertTrue(outcome.calls / 10 < outcome.panics < outcome.calls / 2)
