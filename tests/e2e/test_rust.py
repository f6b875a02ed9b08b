"""Bitcode from a real rustc."""

from support import SCALAR, Case, inputs_of, require

require("rustc")


class Rust(Case):
    def test_rust_slices_have_names_with_and_without_debug_information(self):
        self.write("sum.rs", "#[no_mangle]\npub fn total(a: &[i8]) -> i32 { let mut s = 0; for x in a { s += *x as i32; } s }\n")
        for debug, size in (([], "a.1"), (["-g"], "a.length")):
            with self.subTest(debug):
                self.program("rustc", "-O", "-C", "no-prepopulate-passes", "--crate-type=lib", "--emit=llvm-bc", *debug, "sum.rs")
                answer = self.answer("sum.bc", "--function", "total", "--arg", f"{size}=768", "--apply", "--", *SCALAR)
                self.assertEqual(inputs_of(answer["functions"][0])[size], "768")
                self.assertEqual(answer["edits"][0]["state"], "WRITTEN")
