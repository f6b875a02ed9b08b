"""What a lock gains on single files, on their own sizes and on short inputs."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from corpus import Judge
from harness import Kernel, Looptune, fresh_looptune, kernels_in

NATIVE = ["-O3", "-march=native"]


def survey(looptune: Looptune, kernels: list[Kernel], flags: Sequence[str]) -> None:
    plugin = looptune.binaries.parent / "lib" / "LoopTunePasses.so"
    rows: list[list[float]] = []
    seconds = 0.0
    print(f"{' '.join(flags):18}   lock  short  native  Polly")
    for kernel in kernels:
        lock = looptune.scratch / f"{kernel.name}.lock"
        seconds += looptune.tune(kernel.path, kernel.sizes, "--write-lock", "--lock", lock, flags=flags)[1]
        locked = [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", "-mllvm", f"-looptune-lock={lock}"]
        judge = Judge(looptune, kernel, flags)
        tuned, *peers = judge.speedups([(judge.source, each) for each in (locked, [*NATIVE, "-ffp-contract=off"], ["-mllvm", "-polly"])])
        rows.append([tuned, *Judge(looptune, kernel, flags, short=True).speedups([(judge.source, locked)]), *peers])
        print(f"{kernel.name:18}", *(f"{each:6.2f}" for each in rows[-1]), flush=True)
    print(f"{'geomean':18}", *(f"{statistics.geometric_mean(column):6.3f}" for column in zip(*rows)))
    print(f"{'least':18}", *(f"{min(column):6.2f}" for column in zip(*rows)))
    print(f"seconds a kernel: {seconds / len(kernels):.1f}\n")


def run(binaries: Path) -> None:
    for folder, flags in (("guarded", NATIVE), ("kernels", NATIVE), ("kernels", ["-O2"])):
        with fresh_looptune(binaries) as looptune:
            survey(looptune, kernels_in(folder), flags)


def run_nests(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        survey(looptune, [*kernels_in("outer"), *kernels_in("nests")], NATIVE)
