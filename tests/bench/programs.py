"""Whole programs through `looptune_target`, judged by paired runs of ordinary builds."""

import json
import math
import os
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from corpus import Judge
from harness import FLAGS, Kernel, Looptune, fresh_looptune, kernels_in, output_of

IMAGES = Path(__file__).parent.parent / "inputs" / "images"
STB = Path("/usr/include/stb")
SECONDS_PER_KERNEL = 0.02

DRIVER = """\
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
enum {{ room = 1 << 20 }};
static uint32_t state = 1, sum;
static uint32_t next(void) {{ return state = state * 1664525 + 1013904223; }}
static void *make(char kind) {{
  void *data = aligned_alloc(64, room);
  for (int i = 0; i < room / 4; i++)
    if (kind == 'f') ((float *)data)[i] = (int32_t)next() / 2147483648.0f;
    else if (kind == 'd') ((double *)data)[i / 2] = (int32_t)next() / 2147483648.0;
    else ((uint32_t *)data)[i] = kind == 'i' ? next() >> 22 : (next() >> 16) | (next() & 0xFFFF0000);
  return data;
}}
static void fold(void *data) {{
  for (int i = 0; i < room / 4; i += 7) sum = sum * 31 + ((uint32_t *)data)[i];
  free(data);
}}
{declarations}
int main(void) {{
{calls}
}}
"""


def paired(commands: Sequence[Sequence[str | Path]], rounds: int = 21) -> list[float]:
    """The first command's time over each other's. All must print the same."""
    times: list[list[float]] = [[] for _ in commands]
    outputs = set()
    for turn in range(rounds):
        for step in range(len(commands)):
            index = (turn + step) % len(commands)
            start = time.monotonic()
            outputs.add(output_of(*commands[index]))
            times[index].append(time.monotonic() - start)
    if len(outputs) != 1:
        raise SystemExit(f"the outputs differ: {outputs}")
    return [statistics.median(first / other for first, other in zip(times[0], each)) for each in times[1:]]


class Project:
    def __init__(self, looptune: Looptune, source: Path, target: str, *definitions: str) -> None:
        self.looptune, self.source, self.target = looptune, source, target
        self.build = source / "build"
        self.cmake("-S", source, "-B", self.build, "-GNinja", "-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_C_FLAGS=-O3 -march=native",
                   f"-DCMAKE_PREFIX_PATH={looptune.binaries.parent}", *definitions)

    def cmake(self, *arguments: str | Path) -> str:
        return output_of("cmake", *arguments, env=self.looptune.environment)

    def executable(self, name: str) -> Path:
        self.cmake("--build", self.build)
        return Path(shutil.copy(self.build / self.target, self.source / name))

    def tune(self) -> tuple[Path, Path]:
        """Prints the report, and returns the plain and the hinted executable."""
        plain = self.executable("plain")
        start = time.monotonic()
        report = self.cmake("--build", self.build, "--target", f"{self.target}-tune")
        print(report[report.index("whole program:") :], f"tuned in {time.monotonic() - start:.0f} s", sep="", flush=True)
        return plain, self.executable("hinted")


def call_of(looptune: Looptune, kernel: Kernel) -> tuple[str, str]:
    """A declaration, and a block that spends some time in the kernel."""
    judge = Judge(looptune, kernel)
    nanoseconds = statistics.median(times[0] for times in judge.race([judge.build(judge.source)], 9))
    buffers = {index: each[0] for index, each in enumerate(judge.arguments) if each.isalpha()}
    arguments = ", ".join(f"p{index}" if index in buffers else each for index, each in enumerate(judge.arguments))
    result = judge.source.split(f"{kernel.name}(")[0].splitlines()[-1].strip()
    lines = [f"void *p{index} = make('{kind}');" for index, kind in buffers.items()]
    lines.append(f"for (int i = 0; i < {math.ceil(SECONDS_PER_KERNEL * 1e9 / nanoseconds)}; i++)")
    lines.append(f"  {'' if result == 'void' else 'sum += (int64_t)'}{kernel.name}({arguments});")
    lines += [f"fold(p{index});" for index in buffers]
    lines.append(f'printf("{kernel.name} %08x\\n", sum);')
    return f"{result} {kernel.name}({','.join(kernel.parameters)});", "  {\n    " + "\n    ".join(lines) + "\n  }"


def corpus_program(looptune: Looptune) -> None:
    kernels = kernels_in("kernels") + kernels_in("nests")
    source, one_by_one = looptune.scratch / "corpus", looptune.scratch / "one-by-one"
    source.mkdir()
    declarations, calls = zip(*(call_of(looptune, kernel) for kernel in kernels))
    (source / "main.c").write_text(DRIVER.format(declarations="\n".join(declarations), calls="\n".join(calls)))
    for kernel in kernels:
        shutil.copy(kernel.path, source)
    shutil.copytree(source, one_by_one)
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(corpus C)\nfile(GLOB sources *.c)\nadd_executable(corpus ${sources})\n"
        "target_link_libraries(corpus m)\nfind_package(LoopTune REQUIRED)\nlooptune_target(corpus WORKLOAD)\n"
    )
    plain, hinted = Project(looptune, source, "corpus").tune()
    for kernel in kernels:
        looptune.tune(one_by_one / kernel.path.name, kernel.sizes, "--apply")
    output_of("clang-22", *FLAGS, "-w", *sorted(one_by_one.glob("*.c")), "-lm", "-o", one_by_one / "corpus")
    whole, single = paired([[plain], [hinted], [one_by_one / "corpus"]], 41)
    print(f"corpus program: {whole:.3f}x, one by one {single:.3f}x: {(whole - 1) / (single - 1):.0%} of the gain\n")


def with_known_pragma(source: Path) -> Path:
    """stb's JPEG encoder, with unroll(disable) on the loop that quantises a row."""
    header = source / "patched" / "stb" / "stb_image_write.h"
    header.parent.mkdir(parents=True)
    loop = "      for(x = 0; x < 8; ++x,++j) {\n"
    header.write_text((STB / header.name).read_text().replace(loop, "#pragma clang loop unroll(disable)\n" + loop))
    output_of("clang-22", "-O3", "-march=native", "-I", source / "patched", *sorted(source.glob("*.c")), "-lm", "-o", source / "known")
    return source / "known"


def images(looptune: Looptune, steps: Sequence[str]) -> None:
    source = Path(shutil.copytree(IMAGES, looptune.scratch / steps[0]))
    project = Project(looptune, source, "images", f"-DSTEPS={';'.join(steps)}")
    programs = [*project.tune(), with_known_pragma(source)]
    hinted, known = paired([[each, *steps, source / "out.jpg"] for each in programs])
    share = f"{(hinted - 1) / (known - 1):.0%} of its gain" if known > 1.01 else "it gains nothing here"
    print(f"images {steps[0]}: {hinted:.3f}x, the known pragma {known:.3f}x: {share}")
    costs(looptune, source)


def costs(looptune: Looptune, source: Path) -> None:
    (workload,) = json.loads(looptune.run("tune", "--json", "--budget=20", "-p", source / "build", "--lock", source / "other.lock"))["workloads"]
    print(f"recording, both runs: {(workload['sampledSeconds'] + workload['recordedSeconds']) / workload['seconds']:.2f}x a plain run")
    launcher: list[str | Path] = [looptune.binaries / "looptune", "cc", f"--state={source / 'state'}"]
    for file in ("encode.c", "main.c"):
        compile_: list[str | Path] = ["clang-22", "-O3", "-march=native", "-c", source / file, "-o", os.devnull]
        (ratio,) = paired([compile_, launcher + compile_], 61)
        print(f"compiling {file} with the lock: {1 / ratio - 1:+.1%}")
    print()


def run(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        corpus_program(looptune)


def run_images(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        images(looptune, ["all", "3"])
        images(looptune, ["jpeg", "20"])


def run_portable_images(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        source = Path(shutil.copytree(IMAGES, looptune.scratch / "portable"))
        project = Project(looptune, source, "images", "-DSTEPS=all;3", "-DCMAKE_C_FLAGS=-O2")
        (hinted,) = paired([[each, "all", "3", source / "out.jpg"] for each in project.tune()])
        print(f"images all, built with -O2 for any x86-64: {hinted:.3f}x")
