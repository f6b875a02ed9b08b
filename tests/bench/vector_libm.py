"""Compares libm in vectors with the library itself: on every float, and on a billion other arguments."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).parent / "libm"
FUNCTIONS = ("expf", "logf", "sinf", "cosf", "powf", "exp", "log", "sin", "cos", "pow")


def build(tools: Path, folder: Path, flags: list[str], hint: str) -> Path:
    """Returns the program that compares the loops under this hint with the plain ones."""

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=folder, check=True)

    clang = ["clang-22", "-O3", *flags, "-c"]
    run(*clang, "-DNAME(x)=plain_##x", SOURCES / "loops.c", "-o", "plain.o")
    run(*clang, "-DNAME(x)=tuned_##x", "-Xclang", "-disable-llvm-passes", "-emit-llvm", SOURCES / "loops.c", "-o", "tuned.bc")
    run("opt-22", f"-load-pass-plugin={tools.parent}/lib/LoopTunePasses.so", "-passes=looptune-attach,default<O3>", "tuned.bc", "-o", "tuned.bc",
        *(f"-looptune-hint={at}={hint}" for at in range(len(FUNCTIONS))))
    run(*clang, "-Xclang", "-disable-llvm-passes", "tuned.bc", "-o", "tuned.o")
    run("clang++-22", "-O2", *flags, "-std=c++20", SOURCES / "compare.cpp", "plain.o", "tuned.o", "-o", "compare")
    return folder / "compare"


def run(tools: Path) -> None:
    def compare(name: str) -> int:
        return subprocess.run([program, name, str(2**32 if name in FUNCTIONS[:4] else 10**9)], check=False).returncode

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        program = build(tools, Path(folder), ["-march=native"], "outer_vectorize(32) guard(libm)")
        if any(list(pool.map(compare, FUNCTIONS))):
            raise SystemExit("vectors and libm differ")
