"""A winner in Julia and one in Fortran, each measured again in a build that knows nothing of the daemon."""

import shutil
import statistics
from pathlib import Path

from harness import fresh_looptune, output_of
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


def julia(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        (looptune.scratch / "Project.toml").touch()
        environment = {**looptune.environment, "LOOPTUNE": str(binaries / "looptune"), "JULIA_LOAD_PATH": f"@:{ROOT / 'client' / 'julia'}:@stdlib"}
        command = ["julia", "--startup-file=no", f"--project={looptune.scratch}", "-e"]
        example = (ROOT / "examples" / "dot8.jl").read_text()
        print(output_of(*command, example, env=environment), end="")
        ratios = output_of(*command, example[: example.index("LoopTune.tune")] + RACE, env=environment)
        print(f"in a later process: {statistics.median(map(float, ratios.split())):.2f}x\n")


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
