"""What a lock gains on single files, on their own sizes and on short inputs, beside Polly, PGO and GCC."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

from corpus import Judge
from harness import Kernel, Looptune, fresh_looptune, kernels_in

NATIVE = ["-O3", "-march=native"]
POLLY = ["-mllvm", "-polly"]
SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {"geomean": statistics.geometric_mean, "median": statistics.median, "least": min, "most": max}


def tune_into_lock(looptune: Looptune, kernel: Kernel, flags: Sequence[str]) -> tuple[list[str], float]:
    """The flags that apply the kernel's lock, and the seconds that tuning took."""
    plugin = looptune.binaries.parent / "lib" / "LoopTunePasses.so"
    lock = looptune.scratch / f"{kernel.name}.lock"
    seconds = looptune.tune(kernel.path, kernel.sizes, "--write-lock", "--lock", lock, flags=flags)[1]
    return [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", "-mllvm", f"-looptune-lock={lock}"], seconds


def survey(looptune: Looptune, kernels: list[Kernel], flags: Sequence[str]) -> None:
    # A portable build is also set beside one for this CPU that gives the same bits.
    peers = {"Polly": POLLY} | ({} if flags == NATIVE else {"native": [*NATIVE, "-ffp-contract=off"]})
    rows: list[list[float]] = []
    seconds = 0.0
    print(f"{' '.join(flags):20}", *(f"{name:>6}" for name in ("lock", "short", *peers, "PGO", "GCC")))
    for kernel in kernels:
        locked, spent = tune_into_lock(looptune, kernel, flags)
        seconds += spent
        judge = Judge(looptune, kernel, flags)
        versions = (locked, *peers.values(), [f"-fprofile-use={judge.profile()}"])
        tuned, *others = judge.speedups([(judge.source, each) for each in versions], with_gcc=True)
        rows.append([tuned, *Judge(looptune, kernel, flags, short=True).speedups([(judge.source, locked)]), *others])
        print(f"{kernel.name:20}", *(f"{each:6.2f}" for each in rows[-1]), flush=True)
    columns = list(zip(*rows))
    for name, summary in SUMMARIES.items():
        print(f"{name:20}", *(f"{summary(column):6.2f}" for column in columns))
    print(f"{'over 1.1':20}", *(f"{sum(each > 1.1 for each in column):6}" for column in columns))
    print(f"seconds a kernel: {seconds / len(kernels):.1f}\n")


def run(binaries: Path, folder: str, flags: Sequence[str] = NATIVE) -> None:
    with fresh_looptune(binaries) as looptune:
        survey(looptune, kernels_in(folder), flags)
