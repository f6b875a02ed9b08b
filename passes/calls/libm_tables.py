"""Prints libm_tables.h: the polynomials of the vector forms, and the fingerprints by which a guard knows glibc's libm."""

import ctypes
import math
import multiprocessing
import os
import struct
from collections.abc import Callable
from typing import Any

import mpmath  # type: ignore[import]

Real = Any
Function = Callable[[Real], Real]

mpmath.mp.prec = 160
PROBES = 24
# A probe is a multiple of this.
STEP = 2.0**-16
RANGES = {"exp": (-699, 699), "expf": (-86, 86), "log": (0.01, 3), "pow": (0.01, 24), "sin": (-30000, 30000), "cos": (-30000, 30000)}
EXACT: dict[str, Function] = {"exp": mpmath.exp, "log": mpmath.log, "pow": lambda x: x**x, "sin": mpmath.sin, "cos": mpmath.cos}


def rounded(value: Real, bits: int) -> float:
    with mpmath.workprec(bits):
        return float(+value)


def parts(value: Real, *widths: int) -> str:
    """Doubles that add up to the value, with that many significant bits each."""
    found: list[float] = []
    for bits in widths:
        found.append(rounded(value - mpmath.fsum(found), bits))
    return ", ".join(each.hex() for each in found)


def series(name: str, term: Callable[[int], Real], low: Real, high: Real, kept: int, bits: int) -> str:
    """The shortest polynomial that is within 2^-bits of a power series on an interval, and keeps its first terms."""
    terms = [term(power) for power in range(60)]
    points = mpmath.linspace(low, high, 400)
    for count in range(2, 20):
        fitted = terms[:kept] + mpmath.chebyfit(lambda x: mpmath.polyval(terms[: kept - 1 : -1], x), [low, high], count)[::-1]
        if all(abs(mpmath.polyval(fitted[::-1], x) / mpmath.polyval(terms[::-1], x) - 1) < 2**-bits for x in points):
            rows = ", ".join(f"{{{parts(each, 53, 53)}}}" for each in fitted)
            return f"/// Within 2^-{bits}.\ninline constexpr std::array<Coefficient, {len(fitted)}> {name}{{{{{rows}}}}};"
    raise ArithmeticError(f"{name} has no short polynomial")


def from_library(name: str, probes: list[int]) -> list[float]:
    kind = ctypes.c_float if name.endswith("f") else ctypes.c_double
    function = getattr(ctypes.CDLL("libm.so.6"), name)
    function.restype = kind
    return [function(kind(each * STEP), kind(each * STEP)) for each in probes]


def misrounded(name: str, first: int, without_fma: Callable[[str, list[int]], list[float]]) -> tuple[int, float]:
    """The next argument for which the library does not give the nearest number, whether it uses FMA or not."""
    bits = 24 if name.endswith("f") else 53
    while True:
        probes = [int(rounded(mpmath.mpf(each), bits)) for each in range(first, first + 0x1000)]
        for probe, ours, theirs in zip(probes, from_library(name, probes), without_fma(name, probes)):
            if ours == theirs and ours != rounded(EXACT[name[:3]](mpmath.mpf(probe * STEP)), bits):
                return probe, ours
        first += 0x1000


def fingerprint(name: str, without_fma: Callable[[str, list[int]], list[float]]) -> str:
    low, high = RANGES.get(name, RANGES[name[:3]])
    # They crowd around the middle, and reach to both ends.
    starts = [(low + high) / 2 + (high - low) / 2 * each**3 for each in mpmath.linspace(-1, 1, PROBES)]
    probes = [misrounded(name, int(start / STEP), without_fma) for start in starts]
    digest = 0
    for _, result in probes:
        digest = (digest * 31 + int.from_bytes(struct.pack("<f" if name.endswith("f") else "<d", result), "little")) % 2**64
    return f'{{"{name}", {digest:#x}, {{{", ".join(str(probe) for probe, _ in probes)}}}}}'


def main() -> None:
    # Each interval has room for the rounding errors of the reduction that leads into it.
    room = 1 + mpmath.mpf(2) ** -20
    half_ln2 = room * mpmath.ln2 / 2
    ratio = room * (3 - 2 * mpmath.sqrt(2)) ** 2
    angle = room * mpmath.pi**2 / 4
    os.environ["GLIBC_TUNABLES"] = "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        fingerprints = [fingerprint(name + suffix, lambda *job: pool.apply(from_library, job)) for name in EXACT for suffix in ("", "f")]
    print(f"""// Written by libm_tables.py, which `./dev libm` runs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace looptune::libm {{

inline constexpr std::array ln2Parts{{{parts(mpmath.ln2, 42, 53)}}};
inline constexpr std::array piParts{{{parts(mpmath.pi, 33, 33, 53)}}};

struct Coefficient {{
  double high;
  double low;
}};

// e^x, for |x| up to ln(2) / 2.
{series("expSeries", lambda n: 1 / mpmath.factorial(n), -half_ln2, half_ln2, 3, 65)}
{series("shortExpSeries", lambda n: 1 / mpmath.factorial(n), -half_ln2, half_ln2, 1, 36)}

// log((1 + s) / (1 - s)) / s, as a series in s^2, for quotients between sqrt(1/2) and sqrt(2).
{series("logSeries", lambda n: 2 / mpmath.mpf(2 * n + 1), 0, ratio, 1, 66)}
{series("shortLogSeries", lambda n: 2 / mpmath.mpf(2 * n + 1), 0, ratio, 1, 38)}

// sin(x) / x, as a series in x^2, for |x| up to pi / 2.
{series("sinSeries", lambda n: (-1) ** n / mpmath.factorial(2 * n + 1), 0, angle, 1, 64)}
{series("shortSinSeries", lambda n: (-1) ** n / mpmath.factorial(2 * n + 1), 0, angle, 1, 33)}

/// Arguments on which glibc misses the nearest number, and a digest of what it gives instead.
struct Fingerprint {{
  std::string_view function;
  /// Each result's bits are added to 31 times the digest so far.
  std::uint64_t digest;
  /// In steps of 2^{math.log2(STEP):.0f}. `pow` gets each as both its arguments.
  std::array<std::int32_t, {PROBES}> probes;
}};

inline constexpr double probeStep = 0x1p{math.log2(STEP):.0f};
inline constexpr std::array<Fingerprint, {len(fingerprints)}> fingerprints{{{{{", ".join(fingerprints)}}}}};

}} // namespace looptune::libm""")


if __name__ == "__main__":
    main()
