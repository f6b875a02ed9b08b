"""Winners in Julia and in Fortran, each measured again in a build that knows nothing of the daemon."""

import shutil
import statistics
from pathlib import Path

from harness import Looptune, fresh_looptune, output_of
from programs import paired

ROOT = Path(__file__).parent.parent.parent

RACE = """
plain(a, b) = (total = Int32(0); @inbounds for i in eachindex(a, b); total += Int32(a[i]) * Int32(b[i]); end; total)
seconds(f::F, a, b) where {F} = @elapsed for _ in 1:1000; Base.donotdelete(@noinline f(a, b)); end
a, b = rand(Int8, 768), rand(Int8, 768)
for _ in 1:2001; println(seconds(plain, a, b) / seconds(dot8, a, b)); end
"""

MAIN = """\
program main
  use kernels
  integer(1) :: a(768), b(768)
  integer :: round, total
  a = [(int(mod(37 * round, 255) - 127, 1), round = 1, 768)]
  b = a(768:1:-1)
  total = 0
  do round = 1, 3000000
    total = ieor(total, dot8(768, a, b) + round)
  end do
  print *, total
end program
"""

TUNE_NESTS = """
# A winner is stored under its module's name, which race.jl has too.
module Tuned
using LoopTune, Random
include(ARGS[1])
for (name, arguments) in cases()
    println("  tuned in ", round(@elapsed(LoopTune.tune(getglobal(Tuned, name), arguments...)); digits=1), " s")
end
end
"""
# As `cases` in julia/nests.jl has them.
SIZES_IN_C = {
    "matmul": ("rows=96", "columns=96", "depth=96"),
    "conv2": ("n=128", "stride=132", "taps=5"),
    "pairdist": ("n=128", "depth=16"),
    "softmax": ("n=4096",),
    "stencil": ("n=128",),
    "mandel": ("n=64", "m=64", "most=100"),
    "bcast": ("n=4096",),
    "fir": ("n=4096", "taps=32"),
}


def run_julia(looptune: Looptune, *arguments: str | Path) -> str:
    (looptune.scratch / "Project.toml").touch()
    environment = {**looptune.environment, "LOOPTUNE": str(looptune.binaries / "looptune"), "JULIA_LOAD_PATH": f"@:{ROOT / 'client' / 'julia'}:@stdlib"}
    return output_of("julia", "--startup-file=no", f"--project={looptune.scratch}", *arguments, env=environment)


def julia(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        example = (ROOT / "examples" / "dot8.jl").read_text()
        print(run_julia(looptune, "-e", example), end="")
        ratios = run_julia(looptune, "-e", example[: example.index("LoopTune.tune")] + RACE)
        print(f"in a later process: {statistics.median(map(float, ratios.split())):.2f}x\n")


def julia_nests(binaries: Path) -> None:
    """Eight methods against plain Julia, and against the same loops in C through the lock."""
    flags = ("-O3", "-march=native", "-ffp-contract=off", "-fPIC")
    with fresh_looptune(binaries) as looptune:
        folder = Path(shutil.copytree(Path(__file__).parent / "julia", looptune.scratch / "julia"))
        print(run_julia(looptune, "-e", TUNE_NESTS, folder / "nests.jl"))
        lock = folder / "looptune.lock"
        for name, sizes in SIZES_IN_C.items():
            looptune.tune(folder / "nests.c", sizes, "--function", name, "--write-lock", "--lock", lock, flags=flags)
        looptune.run("cc", "clang-22", *flags, "-shared", folder / "nests.c", "-lm", "-o", folder / "nests.so")
        looptune.run("daemon", "stop")
        print(run_julia(looptune, folder / "race.jl", folder / "nests.so"))


def fortran(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        folder = looptune.scratch
        source = Path(shutil.copy(ROOT / "examples" / "kernels.f90", folder))
        (folder / "main.f90").write_text(MAIN)

        def build(name: str) -> list[Path]:
            output_of("flang-22", "-O3", "-march=native", "-module-dir", folder, source, folder / "main.f90", "-o", folder / name)
            return [folder / name]

        plain = build("plain")
        print(looptune.run("tune", source, "--function=dot8", "--arg=n=768", "--apply"), end="")
        print(f"in a separate flang build: {paired([plain, build('hinted')], 41)[0]:.2f}x\n")
