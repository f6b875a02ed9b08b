"""Writes a lock that forces hints, of the class exact, onto every loop of some source files.

    forced_lock.py BIN --kind outer_vectorize --seed 3 a.c b.c -- clang-22 -O2 -Iinclude > looptune.lock

Run it in the lock's folder, with the build's flags. Fortran files come in the order in which they are compiled.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random

LLVM_KINDS = ("vectorize", "interleave", "unroll", "unroll_and_jam", "distribute")
GUARD_KINDS = ("guard", "guard_value", "guard_cpu")
NEST_KINDS = ("outer_vectorize", "outer_jam", "outer_split", "outer_interchange", "outer_tile", "outer_schedule", "outer_fuse", "outer_interior",
              "outer_choose_loads", "outer_reorder", "outer_skew", "outer_time_tile", "outer_prefetch", "search_vectorize")
KINDS = LLVM_KINDS + GUARD_KINDS + NEST_KINDS
NEST_CLAUSE = re.compile(rf"(outer_pack|{'|'.join(NEST_KINDS)})\(\w+\)")


@dataclass(eq=False)
class Loop:
    file: str
    function: str
    code: str
    ordinal: int
    target: str
    inner: list["Loop"] = field(default_factory=list)

    @property
    def level(self) -> int:
        """Of x86-64, where the build names one. A guard on the CPU must ask for more."""
        return max(map(int, re.findall(r"x86-64-v(\d)", self.target)), default=1)

    def preorder(self) -> Iterator["Loop"]:
        yield self
        for each in self.inner:
            yield from each.preorder()


Hints = dict[Loop, str]


def nests_in(binaries: Path, command: Sequence[str], file: str, folder: Path) -> list[Loop]:
    """The outermost loops of a file, as the command's compiler hands them to the lock."""
    plugin = binaries.parent / "lib" / "LoopTunePasses.so"
    is_rust = command[0] == "rustc"
    with tempfile.NamedTemporaryFile(suffix=".bc") as bitcode:
        if "flang" in command[0]:
            stop = [f"-fpass-plugin={plugin}", "-Xflang", "-load", "-Xflang", str(plugin), "-mllvm", f"-looptune-dump={bitcode.name}", "-o", "/dev/null"]
        elif is_rust:
            stop = ["--emit=llvm-bc", "-Cno-prepopulate-passes", "-Ccodegen-units=1", "-o", bitcode.name]
        else:
            stop = ["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-o", bitcode.name]
        subprocess.run([*command, *["-c"] * (not is_rust), file, *stop], cwd=folder, check=True, capture_output=True, text=True)
        listed = subprocess.run(["opt-22", f"-load-pass-plugin={plugin}", "-passes=print<looptune-identities>,function(print<loops>)", "-disable-output",
                                 bitcode.name], check=True, capture_output=True, text=True)
    # LLVM prints a function's nests from the last to the first.
    depths = [int(depth) for function in listed.stderr.split("Loop info for function")
              for nest in reversed(re.split(r"(?=Loop at depth 1 )", function)) for depth in re.findall(r"Loop at depth (\d+)", nest)]
    level = "-O3" if is_rust else next(each for each in reversed(command) if each.startswith("-O"))
    replaced = f" instead of rustc {version_of('rustc', '-V').split()[1]}" if is_rust else ""
    nests: list[Loop] = []
    around: list[Loop] = []
    for depth, (function, code, ordinal, target) in zip(depths, re.findall(r"(?m)^(.+): (\w+) (\d+) for (.*)", listed.stdout), strict=True):
        loop = Loop(file, function, code, int(ordinal), target.replace("-O3", level) + replaced)
        (around[depth - 2].inner if depth > 1 else nests).append(loop)
        around[depth - 1:] = [loop]
    return nests


def llvm_hint(random: Random, kind: str) -> str:
    pick = random.choice
    width = f"vectorize_width({pick([2, 4, 4, 8, 8, 16])})"
    return {"vectorize": f"{pick([width, width, width, 'vectorize(enable)', 'vectorize(disable)'])} " +
                         pick(["", "interleave_count(1)", "interleave_count(1)", "interleave_count(2)", "vectorize_predicate(enable)", "unroll_count(2)"]),
            "interleave": f"interleave_count({pick([2, 4])})",
            "unroll": pick(["unroll(full)", "unroll(full)", "unroll(disable)", "unroll(enable)", f"unroll_count({pick([2, 3, 8])})"]),
            "unroll_and_jam": f"unroll_and_jam({pick([2, 3, 4])})",
            "distribute": f"distribute(enable) {pick(['', width])}"}[kind].replace("vectorize(disable) vectorize_predicate(enable)", "vectorize(disable)")


def guards(random: Random, kind: str, nest: Loop) -> str:
    pick = random.choice
    values = pick([f"count0={pick([2, 4, 16])}", f"count0={pick([2, 4, 16])}", "count0=4, count1=4", "count1=4", "stride0=4", "divisor0=4", "flag0=1"])
    chances = {"guard(no_overlap)": 0.7, "guard(errno)": 0.4, "guard(extremes)": 0.4, "guard(checks)": 0.4, "guard(inline)": 0.4, "guard(libm)": 0.5,
               f"guard_min_trips({pick([2, 4, 8])})": 0.2,
               "guard_max_trips(17)": 0.05, f"guard_value({values})": 1 if kind == "guard_value" else 0.08,
               f"guard_cpu({pick([3, 3, 4] if nest.level < 3 else [4])})": 0 if nest.level == 4 else 1 if kind == "guard_cpu" else 0.15}
    return " ".join(clause for clause, chance in chances.items() if random.random() < chance) or "guard_min_trips(1)"


def nest_clauses(random: Random, kind: str, nest: Loop) -> Hints:
    pick = random.choice
    if kind == "search_vectorize":
        return {each: f"search_vectorize({pick([2, 4, 8, 32])})" for each in nest.preorder() if not each.inner}
    if kind == "outer_fuse":
        first = pick([each.inner[0] for each in nest.preorder() if len(each.inner) > 1] + [nest])
        count = pick([2, 2, 2, 3])
        return {first: f"outer_fuse({count}) {f'guard_siblings({count})' * (first is nest)} {pick(['', '', 'outer_vectorize(4)', 'outer_jam(2)']) * bool(first.inner)}"}
    if kind == "outer_choose_loads" or kind == "outer_vectorize" and random.random() < 0.5:
        return {each: f"{'outer_choose_loads(enable)' * (kind == 'outer_choose_loads')} outer_vectorize({pick([2, 4, 8, 16])})"
                      + " outer_pack(enable)" * (random.random() < 0.1) for each in nest.preorder() if not each.inner}
    if kind == "outer_reorder":
        return {each: f"outer_reorder(enable) {pick(['', 'outer_vectorize(4)'])}" for each in nest.preorder() if not each.inner}
    if kind == "outer_interior":
        return {pick(list(nest.preorder())): f"outer_interior(enable) {pick(['', 'outer_vectorize(4)'])}"}
    if kind == "outer_prefetch":
        return {each: f"outer_prefetch({pick([2, 4, 16])})" for each in nest.preorder() if not each.inner}
    if kind == "outer_schedule":
        return {nest: "outer_schedule(polly)"}
    # A loop with none inside may get some by inlining.
    loop = pick([each for each in nest.preorder() if each.inner] or [nest])
    lanes, jam = f"outer_vectorize({pick([2, 4, 4, 8, 16])})", f"outer_jam({pick([2, 3, 4])})"
    clauses = {loop: {"outer_vectorize": lanes, "outer_jam": jam, "outer_split": f"{pick([lanes, jam])} outer_split(enable)",
                      "outer_skew": f"outer_skew({pick([2, 2, 3])})", "outer_time_tile": f"outer_time_tile({pick([2, 4])})",
                      "outer_interchange": "outer_interchange(enable)", "outer_tile": f"outer_tile({pick([2, 3, 4, 16])})"}[kind]}
    if loop is not nest and random.random() < 0.3:
        clauses[nest] = pick(["outer_jam(2)", "outer_tile(4)"])
    return clauses


def choose_hints(random: Random, kind: str, nest: Loop, callee: str = "") -> Hints:
    """Hints of one kind for a nest. In a guarded copy, the innermost loops may get LLVM's hints as well.

    `callee` is the function that the nest is expected to call through a pointer.
    """
    loops = list(nest.preorder())
    if kind == "unroll_and_jam":
        return {each: llvm_hint(random, kind) for each in loops if each.inner and not each.inner[0].inner}
    if kind in LLVM_KINDS:
        return {each: llvm_hint(random, kind) for each in loops if not each.inner or kind == "unroll" and random.random() < 0.3}
    if kind in GUARD_KINDS or kind == "search_vectorize":
        nest = random.choice([nest, random.choice(loops)])
    clauses = nest_clauses(random, kind, nest) if kind in NEST_KINDS else {}
    for each in nest.preorder():
        if not each.inner and each not in clauses and random.random() < (0.5 if kind in GUARD_KINDS else 0.15):
            clauses[each] = llvm_hint(random, random.choice(["vectorize", "vectorize", "interleave", "unroll"]))
    own = f"{guards(random, kind, nest)} {f'guard_callee({callee})' * bool(callee)} {clauses.get(nest, '')}"
    return {each: f"guard(enclosed) {clause}" for each, clause in clauses.items()} | {nest: own}


def bare(hint: str) -> str:
    """The hint without its nest clauses. It still makes the copy that they would have changed."""
    rest = NEST_CLAUSE.sub("", hint).strip()
    return "guard_min_trips(1)" if hint.strip() and not rest else rest


@cache
def version_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def lock_text(hints: Hints) -> str:
    entries = [json.dumps({"hint": " ".join(hint.split()), "function": loop.function, "place": f"{loop.file}:{loop.function}:{loop.code}:{loop.ordinal}",
                           "class": "exact", "speedup": 2, "file": loop.file, "code": loop.code, "ordinal": loop.ordinal, "target": loop.target,
                           "llvm": version_of("llvm-config-22", "--version"), **({"handed_over": [loop.file]} if loop.file.endswith(".rs") else {})})
               for loop, hint in hints.items()]
    return '{"looptune_lock": 4, "loops": [\n' + ",\n".join(entries) + "\n]}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bin", type=Path, help="the folder of looptune")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--kind", choices=KINDS, action="append", help="each nest gets one of these kinds, or of all by default")
    parser.add_argument("--seed", type=int, default=1)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1:]
    if not any(each.startswith("-O") for each in command):
        parser.error("give the compiler and its flags after --, with a level such as -O2")
    random = Random(options.seed)
    hints: Hints = {}
    # An inline function is in many files, and takes one entry.
    nests = {(nest.function, nest.code, nest.ordinal): nest for file in options.files for nest in nests_in(options.bin.resolve(), command, file, Path.cwd())}
    for nest in nests.values():
        hints |= choose_hints(random, random.choice(options.kind or KINDS), nest)
    print(lock_text(hints), end="")


if __name__ == "__main__":
    main()
