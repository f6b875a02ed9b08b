"""What the benchmarks share: the kernels, and a looptune with an empty store."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FLAGS = ["-O3", "-march=native", "-mllvm", "-enable-unroll-and-jam"]


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, env=env, check=True, text=True, stdout=subprocess.PIPE).stdout


def descendants(pid: int) -> list[int]:
    try:
        children = [int(word) for task in Path(f"/proc/{pid}/task").iterdir() for word in (task / "children").read_text().split()]
    except OSError:
        return []  # It has just ended.
    return children + [each for child in children for each in descendants(child)]


@dataclass(frozen=True)
class Kernel:
    """A C file with one function of the file's name, and its sizes in a line `// args: n=64 ...`."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def sizes(self) -> list[str]:
        return self.path.read_text().split("// args: ")[1].splitlines()[0].split()

    @property
    def parameters(self) -> list[str]:
        return re.split(rf"\b{self.name}\(", self.path.read_text())[1].split(")")[0].split(",")


def kernels_in(folder: str) -> list[Kernel]:
    return [Kernel(path) for path in sorted((Path(__file__).parent / folder).glob("*.c"))]


@dataclass(frozen=True)
class Looptune:
    binaries: Path
    scratch: Path

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "LOOPTUNE_HOME": str(self.scratch / "home"), "LOOPTUNE_SERVER": ""}

    def run(self, *arguments: str | Path) -> str:
        return output_of(self.binaries / "looptune", *arguments, env=self.environment)

    def tune(self, file: Path, sizes: Sequence[str], *options: str | Path, flags: Sequence[str] = FLAGS) -> tuple[Any, float]:
        """The answer, and the seconds that the whole command took."""
        start = time.monotonic()
        text = self.run("tune", file, "--json", *(f"--arg={size}" for size in sizes), *options, "--", *flags)
        return json.loads(text), time.monotonic() - start


@contextmanager
def fresh_looptune(binaries: Path) -> Iterator[Looptune]:
    with tempfile.TemporaryDirectory() as scratch:
        looptune = Looptune(binaries, Path(scratch))
        try:
            yield looptune
        finally:
            looptune.run("daemon", "stop")
