"""Forces hints onto generated kernels in safe Rust, and compares them with rustc's own build.

Results and memory must have the same bits. A panic must have the same message and place, and must unwind as far.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from forced_lock import KINDS, Hints, choose_hints, lock_text, nests_in

HARNESS = Path(__file__).parent / "rust" / "harness.rs"
BATCH = 50


class Kernel:
    """One function of random loops. Its indices may fail, by the lengths that the harness gives it."""

    def __init__(self, random: Random, name: str) -> None:
        self.random, self.pick, self.name = random, random.choice, name
        self.type = self.pick(["f32", "f32", "f64", "i32", "u8"])
        self.helpers = ""

    def number(self, value: int) -> str:
        return f"{value}.5{self.type}" if self.type[0] == "f" else f"{value}{self.type}"

    def combine(self, left: str, right: str) -> str:
        choice = f"(if {left} < {right} {{ {left} }} else {{ {right} }})"
        if self.type[0] == "f":
            return self.pick([f"({left} + {right})", f"({left} * {right})", f"({left} - {right})", f"({left} + {right})", choice,
                              f"({left} / {right})", f"({left}.abs().sqrt() + {right})", f"({left}.exp() - {right})", f"{left}.mul_add({right}, 0.5)"])
        return self.pick([f"{left}.wrapping_add({right})", f"{left}.wrapping_mul({right})", f"({left} ^ {right})", f"{left}.max({right})", choice,
                          f"({left} + {right})", f"{left}.saturating_sub({right})"])

    def index(self, outer: str, inner: str) -> str:
        clamped = f"(({outer} + {inner}) as isize - k as isize).clamp(0, n as isize) as usize"
        return self.pick([f"{outer} * m + {inner}", f"{outer} * m + {inner}", f"{inner} * n + {outer}", f"{outer} + {inner}", inner, inner, outer,
                          f"{inner} + k", f"{outer} * m + {inner} + 1", f"2 * {inner}", clamped, f"({inner} + 1).min(m)",
                          f"if b[{inner}] > {self.number(0)} {{ {inner} + 1 }} else {{ {inner} }}", f"{inner}.wrapping_sub(1)"])

    def value(self, outer: str, inner: str, arrays: str = "bbcca") -> str:
        def element() -> str:
            array, index = self.pick(arrays), self.index(outer, inner)
            return f"(*{array}.get({index})?)" if self.random.random() < 0.08 else f"{array}[{index}]"

        return self.pick([element(), self.combine(element(), element()), self.combine(element(), self.number(3))])

    def range(self, bound: str) -> str:
        return self.pick([f"0..{bound}"] * 5 + [f"0..={bound}", f"1..={bound}", f"k..={bound}", f"1..{bound}", f"(0..{bound}).rev()",
                                                f"(0..{bound}).step_by(2)", f"({bound}..={bound} + 3)", f"(-(k as isize)..={bound} as isize).map(|at| (at + k as isize) as usize)",
                                                f"(250..=(250 + {bound}).min(255) as u8).map(|at| at as usize - 250)", "(0..=9usize)"])

    def called(self) -> str:
        self.helpers = (f"#[inline(never)]\nfn {self.name}_line(a: &mut [{self.type}], b: &[{self.type}], m: usize, n: usize) {{\n  let mut s = {self.number(1)};\n"
                        f"  for j in {self.pick(['0..m', '0..m', '1..=m'])} {{\n    s = {self.combine('s', self.pick(['b[j]', 'a[j * n]']))};\n    a[j * n] = s;\n  }}\n}}\n")
        return f"for i in 0..n {{\n  {self.name}_line(&mut a[i..], b, m, n);\n}}"

    def body(self) -> str:
        outer, inner, value = f"for i in {self.range('n')}", f"for j in {self.range('m')}", self.value("i", "j")
        fold = f"fold({self.number(0)}, |s, (&x, &y)| {self.combine('s', self.combine('x', 'y'))})"
        return self.pick([
            lambda: f"{outer} {{\n  let mut s = {self.number(0)};\n  {inner} {{\n    s = {self.combine('s', value)};\n  }}\n  a[{self.pick(['i', 'i', 'i + k', '2 * i'])}] = s;\n}}",
            lambda: f"{outer} {{\n  {inner} {{\n    a[{self.index('i', 'j')}] = {value};\n  }}\n}}",
            lambda: f"{outer} {{\n  {inner} {{\n    let mut s = {self.number(0)};\n    for l in {self.range('k')} {{\n      s = "
                    f"{self.combine('s', self.combine(self.value('i', 'l', 'bc'), self.value('l', 'j', 'bc')))};\n    }}\n    a[i * m + j] = s;\n  }}\n}}",
            lambda: f"let i = k;\n{inner} {{\n  a[j] = {value};\n  total = {self.combine('total', 'a[j]')};\n}}",
            lambda: f"let (i, mut kept) = (k, 0);\n{inner} {{\n  let x = {self.value('i', 'j', 'bc')};\n  if x > {self.number(1)} {{\n    a[kept] = x;\n    kept += 1;\n  }}\n}}",
            lambda: f"let i = k;\n{inner} {{\n  if b[j] > {self.number(2 if self.type[0] == 'f' else 120)} {{\n    break;\n  }}\n  a[j] = {value};\n}}",
            lambda: f"for (out, row) in a.iter_mut().zip(b.{self.pick(['chunks_exact', 'chunks', 'windows'])}(m)).take(n) {{\n  *out = row.iter().zip(c).{fold};\n}}",
            lambda: f"for (i, row) in a.chunks_exact_mut(m).enumerate().take(n) {{\n  for (j, out) in row.iter_mut().enumerate() {{\n    *out = {self.value('i', 'j', 'bc')};\n  }}\n}}",
            lambda: f"a[..n].iter_mut().enumerate().for_each(|(i, out)| *out = b[i..i + m].iter().zip(&c[k..]).{fold});",
            self.called,
        ])()

    def text(self) -> str:
        body = self.body()
        return (f"{self.helpers}#[inline(never)]\nfn {self.name}(a: &mut [{self.type}], b: &[{self.type}], c: &Vec<{self.type}>, n: usize, m: usize, k: usize) -> Option<{self.type}> {{\n"
                f"{self.pick(['', 'let _witness = harness::Witness;'])}\nlet mut total = {self.number(1)};\n{body}\nSome(total)\n}}\n")


@dataclass
class Outcome:
    kernels: int = 0
    entries: int = 0
    withheld: int = 0
    calls: int = 0
    panics: int = 0
    difference: str = ""


def run_batch(binaries: Path, seed: int, first: int, count: int, keep: Path | None) -> Outcome:
    random = Random(f"{seed} {first}")
    names = [f"kernel{number}" for number in range(first, first + count)]
    source = "#![allow(unused)]\nmod harness;\n" + "".join(Kernel(random, name).text() for name in names)
    source += "fn main() {\nharness::start();\n" + "".join(f'harness::run("{name}", {name});\n' for name in names) + "}\n"
    native = ["-Ctarget-cpu=native"]
    command = ["rustc", "--edition=2021", "-Copt-level=3", *random.choice([list[str](), native, native, [*native, "-Coverflow-checks=on"], [*native, "-Cdebuginfo=2"]])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(HARNESS, folder)
        (folder / "main.rs").write_text(source)
        hints: Hints = {}
        for nest in nests_in(binaries, command, "main.rs", folder):
            if re.search(r"kernel|core::iter|core::slice", nest.function):
                hints |= {loop: hint if "guard(enclosed)" in hint or "guard(checks)" in hint or "guard" not in hint or random.random() < 0.2 else f"guard(checks) {hint}"
                          for loop, hint in choose_hints(random, random.choice([*KINDS, *["outer_vectorize", "outer_jam", "guard"] * 4]), nest).items()}
        (folder / "looptune.lock").write_text(lock_text(hints))

        def output(*words: str | Path) -> str:
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
            return done.stdout + done.stderr + (f"\nexit status {done.returncode}" if done.returncode else "")

        said = output(*command, "main.rs", "-o", "plain") + output(binaries / "looptune", *command, "main.rs", "-o", "hinted")
        failed = "exit status" in said or "has changed" in said
        plain, hinted = (("" if failed else output(folder / name)).splitlines() for name in ("plain", "hinted"))
        differing = [f"plain:  {one}\nhinted: {other}" for one, other in zip(plain, [*hinted, ""]) if one != other]
        outcome = Outcome(count, len(hints), said.count("is not applied") + sum(map(int, re.findall(r"and (\d+) more", said))), len(plain), sum("panicked" in line for line in plain),
                          said if failed else "".join(differing[:1]))
        if outcome.difference and keep:
            shutil.copytree(folder, keep / f"{seed}-{first}", dirs_exist_ok=True)
            outcome.difference += f"\nin {keep}/{seed}-{first}, built with {' '.join(command)}"
        return outcome


def outcomes(binaries: Path, seed: int, count: int, keep: Path | None = None) -> Iterator[Outcome]:
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(lambda first: run_batch(binaries, seed, first, min(BATCH, count - first), keep), range(0, count, BATCH))


def run(binaries: Path, seed: int = 1, count: int = 2000) -> None:
    found = list(outcomes(binaries, seed, count, binaries.parent / "differences"))
    differences = [each.difference for each in found if each.difference]
    print(*differences, sep="\n\n")
    print(f"{count} kernels, {sum(each.entries for each in found)} entries of which {sum(each.withheld for each in found)} were declined; "
          f"{sum(each.calls for each in found)} calls of which {sum(each.panics for each in found)} panic; {len(differences)} batches differ")
    if differences:
        sys.exit(1)
