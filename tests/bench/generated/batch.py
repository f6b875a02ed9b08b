"""Builds many programs in one compile, plainly and with a lock, and compares what they do."""

import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from random import Random

from forced_lock import KINDS, NEST_KINDS, Hints, Loop, bare, choose_hints, lock_text, nests_in
from generated.c_family import C, Cxx
from generated.fortran import Fortran
from generated.grammar import Grammar
from generated.syntax import Syntax
from generated.terms import Program

HARNESS = Path(__file__).parent.parent.parent / "inputs" / "program_harness.c"
LANGUAGES: dict[str, type[Syntax]] = {"C": C, "C++": Cxx, "Fortran": Fortran}
# The kinds of hint that a feature gives something to work on. A program gets those more often.
SUITED = {"search": ["search_vectorize"] * 3, "triangles": ["outer_split"] * 2, "siblings": ["outer_fuse"] * 2, "constants": ["unroll", "guard_cpu"], "tables": ["unroll", "guard_cpu"],
          "extremes": ["guard", "guard_cpu"], "wrapping": ["unroll_and_jam", "unroll"], "row_calls": ["guard_value"], "chosen": ["guard"],
          "decay": ["guard_value"] * 2, "other_target": ["unroll"], "retyped": ["outer_vectorize"], "checks": ["outer_vectorize"], "guarded": ["outer_vectorize", "vectorize"],
          "no_sums": ["vectorize", "vectorize", "interleave", "distribute"]}
USUAL = [each for each in KINDS if each not in ("search_vectorize", "outer_split", "outer_fuse", "outer_choose_loads")] + ["outer_vectorize"] * 4 + ["outer_jam"]
FOR_ONE_LOOP = ("outer_vectorize", "outer_interior", "outer_choose_loads", "outer_reorder")
# A compile counts as hung after this much CPU time, which is many times what it needs.
HUNG_SECONDS, HUNG_SECONDS_EACH = 6, 0.15
NAME = re.compile(r"program\d{7}")


@cache
def host_level() -> int:
    """The highest level of x86-64 that this machine runs."""
    loader = subprocess.run(["/lib64/ld-linux-x86-64.so.2", "--help"], check=True, capture_output=True, text=True).stdout
    return max(map(int, re.findall(r"x86-64-v(\d) \(supported", loader)), default=1)


def choose_flags(random: Random, language: str) -> list[str]:
    pick = random.choice
    level = min(pick([1, 1, 2, 3, 3, 3, 4, 4]), host_level())
    is_fortran = language == "Fortran"
    flags = [pick(["-O1", "-O2", "-O2", "-O2", "-O3", "-O3", "-O3", "-O2" if is_fortran else "-Os"]), f"-march=x86-64-v{level}" * (level > 1),
             pick(["", "", "", "", "-flto=full", "-flto=full" if is_fortran else "-flto=thin"]), pick(["", "", "", "-mtune=znver3", "-mtune=skylake"])]
    if is_fortran:
        flags.append(pick(["", "", "-ffp-contract=off"]))
    else:
        flags.append(pick(["", "", "", "", "-g", "-fno-math-errno", "-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off", "-mprefer-vector-width=512"]))
    return [each for each in flags if each]


def generate(seed: int, number: int, language: str, features: Sequence[str] = ()) -> Program:
    random = Random(f"{seed} {number}")
    never = frozenset(["other_target"] * (host_level() < 3))
    return Grammar(f"program{number:07}", random, LANGUAGES[language](random), frozenset(features), never).program()


def hints_for(random: Random, program: Program, nests: list[Loop], only: Sequence[str]) -> tuple[str, Hints]:
    """A kind of hint, and the hints of that kind for all the program's nests."""
    own = [each for each in nests if each.function != program.name]
    kinds = USUAL + 5 * [kind for feature in sorted(program.features) for kind in SUITED.get(feature, [])]
    if not any(each.inner for each in own):
        # Loops in several functions may become a nest by inlining, which only looptune's own hints wait for.
        kinds = [each for each in kinds if each != "unroll_and_jam" and (len(own) > 1 or not each.startswith("outer_") or each in FOR_ONE_LOOP)]
    if any(each.level == 4 for each in own):
        kinds = [each for each in kinds if each != "guard_cpu"]
    kind = random.choice(only or kinds)
    # The caller's loops only fill tables, which unrolling may turn into constants.
    if kind == "outer_fuse" and random.random() < 0.7:
        # A hint on the next nest would keep it from being fused.
        own = own[::2]
    return kind, {loop: hint for nest in (nests if kind == "unroll" else own) for loop, hint in choose_hints(random, kind, nest, program.pointed_at).items()}


@dataclass(frozen=True)
class Difference:
    name: str
    what: str
    # The files of a folder in which `sh run.sh BIN` shows it.
    files: dict[str, str]
    summary: str


@dataclass
class Outcome:
    # Both are by language and kind of hint.
    forced: Counter[tuple[str, str]] = field(default_factory=Counter)
    taken: Counter[tuple[str, str]] = field(default_factory=Counter)
    differences: list[Difference] = field(default_factory=list)
    # The programs whose plain build flang gets wrong.
    miscompiled: list[str] = field(default_factory=list)

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.forced + other.forced, self.taken + other.taken, self.differences + other.differences,
                       self.miscompiled + other.miscompiled)


@dataclass(frozen=True)
class Batch:
    binaries: Path
    # It has the harness's object, and the launcher's state.
    shared: Path
    seed: int
    language: str
    flags: list[str]
    # The kinds of hint to choose from, if not all.
    kinds: Sequence[str] = ()

    @property
    def command(self) -> list[str]:
        return [LANGUAGES[self.language].compiler, *self.flags, "-w"]

    def sources(self, programs: list[Program]) -> dict[str, str]:
        syntax = LANGUAGES[self.language]
        library, main = syntax.files("".join(each.library for each in programs), "".join(each.main for each in programs))
        return {f"library.{syntax.suffix}": library, f"main.{syntax.suffix}": main}

    def build_command(self, harness: str | Path, output: str) -> list[str]:
        return [*self.command, *self.sources([]), str(harness), "-fuse-ld=lld", "-lm", "-o", output,
                "-Wl,--threads=1,--export-dynamic-symbol=program???????,--wrap=__assert_fail,--wrap=_FortranAStopStatement"]

    def build(self, folder: Path, programs: list[Program], output: str, hints: Hints | None) -> Counter[str]:
        """Returns the bytes of each program's code."""
        for name, text in self.sources(programs).items():
            (folder / name).write_text(text)
        launcher = []
        if hints is not None:
            (folder / "looptune.lock").write_text(lock_text(hints))
            launcher = [str(self.binaries / "looptune"), "cc", f"--state={self.shared / 'state'}"]
        limit = ["prlimit", f"--cpu={int(HUNG_SECONDS + HUNG_SECONDS_EACH * len(programs))}", "--core=0"]
        subprocess.run([*limit, *launcher, *self.build_command(self.shared / "harness.o", output), *["-fno-crash-diagnostics"] * (self.language != "Fortran")],
                       cwd=folder, check=True, capture_output=True, text=True, errors="replace")
        symbols = subprocess.run(["llvm-nm-22", "--print-size", "--defined-only", output], cwd=folder, check=True, capture_output=True, text=True).stdout
        sizes: Counter[str] = Counter()
        for size, name in re.findall(rf"(?m)^\w+ (\w+) [tTW] \S*?({NAME.pattern})", symbols):
            sizes[name] += int(size, 16)
        return sizes

    def choose(self, folder: Path, programs: list[Program]) -> dict[str, tuple[str, Hints]]:
        """The kind of hint and the hints of each program."""
        for name, text in self.sources(programs).items():
            (folder / name).write_text(text)
        nests: dict[str, list[Loop]] = {each.name: [] for each in programs}
        for file in self.sources([]):
            for nest in nests_in(self.binaries, self.command, file, folder):
                if found := NAME.search(nest.function):
                    nests[found[0]].append(nest)
        return {each.name: hints_for(Random(f"{self.seed} {each.name}"), each, nests[each.name], self.kinds) for each in programs}

    def difference(self, program: Program, hints: Hints, what: str) -> Difference:
        arguments = f"{program.name}:{program.types}"
        script = ("# usage: sh run.sh BIN. It fails while the builds differ.\nset -e\nbin=$(realpath \"$1\")\ncd \"$(dirname \"$0\")\"\n"
                  f"clang-22 -O2 -c {HARNESS.name} -o harness.o\n{shlex.join(self.build_command('harness.o', 'plain'))}\n"
                  f"timeout 60 \"$bin/looptune\" cc {shlex.join(self.build_command('harness.o', 'hinted'))}\n"
                  f"./plain record {arguments} > plain.bin\n./hinted compare {arguments} < plain.bin\n")
        files = self.sources([program]) | {"looptune.lock": lock_text(hints), HARNESS.name: HARNESS.read_text(), "run.sh": script}
        summary = [f"{program.name}: {what}", shlex.join(self.command), f"features: {' '.join(sorted(program.features))}",
                   *(f"{'innermost' if not loop.inner else 'outer'} loop of {loop.function}: {hint}" for loop, hint in hints.items()), program.library + program.main]
        return Difference(program.name, what, files, "\n".join(summary))

    def compare(self, folder: Path, programs: list[Program]) -> dict[str, str]:
        """What differs, by program."""
        arguments = [f"{each.name}:{each.types}" for each in programs]
        with subprocess.Popen(["./plain", "record", *arguments], cwd=folder, stdout=subprocess.PIPE) as plain:
            hinted = subprocess.run(["./hinted", "compare", *arguments], cwd=folder, stdin=plain.stdout, capture_output=True, text=True)
        *lines, last = hinted.stdout.splitlines() or [""]
        if last != "done":
            raise subprocess.CalledProcessError(hinted.returncode, hinted.args, stderr=hinted.stderr)
        # LLVM then takes libm to set no errno, and moves and drops its calls in the plain build too.
        keeps_errno = self.language != "Fortran" and "-fno-math-errno" not in self.flags
        return {name: what for line in lines for name, what in [line.split(": ", 1)] if keeps_errno or "errno is " not in what}

    def miscompiled(self, folder: Path, differing: list[Program]) -> list[str]:
        """Those whose plain build is no reference: it changes without flang's alias tags, which LLVM trusts across calls."""
        if self.language != "Fortran" or not differing:
            return []
        replace(self, flags=[*self.flags, "-mllvm", "-enable-tbaa=false", "-Wl,-mllvm,-enable-tbaa=false"]).build(folder, differing, "hinted", None)
        return sorted(self.compare(folder, differing))

    def run(self, programs: list[Program]) -> Outcome:
        chosen: dict[str, tuple[str, Hints]] = {}
        step = "the plain build"
        try:
            with tempfile.TemporaryDirectory(dir=self.shared) as scratch:
                folder = Path(scratch)
                chosen = self.choose(folder, programs)
                plain = self.build(folder, programs, "plain", None)
                step = "the hinted build"
                hinted = self.build(folder, programs, "hinted", {loop: hint for _, hints in chosen.values() for loop, hint in hints.items()})
                step = "the run"
                found = self.compare(folder, programs)
                miscompiled = self.miscompiled(folder, [each for each in programs if each.name in found])
                taken = {each.name for each in programs if hinted[each.name] != plain[each.name]}
                # A copy alone changes the code too, so a nest hint counts only if it changes the copy.
                if copied := [each for each in programs if each.name in taken and chosen[each.name][0] in NEST_KINDS]:
                    step = "the build without nest clauses"
                    chosen_bare = {loop: bare(hint) for each in copied for loop, hint in chosen[each.name][1].items()}
                    copies = self.build(folder, copied, "bare", chosen_bare)
                    taken -= {each.name for each in copied if copies[each.name] == hinted[each.name]}
        except subprocess.CalledProcessError as error:
            if len(programs) > 1:
                return self.run(programs[:len(programs) // 2]) + self.run(programs[len(programs) // 2:])
            kind, hints = chosen.get(programs[0].name, ("none", {}))
            said = "\n".join(line[:200] for line in error.stderr.splitlines()[:12])
            return Outcome(Counter([(self.language, kind)]), Counter(), [self.difference(programs[0], hints, f"{step} fails or hangs\n{said}")])
        return Outcome(Counter((self.language, kind) for kind, _ in chosen.values()), Counter((self.language, chosen[name][0]) for name in taken),
                       [self.difference(each, chosen[each.name][1], found[each.name]) for each in programs
                        if each.name in found and each.name not in miscompiled], miscompiled)
