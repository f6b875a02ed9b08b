"""What a lock gains on single files, on their own sizes and on short inputs."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from corpus import Judge
from harness import Kernel, Looptune, fresh_looptune, kernels_in

NATIVE = ["-O3", "-march=native"]
POLLY = ["-mllvm", "-polly"]


def tune_into_lock(looptune: Looptune, kernel: Kernel, flags: Sequence[str]) -> tuple[list[str], float]:
    """The flags that apply the kernel's lock, and the seconds that tuning took."""
    plugin = looptune.binaries.parent / "lib" / "LoopTunePasses.so"
    lock = looptune.scratch / f"{kernel.name}.lock"
    seconds = looptune.tune(kernel.path, kernel.sizes, "--write-lock", "--lock", lock, flags=flags)[1]
    return [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", "-mllvm", f"-looptune-lock={lock}"], seconds


def survey(looptune: Looptune, kernels: list[Kernel], flags: Sequence[str]) -> None:
    rows: list[list[float]] = []
    seconds = 0.0
    print(f"{' '.join(flags):18}   lock  short  native  Polly    GCC")
    for kernel in kernels:
        locked, spent = tune_into_lock(looptune, kernel, flags)
        seconds += spent
        judge = Judge(looptune, kernel, flags)
        tuned, *peers = judge.speedups([(judge.source, each) for each in (locked, [*NATIVE, "-ffp-contract=off"], POLLY)], with_gcc=True)
        rows.append([tuned, *Judge(looptune, kernel, flags, short=True).speedups([(judge.source, locked)]), *peers])
        print(f"{kernel.name:18}", *(f"{each:6.2f}" for each in rows[-1]), flush=True)
    print(f"{'geomean':18}", *(f"{statistics.geometric_mean(column):6.3f}" for column in zip(*rows)))
    print(f"{'least':18}", *(f"{min(column):6.2f}" for column in zip(*rows)))
    print(f"seconds a kernel: {seconds / len(kernels):.1f}\n")


def run(binaries: Path) -> None:
    for folder, flags in (("guarded", NATIVE), ("kernels", NATIVE), ("kernels", ["-O2"])):
        with fresh_looptune(binaries) as looptune:
            survey(looptune, kernels_in(folder), flags)
