"""usage: run.py BIN [NAME]...; all the benchmarks if none is named. docs/internals/testing.md lists them.
       run.py BIN exactness OPTION...; see --help there."""

import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import certificates
import clusters
import corpus
import exactness
import guards
import kills
import languages
import nests
import programs
import rust_exactness
import rust_loops
import vector_libm
from harness import descendants, fresh_looptune, kernels_in, output_of


def placebo_searches(binaries: Path, gain: float, searches: int) -> dict[str, int]:
    kernels = islice(cycle(kernels_in("kernels")), searches)
    return dict(Counter(output_of(binaries / "bench-false-wins", str(gain), each.path, *each.sizes).strip() for each in kernels))


def churn() -> None:
    memory = bytearray(64 << 20)
    while True:
        memory.reverse()


def false_wins(binaries: Path) -> None:
    print("no gain, quiet:", placebo_searches(binaries, 1, 100), flush=True)
    neighbour = multiprocessing.Process(target=churn, daemon=True)
    neighbour.start()
    print("no gain, another core busy:", placebo_searches(binaries, 1, 100), flush=True)
    neighbour.kill()


def planted(binaries: Path) -> None:
    print("a planted gain of 10%:", placebo_searches(binaries, 1.1, 104))


def kibibytes(pid: int, file: str, field: str) -> int:
    return int(Path(f"/proc/{pid}/{file}").read_text().split(f"\n{field}:")[1].split()[0])


def workers_kibibytes(pid: int) -> int:
    """Of all the descendants of a process, with the pages that they share counted once."""
    try:
        return sum(kibibytes(each, "smaps_rollup", "Pss") for each in descendants(pid))
    except (OSError, IndexError):
        return 0  # One of them has just ended.


def scaling(binaries: Path) -> None:
    # The functions differ in a constant, so that none is answered from the store.
    template = "int f{0}(const short *a, int n) {{ int s = 0; for (int i = 0; i < n; i++) s += a[i] ^ {0}; return s; }}\n"
    for functions in (5, 50):
        with fresh_looptune(binaries) as looptune, ThreadPoolExecutor(1) as pool:
            file = looptune.scratch / "many.c"
            file.write_text("".join(template.format(300 + number) for number in range(functions)))
            looptune.run("daemon", "start")
            daemon = json.loads(looptune.run("daemon", "status", "--json"))["pid"]
            tuning = pool.submit(looptune.tune, file, ["n=1000"])
            peak = 0
            while not tuning.done():
                peak = max(peak, workers_kibibytes(daemon))
                time.sleep(0.1)
            idle = kibibytes(daemon, "status", "VmRSS")
            print(f"{functions} loops: {tuning.result()[1]:.1f} s, workers {peak >> 10} MiB, idle daemon {idle >> 10} MiB")


def sizes(binaries: Path) -> None:
    template = "int f{0}(const short *a, int n) {{ int s = 0; for (int i = 0; i < n; i++) s += a[i] ^ {0}; return s; }}\n"
    llvm = output_of("llvm-config-22", "--version").strip()
    with fresh_looptune(binaries) as looptune:
        file, lock = looptune.scratch / "many.c", looptune.scratch / "looptune.lock"
        file.write_text(template.format(0))
        for count in (0, 1000, 10_000, 30_000):
            entries = [{"hint": "unroll_count(2)", "class": "exact", "target": "other", "llvm": llvm, "file": f"{number}.c",
                        "function": f"g{number}", "code": f"{number:016x}", "ordinal": 0} for number in range(count)]
            lock.write_text(json.dumps({"looptune_lock": 1, "loops": entries}, indent=2))
            times = []
            for _ in range(5):
                start = time.monotonic()
                looptune.run("cc", f"--state={looptune.scratch / 'state'}", "clang-22", "-O2", "-c", file, "-o", file.with_suffix(".o"))
                times.append(time.monotonic() - start)
            print(f"a compile with {count} entries: {statistics.median(times):.2f} s")
        file.write_text("".join(template.format(number) for number in range(2000)))
        print(f"2000 functions under --budget 1s: {looptune.tune(file, [], '--budget=1s')[1]:.1f} s")


def latency(binaries: Path) -> None:
    kernel = next(each for each in kernels_in("kernels") if each.name == "dot_int8")
    with fresh_looptune(binaries) as looptune:
        looptune.tune(kernel.path, kernel.sizes)
        print(f"stored answer: {statistics.median(looptune.tune(kernel.path, kernel.sizes)[1] for _ in range(11)):.3f} s")
        slow = next(each for each in kernels_in("kernels") if each.name == "move_particles")
        for budget in (0.5, 1, 3):
            seconds = looptune.tune(slow.path, slow.sizes, "--exhaustive", "--retune", f"--budget={budget}")[1]
            print(f"--exhaustive --budget {budget}: {seconds:.2f} s")


def load(binaries: Path, clients: int, requests: int, winners: int) -> None:
    with fresh_looptune(binaries) as looptune:
        tls = looptune.scratch / "tls"
        certificates.issue(tls, "127.0.0.1", [str(number) for number in range(clients)])
        command: list[str | Path] = [binaries / "looptuned", "--listen=127.0.0.1:0", "--queue=16", "--log=-", "--tls", tls / "127.0.0.1"]
        with subprocess.Popen(command, env=looptune.environment, stderr=subprocess.PIPE) as daemon, ThreadPoolExecutor(1) as pool:
            try:
                assert daemon.stderr
                remote = {"LOOPTUNE_SERVER": json.loads(daemon.stderr.readline())["tcp"], "LOOPTUNE_TLS": str(tls)}
                pool.submit(daemon.stderr.read)
                subprocess.run([binaries / "bench-load", *map(str, (clients, requests, winners))], env=looptune.environment | remote, check=True)
            finally:
                daemon.terminate()


def phases(binaries: Path) -> None:
    subprocess.run([binaries / "bench-phases"], check=True)


BENCHMARKS: dict[str, Callable[[Path], None]] = {
    "corpus": corpus.run,
    "everyday": lambda binaries: guards.run(binaries, "kernels"),
    "portable": lambda binaries: guards.run(binaries, "kernels", ["-O2"]),
    "guards": lambda binaries: guards.run(binaries, "guarded"),
    "nests": nests.run,
    "product": nests.compare_products,
    "exactness": exactness.run,
    "libm": vector_libm.run,
    "false-wins": false_wins,
    "planted": planted,
    "scaling": scaling,
    "sizes": sizes,
    "latency": latency,
    "phases": phases,
    "program": programs.run,
    "images": programs.run_images,
    "portable-images": programs.run_portable_images,
    "cluster-scale": clusters.scale,
    "cluster-overhead": clusters.overhead,
    "julia": languages.julia,
    "julia-nests": languages.julia_nests,
    "fortran": languages.fortran,
    "rust": rust_loops.run,
    "rust-exactness": rust_exactness.run,
    "kills": lambda binaries: kills.run(binaries, 200),
    "load": lambda binaries: load(binaries, 32, 10_000, 100_000),
}
# These fail on a fault and never on a time, so the tests run them.
SHORT_FORMS: dict[str, Callable[[Path], None]] = {
    "short-kills": lambda binaries: kills.run(binaries, 12),
    "short-load": lambda binaries: load(binaries, 32, 400, 1000),
}

if __name__ == "__main__":
    if sys.argv[2:3] == ["exactness"] and sys.argv[3:4] and sys.argv[3].startswith("-"):
        exactness.run(Path(sys.argv[1]).resolve(), sys.argv[3:])
        sys.exit()
    known = BENCHMARKS | SHORT_FORMS
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= known.keys():
        sys.exit(f"{__doc__}\nNAME is one of {', '.join(known)}.")
    for name in sys.argv[2:] or BENCHMARKS:
        known[name](Path(sys.argv[1]).resolve())
