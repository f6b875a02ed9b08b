"""The tuner beside a brute-force grid and clang's PGO, all timed in real shared objects."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from itertools import count, product
from pathlib import Path

from harness import FLAGS, Kernel, Looptune, fresh_looptune, kernels_in, output_of

SERIAL = count()
CLANG = ("clang-22", "-fuse-ld=lld")
CODE_OFFSETS = (0, 16, 32, 48)
FILLINGS = {"float": "float", "double": "double", "int32_t": "index"}


class Judge:
    def __init__(self, looptune: Looptune, kernel: Kernel, flags: Sequence[str] = FLAGS, short: bool = False) -> None:
        """With `short`, each size above 8 is cut to a tenth."""
        self.flags = flags
        self.scratch = looptune.scratch
        self.racer = looptune.binaries / "bench-racer"
        self.kernel = kernel
        self.source = kernel.path.read_text()
        sizes = dict(size.split("=") for size in kernel.sizes)
        sizes = {name: str(int(size) // 10 + 1) if short and int(size) > 8 else size for name, size in sizes.items()}
        self.arguments = [
            FILLINGS.get(words[words[0] == "const"], "bytes") if "*" in words[-1] or "*restrict" in words else sizes[words[-1]]
            for words in map(str.split, kernel.parameters)
        ]

    def build(self, source: str, flags: Sequence[str] = (), seconds: float | None = None, compiler: Sequence[str] = CLANG) -> Path:
        library = self.scratch / f"{next(SERIAL)}.so"
        command = [*compiler, *self.flags, *flags, "-w", "-fPIC", "-shared", "-o", str(library), "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True, timeout=seconds)
        return library

    def race(self, libraries: Sequence[Path], rounds: int, env: dict[str, str] | None = None) -> list[list[float]]:
        text = output_of(self.racer, self.kernel.name, str(rounds), *self.arguments, "--", *libraries, env=env)
        return [[float(word) for word in line.split()] for line in text.splitlines()]

    def speedups(self, versions: Sequence[tuple[str, Sequence[str]]], with_gcc: bool = False, round_count: int = 41) -> list[float]:
        """Of each (source, flags), and then of GCC, over the plain build, averaged over code offsets."""
        builds: list[tuple[str, Sequence[str], Sequence[str]]] = [(source, flags, CLANG) for source, flags in [(self.source, ()), *versions]]
        builds += [(self.source, (), ["gcc"])] * with_gcc
        libraries = [
            self.build(source, [*flags, "-falign-functions=64", f"-fpatchable-function-entry={offset},{offset}"], compiler=compiler)
            for (source, flags, compiler), offset in product(builds, CODE_OFFSETS)
        ]
        size = len(CODE_OFFSETS)
        rounds = [[sum(times[at : at + size]) for at in range(0, len(times), size)] for times in self.race(libraries, round_count)]
        return [statistics.median(times[0] / times[index] for times in rounds) for index in range(1, len(builds))]

    def grid(self) -> str:
        """The best of 35 width and interleave pairs on the innermost loop, one compiler run each."""
        at = self.source.rindex("\n", 0, self.source.rindex("for (")) + 1
        # Width above 1 would reorder a floating-point sum.
        floating_sum = any(f"{kind} {name} = 0" in self.source for kind, name in product(FILLINGS.keys() - {"int32_t"}, ("dot", "acc", "sum")))
        built = {self.source: self.build(self.source)}
        for width, interleave in product((1, 2, 4, 8, 16, 32, 64), (1, 2, 4, 8, 16)):
            pragma = f"#pragma clang loop vectorize_width({width}) interleave_count({interleave})\n"
            source = self.source[:at] + pragma + self.source[at:]
            try:
                library = self.build(source, seconds=5)
            except subprocess.SubprocessError:  # On some pairs clang takes minutes, or crashes.
                continue
            if width == 1 or not floating_sum:
                built[source] = library
        rounds = self.race(list(built.values()), 15)
        best = max(range(len(built)), key=lambda index: statistics.median(times[0] / times[index] for times in rounds))
        return list(built)[best]

    def profile(self) -> Path:
        raw = self.scratch / f"{self.kernel.name}.profraw"
        self.race([self.build(self.source, ["-fprofile-generate"])], 1, {**os.environ, "LLVM_PROFILE_FILE": str(raw)})
        output_of("llvm-profdata-22", "merge", "-o", raw.with_suffix(".profdata"), raw)
        return raw.with_suffix(".profdata")


def survey(looptune: Looptune, kernels: list[Kernel]) -> None:
    rows: list[list[float]] = []
    claims: list[float] = []
    tuner_seconds = grid_seconds = 0.0
    print(f"{'':18} claimed  tuner   grid    PGO")
    for kernel in kernels:
        judge = Judge(looptune, kernel)
        copy = looptune.scratch / kernel.path.name
        copy.write_text(judge.source)
        answer, seconds = looptune.tune(copy, kernel.sizes, "--apply")
        tuner_seconds += seconds
        start = time.monotonic()
        best = judge.grid()
        grid_seconds += time.monotonic() - start

        row = judge.speedups([(copy.read_text(), ()), (best, ()), (judge.source, [f"-fprofile-use={judge.profile()}"])])
        rows.append(row)
        verdicts = [loop["verdict"] for loop in answer["functions"][0]["loops"] if loop["verdict"]["kind"] == "FASTER"]
        claimed = verdicts[0]["measurement"]["speedup"]["estimate"] if verdicts else 1.0
        if verdicts:
            claims.append(claimed / row[0])
        print(f"{kernel.name:18} {claimed:7.2f}", *(f"{each:6.2f}" for each in row), flush=True)
    print(f"{'geomean':26}", *(f"{statistics.geometric_mean(column):6.3f}" for column in zip(*rows)))
    print(f"{'under 0.95':26}", *(f"{sum(each < 0.95 for each in column):6}" for column in zip(*rows)))
    print(f"{'seconds':26} {tuner_seconds:6.1f} {grid_seconds:6.1f}")
    print(f"claims within 10%: {sum(abs(ratio - 1) <= 0.1 for ratio in claims)} of {len(claims)}\n")


def run(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        for folder in ("kernels", "nests"):
            survey(looptune, kernels_in(folder))
