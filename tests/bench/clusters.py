"""What `--slurm` costs, on a real Slurm on this machine."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from harness import FLAGS, Looptune, fresh_looptune, output_of
from local_slurm import cluster

LOOPS_PER_FILE = 100
SCALAR = ["-O2", "-fno-vectorize", "-fno-slp-vectorize"]
LOOP = "int f{0:05}(const short *a, int n) {{ int s = 0; for (int i = 0; i < n; i++) s += a[i] ^ {1}; return s; }}\n"


@contextmanager
def on_slurm(binaries: Path) -> Iterator[Looptune]:
    with fresh_looptune(binaries) as looptune, cluster(looptune.scratch) as variables, patch.dict(os.environ, variables):
        yield looptune


def timed(looptune: Looptune, *arguments: str | Path) -> tuple[str, float]:
    start = time.monotonic()
    return looptune.run(*arguments), time.monotonic() - start


def write_loops(folder: Path, loops: int) -> list[Path]:
    files = {first: folder / f"{first}.c" for first in range(0, loops, LOOPS_PER_FILE)}
    for first, file in files.items():
        file.write_text("".join(LOOP.format(number, 300 + number) for number in range(first, min(first + LOOPS_PER_FILE, loops))))
    return list(files.values())


def scale(binaries: Path) -> None:
    """The login node's share. The tasks are submitted, but a stand-in writes their results, each a winner."""
    for loops in (2500, 5000, 10_000):
        with on_slurm(binaries) as looptune:
            output_of("scontrol", "update", "partitionname=all", "state=down")
            lock = looptune.scratch / "looptune.lock"
            job, planning = timed(looptune, "tune", "--slurm", "--detach", "--json", "--write-lock", "--lock", lock,
                                  *write_loops(looptune.scratch, loops), "--", *SCALAR)
            output_of(binaries / "bench-answer-batch", json.loads(job)["id"], env=looptune.environment)
            merging = timed(looptune, "wait", json.loads(job)["id"])[1]
            entries = json.loads(lock.read_text())["loops"]
            if len(entries) != loops:
                raise SystemExit(f"the lock has {len(entries)} entries, not {loops}")
            parts = [looptune.scratch / f"{node}.lock" for node in range(100)]
            for node, part in enumerate(parts):
                part.write_text(json.dumps({"looptune_lock": 2, "loops": entries[node :: len(parts)]}))
            print(f"{loops} loops: planning {planning:.1f} s, merging into the store and the lock {merging:.1f} s; "
                  f"`lock merge` of {len(parts)} locks {timed(looptune, 'lock', 'merge', *parts)[1]:.1f} s", flush=True)


def overhead(binaries: Path) -> None:
    """One task on one node, against the same work without Slurm."""
    for loops in (1, 10):
        seconds = []
        for where in ("--slurm", "--no-slurm"):
            with on_slurm(binaries) as looptune:
                seconds.append(timed(looptune, "tune", where, *write_loops(looptune.scratch, loops), "--", *FLAGS)[1])
        print(f"{loops} loops: {seconds[0]:.1f} s through Slurm, {seconds[1]:.1f} s without", flush=True)
