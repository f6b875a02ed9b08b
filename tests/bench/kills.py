"""Kills the daemon or a worker at random moments, while clients tune, and looks for what was lost."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from harness import Looptune, descendants, fresh_looptune

KERNEL = "int f(const short *a) {{ int s = 0; for (int i = 0; i < 512; i++) s += a[i] ^ {}; return s; }}\n"
PATIENCE = 120


def start_of(pid: int) -> str | None:
    """With its number, this tells a process from any later one. None if it has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        return None if fields[0] == "Z" else fields[19]
    return None


def keep_tuning(looptune: Looptune, numbers: Iterator[int], done: threading.Event, acknowledged: dict[str, Any]) -> None:
    """Raises TimeoutExpired if a client hangs."""
    while not done.is_set():
        file = looptune.scratch / f"{next(numbers)}.c"
        file.write_text(KERNEL.format(file.stem))
        client = subprocess.run([looptune.binaries / "looptune", "tune", file, "--json", "--", "-O2", "-fno-vectorize"],
                                env=looptune.environment, capture_output=True, text=True, timeout=PATIENCE)
        if client.returncode not in (0, 1, 3):
            raise SystemExit(f"a client ended with {client.returncode}: {client.stderr}")
        for function in json.loads(client.stdout or "{}").get("functions", []):
            if function["key"]:
                acknowledged[function["key"]] = [loop["verdict"] for loop in function["loops"]]


def daemon_of(looptune: Looptune) -> int:
    looptune.run("daemon", "start")
    return int(json.loads(looptune.run("daemon", "status", "--json"))["pid"])


def run(binaries: Path, kills: int) -> None:
    acknowledged: dict[str, Any] = {}
    seen: set[tuple[int, str | None]] = set()
    done, numbers, daemons = threading.Event(), count(300), 0
    with fresh_looptune(binaries) as looptune, ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(keep_tuning, looptune, numbers, done, acknowledged) for _ in range(2)]
        try:
            for _ in range(kills):
                daemon, answers = daemon_of(looptune), len(acknowledged)
                # A third of the kills come at once after an answer, when there is most to lose.
                after_answer = random.random() < 1 / 3 or not acknowledged
                end = time.monotonic() + (PATIENCE if after_answer else random.uniform(0, 0.6))
                while time.monotonic() < end and not (after_answer and len(acknowledged) > answers):
                    time.sleep(0.001)
                workers = descendants(daemon)
                seen |= {(pid, start_of(pid)) for pid in (daemon, *workers)}
                victim = random.choice(workers) if workers and not after_answer and random.random() < 0.7 else daemon
                daemons += victim == daemon
                with suppress(ProcessLookupError):
                    os.kill(victim, signal.SIGKILL)
                while victim == daemon and start_of(daemon):
                    time.sleep(0.001)
        finally:
            done.set()
        for client in clients:
            client.result()
        stored = {each["key"]: [loop["verdict"] for loop in each["report"]["loops"]]
                  for each in json.loads(looptune.run("db", "list", "--json"))["answers"]}
        looptune.run("daemon", "stop")
        with closing(sqlite3.connect(looptune.scratch / "home" / "looptune.db")) as database:
            (integrity,) = database.execute("PRAGMA integrity_check").fetchone()
    time.sleep(1)
    lost = sum(stored.get(key) != verdicts for key, verdicts in acknowledged.items())
    orphans = sum(start is not None and start_of(pid) == start for pid, start in seen)
    print(f"{kills} kills, {daemons} of the daemon: {lost} of {len(acknowledged)} acknowledged results lost, integrity {integrity}, "
          f"{orphans} orphans of {len(seen)} processes, no client hung")
    if lost or orphans or integrity != "ok" or not acknowledged:
        raise SystemExit(1)
