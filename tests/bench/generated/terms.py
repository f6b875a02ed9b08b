"""What generated programs are made of. An integer carries its range, which keeps sums from overflowing and subscripts in bounds."""

from dataclasses import dataclass, field
from enum import Enum

# tests/inputs/program_harness.c keeps to these.
LARGEST_SIZE = 40
GRID_SIDE = 48
ELEMENTS = GRID_SIDE * GRID_SIDE


class Type(Enum):
    """The value is the harness's letter for it."""

    BYTE = "b"
    SHORT = "s"
    INT = "i"
    FLOAT = "f"
    DOUBLE = "d"

    @property
    def is_real(self) -> bool:
        return self in (Type.FLOAT, Type.DOUBLE)


@dataclass(frozen=True)
class Term:
    text: str
    type: Type = Type.INT
    low: int = 0
    high: int = 0
    # A size that it is known to be less than.
    below: "Term | None" = None

    def __str__(self) -> str:
        return self.text


def whole(number: int) -> Term:
    return Term(str(number), low=number, high=number)


@dataclass
class Array:
    name: str
    type: Type
    length: Term = whole(ELEMENTS)
    is_written: bool = False
    # A grid has two subscripts, the slower one first.
    is_grid: bool = False
    # How its routine receives it: one of the language's Syntax.passings.
    passing: str = "plain"
    is_pointed_at: bool = False


Lines = list[str]


@dataclass
class Routine:
    name: str
    arrays: list[Array]
    scalars: list[Term]
    body: Lines
    result: Term | None = None


@dataclass
class Call:
    """How a program's entry calls its kernel."""

    kernel: Routine
    # The arguments, in the order of the kernel's scalars.
    scalars: list[str]
    before: Lines
    # These may use the kernel's result, as `answer`.
    after: Lines
    # Whether `c` may be given the memory of `a`: "", "shifted" or "retyped".
    sharing: str = ""
    wants_fma: bool = False
    callees: list[Routine] = field(default_factory=list)
    # The callee that the kernel reaches through the pointer `mix`.
    pointed_at: str = ""


@dataclass(frozen=True)
class Program:
    name: str
    # Its parts of the batch's two files.
    library: str
    main: str
    # The types of the harness's arrays a, b, c and d.
    types: str
    features: frozenset[str]
    pointed_at: str
