"""For tests that force one hint onto a small program, and compare that with its plain build."""

import re

from locked import PLUGIN, Locked
from support import INPUTS


class Forced(Locked):
    def force(self, file, hint, *more, flags=("-O2",), function="kernel", index=0, **holes):
        """Returns what the hinted build said, or else whether its code differs from the plain one's.

        The outputs must be equal. `holes` are words of the file, and what stands in their place.
        """
        for name in (file, *more, "pairs/run.h"):
            self.write(name, re.sub(r"\w+", lambda word: holes.get(word[0], word[0]), (INPUTS / "exact" / name).read_text()))
        compiler = {"f90": "flang-22", "cpp": "clang++-22", "c": "clang-22"}[file.rpartition(".")[2]]
        self.lock()
        entry = self.fortran_entry(file, function, hint, index, flags) if compiler == "flang-22" else self.entry(file, function, hint, index, flags)
        self.lock({**entry, "target": entry["target"].replace("-O3", flags[0])})
        command = [*flags, file, *more, "-lm", "-fuse-ld=lld", "-Wl,--build-id=none"]
        self.program(compiler, *command, "-o", "plain")
        said = self.cc(*command, "-o", "hinted", compiler=(compiler,))
        self.assertNotRegex(said, "has changed|was tuned")
        self.assertEqual(self.program("./hinted").stdout, self.program("./plain").stdout)
        return said or ("same" if self.without_evidence("plain") == self.without_evidence("hinted") else "applied")

    def fortran_entry(self, file, function, hint, index, flags):
        self.program("flang-22", *flags, f"-fpass-plugin={PLUGIN}", "-Xflang", "-load", "-Xflang", PLUGIN, "-mllvm", "-looptune-dump=ids.bc",
                     "-c", file, "-o", "empty.o")
        return self.entry_in_dump(file, function, hint, index)

    def keep_their_outputs(self, cases):
        """Each case names a kernel and its main in inputs/exact/pairs, and has its flags, its loop's index and the hint."""
        for file, flags, index, hint in cases:
            with self.subTest(file):
                self.force(f"pairs/{file}", hint, f"pairs/{file.replace('.', '_main.')}", flags=flags.split(), index=index)

    def applies(self, *arguments, **options):
        self.assertEqual(self.force(*arguments, **options), "applied")

    def declines(self, reason, *arguments, **options):
        self.assertRegex(self.force(*arguments, **options), f"is not applied: .*{reason}")
