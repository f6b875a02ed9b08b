"""For tests that write their own lock."""

import json
import re

from support import BIN, Case

PLUGIN = BIN.parent / "lib" / "LoopTunePasses.so"
FLAGS = ["-O3", "-march=x86-64-v2"]
WIDE = "vectorize_width(32) interleave_count(2)"
REMARK = "vectorization width: 32, interleaved count: 2"


class Locked(Case):
    def entry(self, file, function, hint, /, index=0, flags=FLAGS, **changes):
        self.program("clang-22", *flags, "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", file, "-o", "ids.bc")
        return self.entry_in_dump(file, function, hint, index, **changes)

    def entry_in_dump(self, file, function, hint, /, index, **changes):
        listed = self.program("opt-22", f"-load-pass-plugin={PLUGIN}", "-passes=print<looptune-identities>", "-disable-output", "ids.bc")
        name, code, ordinal, target = re.findall(rf"^(\S*{function}\S*): (\w+) (\d+) for (.*)", listed.stdout, re.M)[index]
        return {"place": f"{file}:{function}", "hint": hint, "class": "exact", "speedup": 2, "target": target, "file": file, "function": name,
                "llvm": self.program("llvm-config-22", "--version").stdout.strip(), "code": code, "ordinal": int(ordinal), "names_options": True, **changes}

    def lock(self, *entries):
        return self.write("looptune.lock", json.dumps({"looptune_lock": 1, "loops": entries}, indent=2))

    def cc(self, *arguments, compiler=("clang-22",), status=0):
        done = self.looptune("cc", *compiler, *arguments, status=status)
        return done.stderr + done.stdout  # The linker's remarks go to the second.

    def code(self, file, *flags, launcher=True):
        command = ["clang-22", *FLAGS, *flags, "-c", file, "-o", "code.o"]
        self.program(*([BIN / "looptune", "cc"] if launcher else []), *command)
        return self.without_evidence("code.o")

    def without_evidence(self, file):
        """The object's bytes, less the section in which the plugin names the entries that it applied."""
        self.program("llvm-objcopy-22", "-R", ".comment", file, "bare.o")
        return (self.folder / "bare.o").read_bytes()
