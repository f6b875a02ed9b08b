"""What the grammar needs a language to spell."""

from abc import ABC, abstractmethod
from random import Random

from generated.terms import Array, Call, Lines, Term, Type


def indented(lines: Lines) -> Lines:
    return [f"  {line}" for line in lines]


class Syntax(ABC):
    """One object spells one program. Where the language has several ways to say a thing, it picks one."""

    compiler: str
    suffix: str
    types: tuple[Type, ...]
    # The grammar's features that the language cannot spell.
    lacks: frozenset[str]

    def __init__(self, random: Random) -> None:
        self.random = random

    @staticmethod
    @abstractmethod
    def files(library: str, main: str) -> tuple[str, str]:
        """Two whole source files, from the programs' parts."""

    @abstractmethod
    def passings(self, array: Array, is_shared: bool) -> list[str]:
        """The ways in which a kernel may receive the array. A shared one may overlap another."""

    @abstractmethod
    def real(self, number: float, kind: Type) -> str: ...

    @abstractmethod
    def binary(self, left: object, operator: str, right: object) -> str:
        """The operator is C's, or `min` or `max` of integers."""

    @abstractmethod
    def maths(self, function: str, kind: Type, *arguments: Term) -> str:
        """The function has C's name for doubles."""

    @abstractmethod
    def convert(self, term: Term, kind: Type) -> str: ...

    @abstractmethod
    def select(self, condition: str, one: Term, other: Term) -> str:
        """Both may be evaluated."""

    @abstractmethod
    def element(self, array: Array, subscripts: list[Term]) -> str: ...

    @abstractmethod
    def section(self, array: Array, start: list[Term], length: Term) -> str:
        """Neighbouring elements, as an argument."""

    @abstractmethod
    def assign(self, place: object, value: object) -> Lines: ...

    @abstractmethod
    def variable(self, name: str, value: Term) -> Lines: ...

    @abstractmethod
    def local_array(self, array: Array, values: list[str] | None = None) -> Lines:
        """It has room for the largest size."""

    @abstractmethod
    def point(self, pointer: Array, condition: str, one: Array, other: Array) -> Lines: ...

    @abstractmethod
    def branch(self, condition: str, then: Lines, otherwise: Lines | None = None) -> Lines: ...

    @abstractmethod
    def loop(self, counter: str, start: Term, end: Term, step: int, body: Lines, is_odd: bool) -> Lines:
        """Covers start <= counter < end, downward if the step is negative. An odd loop has an unusual counter or form."""

    @abstractmethod
    def leave(self, how: str) -> Lines:
        """It is `break` or `continue`."""

    @abstractmethod
    def check(self, condition: str) -> Lines:
        """Ends the kernel's call, or the program, unless the condition holds."""

    @abstractmethod
    def call(self, name: str, arguments: list[str]) -> Lines: ...

    @abstractmethod
    def parts(self, name: str, call: Call, is_apart: bool) -> tuple[str, str]:
        """The program's text for the library and for the main file. If it is apart, the kernel is in the library."""
