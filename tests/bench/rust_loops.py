"""What the loops of rust/loops.rs gain through the lock, in a program of their own that rustc builds both ways."""

import re
import shutil
import statistics
import subprocess
from pathlib import Path

from harness import fresh_looptune, output_of

LOOPS = Path(__file__).parent / "rust" / "loops.rs"
FLAGS = ["--edition=2021", "-Copt-level=3", "-Ctarget-cpu=native"]
ROUNDS = 7
# The same ranges as looptune makes up.
ELEMENTS = {"f32": "real() as f32", "f64": "real()", "u8": "(real() * 128.0 + 128.0) as u8", "u32": "(real() * 512.0 + 512.0) as u32",
            "i32": "(real() * 512.0 + 512.0) as i32", "Complex": "loops::Complex { re: real() as f32, im: real() as f32 }"}
DRIVER = """\
use std::{hint::black_box, time::Instant};
fn main() {
    let mut seed = 1u32;
    let mut real = || { seed = seed.wrapping_mul(1664525).wrapping_add(1013904223); (seed >> 8) as f64 / 8388608.0 - 1.0 };
%s
}
"""
# What a call changes is put back before the next, outside the time.
CALL = """\
    {{ {made}
      let (mut best, mut hash) = (f64::MAX, 0u64);
      for _ in 0..60 {{
        {fresh}
        let start = Instant::now();
        let result = black_box(loops::{name}({arguments}));
        best = best.min(start.elapsed().as_secs_f64());
        hash = format!("{{result:?}}").bytes(){written}.fold(0, |hash, byte| hash.wrapping_mul(1099511628211) ^ byte as u64);
      }}
      println!("{name} {{best}} {{hash}}"); }}
"""


def call_of(name: str, sizes: dict[str, str], parameters: str) -> str:
    made = fresh = written = ""
    arguments = []
    for parameter, mutable, element in re.findall(r"(\w+): (&mut )?&?(?:\[(\w+)\]|\w+)", parameters):
        if not element:
            arguments.append(f"black_box({sizes[parameter]})")
            continue
        made += f"let {parameter}: Vec<_> = (0..{sizes.get(f'{parameter}.length') or sizes.get('length', '16')}).map(|_| {ELEMENTS[element]}).collect(); "
        arguments.append(f"black_box(&{'mut ' * bool(mutable)}{parameter})")
        if mutable:
            fresh += f"let mut {parameter} = {parameter}.clone(); "
            written += f".chain(unsafe {{ {parameter}.align_to::<u8>() }}.1.iter().copied())"
    return CALL.format(name=name, made=made, fresh=fresh, written=written, arguments=", ".join(arguments))


def run(binaries: Path) -> None:
    kernels = re.findall(r"// args: (.*)\n#.*\npub fn (\w+)\((.*)\)(?= ->| \{)", LOOPS.read_text())
    with fresh_looptune(binaries) as looptune:
        source = Path(shutil.copy(LOOPS, looptune.scratch))
        for sizes, name, _ in kernels:
            looptune.tune(source, sizes.split(), "--function", name, "--write-lock", "--lock", source.with_name("looptune.lock"), flags=FLAGS)
        calls = [call_of(name, dict(each.split("=") for each in sizes.split()), parameters) for sizes, name, parameters in kernels]
        source.with_name("main.rs").write_text(DRIVER % "".join(calls))
        for build, launcher in (("plain", list[str]()), ("tuned", [str(binaries / "looptune"), "cc"])):
            for words in ([*launcher, "rustc", *FLAGS, "--crate-type=lib", "loops.rs"], ["rustc", *FLAGS, "--extern=loops=libloops.rlib", "main.rs", "-o", build]):
                subprocess.run(words, cwd=looptune.scratch, check=True)
        rounds = [[[line.split() for line in output_of(looptune.scratch / build).splitlines()] for build in ("plain", "tuned")] for _ in range(ROUNDS)]
    gains = []
    for at, (_, name, _) in enumerate(kernels):
        gains.append(statistics.median(float(plain[at][1]) / float(tuned[at][1]) for plain, tuned in rounds))
        plain, tuned = rounds[0]
        assert plain[at][2] == tuned[at][2], f"{name} gives other results"
        print(f"{name:18}{gains[-1]:7.2f}x{float(tuned[at][1]) * 1e6:9.2f} us")
    print(f"geomean {statistics.geometric_mean(gains):.2f}x, lowest {min(gains):.2f}x")
