"""Forces hints onto generated programs in C, C++ and Fortran, and compares them with their plain builds.

Memory, results and errno must have the same bits, but for a NaN's. A hinted build may raise no invalid, divide-by-zero
or overflow flag that the plain one does not, and its compile may neither crash nor hang.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from forced_lock import KINDS
from generated.batch import HARNESS, LANGUAGES, Batch, Outcome, choose_flags, generate
from generated.grammar import FEATURES

# Fortran takes the longest to compile.
MIX = ("C", "Fortran", "C++", "C", "C++", "C")
# Enough programs to make the start of each compiler a small part of the time.
BATCH = 100


def outcomes(binaries: Path, seed: int, count: int, languages: Sequence[str] = MIX, batch: int = BATCH, jobs: int | None = None,
             features: Sequence[str] = (), kinds: Sequence[str] = ()) -> Iterator[Outcome]:
    """One for each batch. The languages take turns, and each batch has flags of its own."""
    with tempfile.TemporaryDirectory() as shared, ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        subprocess.run(["clang-22", "-O2", "-c", HARNESS, "-o", f"{shared}/harness.o"], check=True)

        def run_batch(first: int) -> Outcome:
            language = languages[first // batch % len(languages)]
            flags = choose_flags(Random(f"{seed} flags {first}"), language)
            programs = [generate(seed, number, language, features) for number in range(first, min(first + batch, count))]
            return Batch(binaries, Path(shared), seed, language, flags, kinds).run(programs)

        yield from pool.map(run_batch, range(0, count, batch))


def table(outcome: Outcome) -> str:
    def cell(language: str, kinds: Sequence[str]) -> str:
        return f"{sum(outcome.taken[language, each] for each in kinds)} of {sum(outcome.forced[language, each] for each in kinds)}"

    rows = [["took their hint", *LANGUAGES], *([kind, *(cell(each, [kind]) for each in LANGUAGES)] for kind in KINDS),
            ["all", *(cell(each, KINDS) for each in LANGUAGES)]]
    return "\n".join(f"{row[0]:18}" + "".join(f"{each:>16}" for each in row[1:]) for row in rows)


def run(binaries: Path, words: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench exactness", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=3000, help="of programs")
    parser.add_argument("--language", choices=LANGUAGES, action="append")
    parser.add_argument("--feature", choices=FEATURES, action="append", default=[], metavar="NAME", help=f"one that every program has: {', '.join(FEATURES)}")
    parser.add_argument("--kind", choices=KINDS, action="append", default=[], metavar="NAME", help=f"force only these hints: {', '.join(KINDS)}")
    parser.add_argument("--batch", type=int, default=BATCH, help="programs in one compile")
    parser.add_argument("--jobs", type=int, help="batches at once; one for each core by default")
    parser.add_argument("--keep", type=Path, default=binaries.parent / "differences", help="where the reproducers go")
    options = parser.parse_args(words)
    if not (binaries / "looptune").is_file():
        parser.error(f"there is no looptune in {binaries}")
    languages = options.language or MIX
    if "Fortran" in languages and not shutil.which("flang-22"):
        print("Fortran is left out, since flang-22 is not installed; see ./dev extras")
        languages = [each for each in languages if each != "Fortran"] or sys.exit(1)
    total = Outcome()
    for outcome in outcomes(binaries, options.seed, options.count, languages, options.batch, options.jobs, options.feature, options.kind):
        total += outcome
        for difference in outcome.differences:
            folder = options.keep / f"{options.seed}-{difference.name}"
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in (difference.files | {"summary.txt": difference.summary}).items():
                (folder / name).write_text(text)
            print(f"{difference.summary}To see it again: sh {folder}/run.sh {binaries}\n", flush=True)
    seconds = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{table(total)}\n{total.forced.total()} programs, {total.taken.total()} took their hint, {len(total.differences)} differ; {seconds:.0f} s of CPU")
    if total.miscompiled:
        print(f"{len(total.miscompiled)} more differ from a plain build that flang's alias tags make wrong: {' '.join(total.miscompiled)}")
    if total.differences:
        sys.exit(1)
