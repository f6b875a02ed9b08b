"""Chooses a program: a kernel, its callees and its caller.

Each program gets a few features, and every choice draws on the rules of those alone ("swarm testing"). With all rules at once,
nearly every nest would have something that makes looptune decline it.

No program has undefined behaviour:
- Integers carry their ranges. An operand is masked if the result could overflow, and a subscript is wrapped if it could stray.
- A variable or an element is set to at most STEP, or grows by at most STEP, so it stays within HELD.
- A divisor is positive or tested, and a real number is tested before it becomes an integer.
- Only arrays that the kernel receives as shared ever overlap, and a callee's arguments never do.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from generated.syntax import Syntax
from generated.terms import ELEMENTS, GRID_SIDE, LARGEST_SIZE, Array, Call, Lines, Program, Routine, Term, Type, whole

FEATURES = (
    # Loops.
    "odd_counters", "odd_steps", "triangles", "ragged", "siblings", "exits", "search",
    # Subscripts and arrays.
    "grids", "restrict", "wrapping", "non_linear", "indirect", "grown", "in_place", "shared", "retyped", "locals", "chosen", "sections",
    # Work.
    "branches", "guarded", "extremes", "maths", "mixed_types", "recurrences", "products", "checks", "tails", "no_sums", "decay",
    # Calls.
    "row_calls", "element_calls", "value_calls", "pointer_calls", "constants", "tables", "other_target",
)
# Features that tell the most together.
COMPANIONS = {"tables": ["constants"], "other_target": ["constants", "products"], "chosen": ["locals"], "wrapping": ["odd_counters", "restrict"],
              "triangles": ["in_place"], "products": ["branches"], "row_calls": ["no_sums"], "grown": ["odd_counters"]}
STEP = 1 << 13
# A call runs fewer than 2 ** 17 statements.
HELD = STEP << 17
LARGEST_INT = (1 << 31) - 1
REALS = (0.1, 0.3, 0.7, 0.9, 1.1, 1.3, 3.0, 0.5, 18.5)
K, FLAG, MASK = Term("k", low=1, high=5), Term("flag", high=1), Term("mask", low=7, high=63)

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Scope:
    arrays: tuple[Array, ...]
    # The variables that sums go to, the innermost last.
    totals: tuple[Term, ...]
    counters: tuple[Term, ...] = ()
    # Other variables that may serve as subscripts.
    indices: tuple[Term, ...] = ()
    in_callee: bool = False


class Grammar:
    def __init__(self, name: str, random: Random, syntax: Syntax, always: frozenset[str], never: frozenset[str]) -> None:
        self.name, self.random, self.syntax = name, random, syntax
        features = [*random.sample(FEATURES, random.choice([0, 1, 2] if always else [1, 1, 2, 2, 3, 3, 4, 6])), *sorted(always)]
        features += [each for feature in features for each in COMPANIONS.get(feature, []) if random.random() < 0.6]
        # LLVM's vectoriser may not touch a sum of reals, so it needs many programs with none.
        self.features = frozenset(features + ["no_sums"] * (random.random() < 0.25)) - syntax.lacks - never
        self.stored = random.choice(syntax.types)
        self.kind = self.stored if self.stored.is_real else Type.INT
        self.callees: list[Routine] = []
        self.pointed_at = ""
        self.names = 0
        self.n, self.m = (self.size(each) for each in "nm")
        self.best, self.tally = self.held("best", self.kind), self.held("tally", Type.INT)
        self.retyped: tuple[Array, Array] | None = None

    def either(self, *usual: Callable[[], Choice], **by_feature: Sequence[Callable[[], Choice]]) -> Choice:
        """Follows one rule. Each of the program's features weighs as much as the usual rules together."""
        groups = [rules for feature, rules in by_feature.items() if feature in self.features and rules]
        return self.random.choice(self.random.choice([usual, *groups]))()

    def sometimes(self, feature: str, chance: float = 0.7) -> bool:
        return feature in self.features and self.random.random() < chance

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def size(self, name: str) -> Term:
        if not self.sometimes("constants", 0.8):
            return Term(name, high=LARGEST_SIZE)
        size = whole(self.random.choice([2, 3, 4, 8, 12, 16, 16, 17, 24, 32, 32, 40, 40]))
        return self.random.choice([size, replace(size, text=name)])

    # Terms.

    def held(self, text: str, kind: Type) -> Term:
        low, high = {Type.BYTE: (0, 255), Type.SHORT: (-1 << 15, 1 << 15)}.get(kind, (-HELD, HELD))
        return Term(text, kind if kind.is_real else Type.INT, low, high)

    def small(self, term: Term) -> Term:
        return term if term.type.is_real or -STEP <= term.low and term.high <= STEP else self.apply(term, "&", whole(1023))

    def apply(self, left: Term, sign: str, right: Term) -> Term:
        """The right side of an integer `/`, `%`, `&` or `>>` must be positive."""
        text = self.syntax.binary(left, sign, right)
        if left.type.is_real:
            return Term(text, left.type)
        if sign == "&":
            return Term(text, high=right.high)
        if sign == "%":
            return Term(text, low=-right.high * (left.low < 0), high=right.high - 1)
        if sign in ("/", ">>"):
            return Term(text, low=min(left.low, 0), high=max(left.high, 0) // (right.low if sign == "/" else 1), below=left.below)
        if sign == "^":
            return Term(text, low=-LARGEST_INT, high=LARGEST_INT)
        functions: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub, "*": operator.mul, "min": min, "max": max}
        ends = [functions[sign](one, other) for one in (left.low, left.high) for other in (right.low, right.high)]
        if max(-min(ends), max(ends)) > LARGEST_INT:
            return self.apply(self.small(left), sign, self.small(right))
        return Term(text, low=min(ends), high=max(ends))

    def convert(self, term: Term, kind: Type) -> Term:
        """It also makes an unsigned counter signed."""
        return replace(term, text=self.syntax.convert(term, kind), type=kind)

    def constant(self, kind: Type) -> Term:
        return Term(self.syntax.real(self.random.choice(REALS), kind), kind) if kind.is_real else whole(self.random.choice([1, 2, 3, 7, 60]))

    def number(self, number: int, kind: Type) -> Term:
        return Term(self.syntax.real(float(number), kind), kind) if kind.is_real else whole(number)

    def maths(self, function: str, *arguments: Term) -> Term:
        return Term(self.syntax.maths(function, arguments[0].type, *arguments), arguments[0].type)

    def extreme(self, one: Term, other: Term) -> Term:
        which = self.random.choice(["min", "max"])
        return self.maths(f"f{which}", one, other) if one.type.is_real else self.apply(one, which, other)

    # Subscripts. No part of one is negative, so counters may be unsigned.

    def reversed(self, counter: Term) -> Term:
        return replace(counter, text=self.syntax.binary(self.syntax.binary(counter.below, "-", 1), "-", counter))

    def dense(self, counters: Sequence[Term]) -> Term:
        """Another element for each value of the counters."""
        index = counters[0]
        for counter in counters[1:]:
            assert counter.below
            index = self.apply(self.apply(index, "*", counter.below), "+", counter)
        return index

    def index(self, scope: Scope, counters: Sequence[Term]) -> Term:
        apply, pick = self.apply, self.random.choice
        index, last = self.dense(counters), counters[-1]
        near = [whole(1), whole(2), whole(5), K]
        return self.either(
            *[lambda: index] * 5, lambda: apply(index, "+", pick(near)), lambda: self.dense([*counters[:-1], self.reversed(last)]),
            in_place=[lambda: index, lambda: apply(index, "+", pick([*near, self.m])), lambda: apply(apply(counters[0], "*", K), "+", last)],
            wrapping=[lambda: apply(apply(index, "+", pick(near)), "&", pick([whole(7), whole(15), whole(31), MASK])),
                      lambda: apply(apply(apply(counters[0], "*", K), "+", last), "&", MASK),
                      lambda: apply(apply(scope.counters[0], "+", whole(1)), "&", pick([whole(7), whole(15), whole(31)])),
                      lambda: apply(apply(index, "+", whole(250)), "&", whole(255)), lambda: apply(index, "%", pick([K, whole(12)]))],
            non_linear=[lambda: apply(counters[0], "*", last), lambda: apply(index, "/", pick([whole(2), K])), lambda: apply(index, "min", whole(9)),
                        lambda: apply(apply(apply(counters[0], "*", apply(counters[0], "+", whole(1))), "/", whole(2)), "+", last),
                        lambda: apply(apply(last, "^", whole(1)), "&", whole(63)), lambda: apply(index, "*", whole(2))],
            indirect=[lambda: index, lambda: apply(self.lookup(pick(counters)), "+", pick([whole(0), last]))] * (not scope.in_callee),
            grown=[lambda: pick(scope.indices), lambda: apply(pick(scope.indices), "%", whole(64))] * bool(scope.indices))

    def lookup(self, counter: Term) -> Term:
        return Term(self.syntax.element(Array("x", Type.INT), [counter]), high=LARGEST_SIZE - 1)

    def within(self, index: Term, length: int) -> Term:
        return index if index.high < length else self.apply(index, "%", whole(length))

    def subscripts(self, scope: Scope, array: Array, is_stored: bool) -> list[Term]:
        if array.length.low != array.length.high:
            counter = self.random.choice([each for each in scope.counters if each.below == array.length])
            return [self.random.choice([counter] * 4 + [self.reversed(counter), self.apply(counter, "/", whole(2))])]
        if not scope.counters:
            return [whole(0)] * (1 + array.is_grid)
        counters = list(scope.counters)
        if self.random.random() < 0.5:
            self.random.shuffle(counters)
        counters = counters[:self.random.choice([2] * (6 if is_stored else 2) + [1]) if array.length.low == ELEMENTS else 1]
        if array.is_grid:
            return [whole(3)] * (2 - len(counters)) + [self.within(self.index(scope, [each]), GRID_SIDE) for each in counters]
        return [self.within(self.index(scope, counters), array.length.low)]

    def reachable(self, scope: Scope) -> list[Array]:
        """An array whose length varies needs a counter that stays below it."""
        return [each for each in scope.arrays if each.length.low == each.length.high or any(at.below == each.length for at in scope.counters)]

    def element(self, scope: Scope, array: Array, is_stored: bool = False) -> Term:
        return self.held(self.syntax.element(array, self.subscripts(scope, array, is_stored)), array.type)

    # Values.

    def load(self, scope: Scope) -> Term:
        arrays = [each for each in self.reachable(scope) if not each.is_written or each.name not in "ab" or "in_place" in self.features]
        # A table, a local array or a pointer comes last, and is there to be used.
        loaded = self.element(scope, self.random.choice(arrays + arrays[-1:] * (0 if arrays[-1].name in "abcd" else 6)))
        return loaded if loaded.type == self.kind else self.convert(loaded, self.kind)

    def leaf(self, scope: Scope) -> Term:
        counter = [lambda: self.convert(self.random.choice([*scope.counters, K]), self.kind)]
        return self.either(*[lambda: self.load(scope)] * 7, lambda: self.constant(self.kind), *counter,
                           constants=[lambda: self.load(scope), lambda: self.constant(self.kind), *counter],
                           recurrences=[lambda: self.load(scope), lambda: self.load(scope), lambda: self.random.choice(scope.totals)])

    def value(self, scope: Scope, depth: int = 1) -> Term:
        if depth < 0:
            return self.leaf(scope)

        def part() -> Term:
            return self.value(scope, depth - self.random.choice([1, 2, 2, 2]))

        def select() -> Term:
            one, other = part(), part()
            return Term(self.syntax.select(self.condition(scope), one, other), self.kind, min(one.low, other.low), max(one.high, other.high))

        apply, pick, is_real = self.apply, self.random.choice, self.kind.is_real
        of_reals = [lambda: self.maths(pick(["sqrt", "sqrt", "sqrt", "fabs", "sin", "exp", "log", "trunc", "round"]), self.load(scope)),
                    lambda: self.maths("sqrt", self.maths("fabs", part())), lambda: apply(part(), "/", self.load(scope)),
                    lambda: self.maths(pick(["pow", "atan2"]), self.load(scope), part())]
        of_integers = [lambda: apply(part(), pick(["/", "%", ">>"]), pick([K, whole(7)])), lambda: apply(part(), "^", part())]
        return self.either(
            lambda: self.load(scope), lambda: apply(self.load(scope), "*", part()), lambda: apply(self.load(scope), pick("+-*"), part()),
            products=[lambda: apply(apply(part(), "*", part()), pick("+-"), part()), lambda: apply(part(), pick("+-"), apply(part(), "*", part())),
                      lambda: apply(apply(part(), "*", part()), pick("+-"), apply(part(), "*", part()))],
            maths=of_reals if is_real else of_integers, branches=[select, part, part], extremes=[lambda: self.extreme(self.load(scope), part()), part],
            value_calls=[lambda: self.value_call(part(), part())] * (not scope.in_callee),
            pointer_calls=[lambda: self.pointer_call(part(), part())] * (not scope.in_callee and not self.pointed_at))

    def condition(self, scope: Scope) -> str:
        binary, pick = self.syntax.binary, self.random.choice
        counters = scope.counters or (K,)
        rules: list[Callable[[], str]] = [
            *[lambda: binary(self.load(scope), pick("<>"), pick([self.constant(self.kind), self.number(0, self.kind)]))] * 3,
            lambda: binary(self.load(scope), pick(["<", ">=", "!="]), self.leaf(scope)), lambda: binary(FLAG, "!=", 0), lambda: binary(K, ">", 2),
            lambda: binary(self.apply(pick(counters), "%", whole(3)), "!=", 1), lambda: binary(counters[0], pick(["!=", "<"]), counters[-1])]
        return pick(rules)() if self.random.random() < 0.9 else binary(pick(rules)(), pick(["&&", "||"]), pick(rules)())

    def rarely(self, scope: Scope, holds: bool) -> str:
        """A condition that few elements meet, or that few fail."""
        return self.syntax.binary(self.load(scope), ">" if holds else "<=", self.number(self.random.choice([90, 90, 3]), self.kind))

    # Statements.

    def put(self, place: Term, value: Term) -> Lines:
        return self.syntax.assign(place, self.small(value))

    def add(self, place: Term, value: Term) -> Lines:
        return self.syntax.assign(place, self.syntax.binary(place, self.random.choice("+++-"), self.small(value)))

    def define(self, stem: str, value: Term) -> tuple[Term, Lines]:
        name = self.fresh(stem)
        return replace(value, text=name), self.syntax.variable(name, value)

    def store(self, scope: Scope, value: Term) -> Lines:
        arrays = [each for each in self.reachable(scope) if each.is_written]
        # Loops at different depths mostly store to different arrays, or few nests could be reordered.
        usual = 0 if scope.in_callee else len(scope.counters) % 2
        place = self.element(scope, self.random.choice(arrays + [arrays[usual % len(arrays)]] * 6), is_stored=True)
        return self.random.choice([self.put, self.put, self.add])(place, value)

    def use(self, scope: Scope, value: Term) -> Lines:
        return self.add(scope.totals[-1], value) if self.random.random() < 0.75 and "no_sums" not in self.features else self.store(scope, value)

    def guarded(self, scope: Scope) -> Lines:
        """An operation that would trap or raise a flag if it were done without its test."""
        tested, lines = self.define("t", self.load(scope))
        binary, zero = self.syntax.binary, self.number(0, self.kind)
        if not self.kind.is_real:
            quotient = self.apply(self.value(scope, 0), self.random.choice("/%"), replace(tested, low=1))
            return lines + self.syntax.branch(binary(tested, ">", zero), self.use(scope, quotient))
        is_moderate = binary(self.maths("fabs", tested), "<", self.number(1000, self.kind))
        rules: list[Callable[[], tuple[str, Lines]]] = [
            lambda: (binary(tested, self.random.choice(["!=", ">"]), zero), self.use(scope, self.apply(self.leaf(scope), "/", tested))),
            lambda: (binary(tested, ">", zero), self.use(scope, self.maths(self.random.choice(["sqrt", "sqrt", "log"]), tested))),
            lambda: (is_moderate, self.use(scope, self.apply(tested, "*", tested)))]
        if not scope.in_callee:
            rules.append(lambda: (is_moderate, self.add(self.tally, Term(self.syntax.convert(tested, Type.INT), low=-1000, high=1000))))
        return lines + self.syntax.branch(*self.random.choice(rules)())

    def record(self, scope: Scope) -> Lines:
        """Keeps a maximum or a minimum."""
        best = scope.totals[-1] if scope.in_callee else self.random.choice([self.best, self.best, scope.totals[-1]])
        value = self.small(self.load(scope))
        seen, lines = self.define("t", self.maths("fabs", value) if self.kind.is_real and self.random.random() < 0.4 else value)
        if self.random.random() < 0.5:
            return lines + self.syntax.assign(best, self.extreme(*self.random.sample([best, seen], 2)))
        where = self.put(self.tally, scope.counters[-1]) if not scope.in_callee and self.random.random() < 0.3 else []
        return lines + self.syntax.branch(self.syntax.binary(seen, self.random.choice(["<", ">", ">="]), best), self.put(best, seen) + where)

    def adjusted(self, scope: Scope) -> Lines:
        """A value that a branch may change before it is used in a product."""
        value, lines = self.define("t", self.small(self.value(scope, 0)))
        change = self.put(value, self.apply(value, self.random.choice("+-*"), self.value(scope, 0)))
        value = replace(value, low=-STEP, high=STEP)
        return lines + self.syntax.branch(self.condition(scope), change) + self.use(scope, self.apply(value, "*", self.random.choice([value, self.leaf(scope)])))

    def statement(self, scope: Scope, may_branch: bool = True) -> Lines:
        total, apply, branch = scope.totals[-1], self.apply, self.syntax.branch
        outside_callee = not scope.in_callee

        def inner() -> Lines:
            return self.statement(scope, may_branch=False)

        def decayed(value: Term) -> Term:
            return apply(value, self.random.choice("**/") if self.kind.is_real else "/", self.constant(self.kind))

        return self.either(
            lambda: self.use(scope, self.value(scope)),
            recurrences=[lambda: self.put(total, apply(decayed(total), "+", self.value(scope, 0))) + self.store(scope, total),
                         lambda: self.put(total, apply(decayed(total), "+", self.value(scope, 0)))],
            decay=[lambda: self.store(scope, apply(scope.totals[0], "*", self.load(scope))) + self.put(scope.totals[0], decayed(scope.totals[0]))],
            tables=[lambda: self.add(total, self.value(scope, 0))],
            branches=[lambda: branch(self.condition(scope), inner()), lambda: branch(self.condition(scope), inner(), inner()),
                      lambda: self.adjusted(scope)] * may_branch,
            products=[lambda: self.adjusted(scope), lambda: self.use(scope, self.value(scope))],
            guarded=[lambda: self.guarded(scope)], extremes=[lambda: self.record(scope)],
            exits=[lambda: branch(self.rarely(scope, True), self.syntax.leave(self.random.choice(["break", "continue"]))) + inner()] * may_branch,
            checks=[lambda: self.syntax.check(self.rarely(scope, False)) + inner(), inner, inner] * may_branch,
            element_calls=[lambda: self.element_call(scope)] * outside_callee)

    def search(self, scope: Scope) -> Lines:
        found = self.put(self.tally, scope.counters[-1]) + self.syntax.leave("break")
        return self.record(scope) if self.random.random() < 0.35 else self.syntax.branch(self.rarely(scope, True), found)

    def narrowing(self, scope: Scope) -> Lines:
        """Stores over elements of another type that have been read, and that will not be read again."""
        assert self.retyped
        to, source = (self.held(self.syntax.element(each, [self.dense(scope.counters)]), each.type) for each in self.retyped)
        total, limit = scope.totals[-1], self.number(900, self.kind)
        clamped = self.syntax.select(self.syntax.binary(self.maths("fabs", total), "<", limit), total, limit)
        return (self.put(total, self.apply(self.apply(total, "*", self.constant(self.kind)), "+", source)) +
                self.syntax.assign(to, self.syntax.convert(Term(clamped, self.kind), self.retyped[0].type)))

    # Calls.

    def callee(self, stem: str, arrays: list[Array], scalars: list[Term], body: Lines, result: Term | None = None) -> str:
        self.callees.append(Routine(self.fresh(f"{self.name}_{stem}"), arrays, scalars, body, result))
        return self.callees[-1].name

    def value_call(self, one: Term, other: Term) -> Term:
        u, v = self.held("u", self.kind), self.held("v", self.kind)
        result = self.apply(self.apply(u, "*", self.random.choice([u, v, self.constant(self.kind)])), self.random.choice("+-"), v)
        return replace(result, text=f"{self.callee('mix', [], [u, v], [], result)}({self.small(one)}, {self.small(other)})")

    def pointer_call(self, one: Term, other: Term) -> Term:
        result = self.value_call(one, other)
        if self.pointed_at:
            return result
        self.pointed_at = self.callees[-1].name
        return replace(result, text=result.text.replace(self.pointed_at, "mix", 1))

    def call_on_sections(self, scope: Scope, length: Term, starts: Callable[[Array, Term], list[Term]]) -> Lines:
        """The two arguments lie apart within a call, but one call may read what an earlier one stored."""
        array = next(each for each in scope.arrays if each.is_written)
        passing = self.random.choice(["restrict", "restrict", "restrict", "descriptor"])
        to, source = Array("to", array.type, length, is_written=True, passing=passing), Array("from", array.type, length, passing=passing)
        total, lines = self.define("total", self.held(self.constant(self.kind).text, self.kind))
        inside = Scope((to, source), (total,), in_callee=True)

        def work(scope: Scope) -> Lines:
            return self.store(scope, self.value(scope)) if self.random.random() < 0.6 else self.statement(scope) + self.store(scope, total)

        lines += self.store(inside, self.value(inside)) if length == whole(1) else self.loop(inside, length, work)
        scalars = self.mentioned([self.n, self.m, K, FLAG, MASK], [*lines, length.text])
        counter = scope.counters[-1]
        rows = self.random.sample([counter, self.apply(counter, "+", self.random.choice([K, K, whole(1), whole(3)]))], 2)
        sections = [self.syntax.section(array, starts(array, row), length) for row in rows]
        return self.syntax.call(self.callee("step", [to, source], scalars, lines), sections + [each.text for each in scalars])

    def element_call(self, scope: Scope) -> Lines:
        return self.call_on_sections(scope, whole(1), lambda array, at: [scope.counters[0]] * array.is_grid + [at])

    def row(self, array: Array, at: Term) -> list[Term]:
        return [at, whole(0)] if array.is_grid else [self.apply(at, "*", self.m)]

    def array_statement(self, scope: Scope) -> Lines:
        """Fortran's, whose loops the compiler writes."""
        def section(arrays: list[Array]) -> Term:
            array = self.random.choice([each for each in arrays if each.length.low == ELEMENTS and each.type == self.kind])
            at = self.apply(scope.counters[-1], "+", self.random.choice([whole(0), whole(0), whole(1), K]))
            return self.held(self.syntax.section(array, self.row(array, at), self.m), array.type)

        value = self.small(self.apply(section(list(scope.arrays)), self.random.choice("+-*"), section(list(scope.arrays))))
        to = section([each for each in scope.arrays if each.is_written])
        return self.random.choice([self.put(to, value), self.add(to, value), [f"where ({section(list(scope.arrays))} > 0) {to} = {value}"],
                                   self.add(scope.totals[-1], self.held(f"sum({value})", self.kind))])

    # Loops.

    def loop(self, scope: Scope, size: Term, body: Callable[[Scope], Lines], is_whole: bool = False) -> Lines:
        start, end, step = whole(0), size, 1
        if not is_whole and not self.retyped:
            if scope.counters and self.sometimes("triangles"):
                outer = scope.counters[-1]
                assert outer.below
                size = outer.below
                start, end = self.random.choice([(start, outer), (start, outer), (start, self.apply(outer, "+", whole(1))), (outer, size)])
            elif scope.counters and self.sometimes("ragged"):
                end = self.apply(self.random.choice([self.lookup(scope.counters[-1]), self.apply(scope.counters[-1], "%", whole(5))]), "min", size)
            if self.sometimes("odd_steps"):
                step = self.random.choice([-1, -1, 2, 3])
        counter = Term(self.fresh("ijlq"[len(scope.counters)]), high=size.high - 1, below=size)
        return self.syntax.loop(counter.text, start, end, step, body(replace(scope, counters=(*scope.counters, counter))), self.sometimes("odd_counters"))

    def with_local(self, scope: Scope) -> tuple[Scope, Lines]:
        local = Array(self.fresh("local"), self.stored, self.m, is_written=True)

        def fill(inside: Scope) -> Lines:
            return self.put(Term(self.syntax.element(local, [inside.counters[-1]])), self.value(inside, 0))

        lines = self.syntax.local_array(local) + self.loop(scope, self.m, fill, is_whole=True)
        return replace(scope, arrays=(*scope.arrays, local)), lines

    def with_pointer(self, scope: Scope) -> tuple[Scope, Lines]:
        arrays = [each for each in scope.arrays if each.type == self.stored and not each.is_grid and each.name != "w"]
        if len(arrays) < 2:
            return scope, []
        pair = [arrays[-1], self.random.choice(arrays[:-1])] if arrays[-1].name not in "abcd" else self.random.sample(arrays, 2)
        length = min((each.length for each in pair), key=lambda each: each.high)
        pointer = Array(self.fresh("chosen"), self.stored, length, is_written=all(each.is_written for each in pair))
        self.random.shuffle(pair)
        # LLVM moves a choice that never changes out of the nest.
        condition = self.random.choice([self.syntax.binary(FLAG, "!=", 0), self.condition(scope)])
        return replace(scope, arrays=(*scope.arrays, pointer)), self.syntax.point(pointer, condition, *pair)

    def with_grown_index(self, scope: Scope) -> tuple[Scope, Lines]:
        """An index that takes many steps, each of which uses it twice."""
        index, lines = self.define("at", self.convert(scope.counters[-1], Type.INT))
        steps, divisor = self.random.choice([2, 5, 16, 24]), whole(self.random.choice([8, 32]))
        step = self.syntax.assign(index, self.apply(index, "+", self.apply(index, "/", divisor)))
        lines += self.syntax.loop(self.fresh("step"), whole(0), whole(steps), 1, step, False)
        high = index.high
        for _ in range(steps):
            high += high // divisor.low
        return replace(scope, indices=(*scope.indices, Term(index.text, high=high))), lines

    def with_declarations(self, scope: Scope, chance: float) -> tuple[Scope, Lines]:
        lines: Lines = []
        for feature, declare in (("locals", self.with_local), ("chosen", self.with_pointer)):
            if self.sometimes(feature, chance):
                scope, more = declare(scope)
                lines += more
        return scope, lines

    def innermost(self, scope: Scope) -> Lines:
        if self.sometimes("search", 0.9) and not self.retyped:
            return self.search(scope)
        scope, lines = self.with_grown_index(scope) if self.sometimes("grown") else (scope, [])
        if self.retyped:
            return lines + self.narrowing(scope)
        return lines + [line for _ in range(self.random.choice([1, 1, 1, 2])) for line in self.statement(scope)]

    def nest(self, scope: Scope, depth: int) -> Lines:
        # A third level is short, which bounds the statements that a call runs.
        size = (self.n, self.m, self.random.choice([K, whole(3), whole(5)]))[len(scope.counters)]
        return self.loop(scope, size, self.innermost if depth == 1 else lambda inside: self.around(inside, depth - 1))

    def around(self, scope: Scope, depth: int) -> Lines:
        """The body of a loop that has more inside."""
        lines = self.syntax.check(self.rarely(scope, False)) if self.sometimes("checks") else []
        if len(scope.counters) == 1 and not self.retyped:
            if self.sometimes("row_calls", 0.9):
                return lines + self.call_on_sections(scope, self.m, self.row)
            if self.sometimes("sections", 0.9):
                return lines + self.array_statement(scope)
            scope, declarations = self.with_declarations(scope, 0.85)
            lines += declarations
        if self.sometimes("no_sums"):
            return lines + self.nest(scope, depth)
        first = self.small(self.random.choice([self.number(0, self.kind), self.constant(self.kind), self.load(scope)]))
        total, more = self.define("total", self.held(first.text, self.kind))
        inside = replace(scope, totals=(*scope.totals, total))
        inner = self.nest(inside, depth)
        if self.sometimes("branches", 0.25):
            inner = self.syntax.branch(self.condition(scope), inner)
        if self.sometimes("siblings") and not self.retyped:
            inner += self.nest(inside, 1)
        square = self.apply(total, "*", self.random.choice([total, self.leaf(scope)]))
        return lines + more + inner + self.either(
            lambda: self.store(scope, total), products=[lambda: self.store(scope, self.apply(square, "+", self.leaf(scope)))],
            tails=[lambda: self.add(scope.totals[-1], self.random.choice([total, square])),
                   lambda: self.syntax.assign(self.best, self.extreme(self.best, total)), lambda: self.store(scope, total) + self.statement(scope, False)])

    # The program.

    def mentioned(self, terms: list[Term], lines: Lines) -> list[Term]:
        words = set(re.findall(r"\b[a-z]\w*", " ".join(lines)))
        return [each for each in terms if each.text in words]

    def choose_arrays(self) -> tuple[list[Array], str]:
        """The harness's four arrays, and how the first and the third share memory."""
        others = [each for each in self.syntax.types if self.kind.is_real or not each.is_real]
        a, b, c, d = arrays = [Array(name, self.stored, is_written=name in "ab") for name in "abcd"]
        if "mixed_types" in self.features:
            d.type = self.random.choice(others)
        sharing = "retyped" if "retyped" in self.features and self.kind.is_real else "shifted" if "shared" in self.features else ""
        if sharing == "retyped":
            a.type, self.retyped = self.random.choice([Type.SHORT, Type.INT]), (a, c)
        # Most code passes all its arrays in one way.
        usual = "restrict" if "restrict" in self.features else self.random.choice(self.syntax.passings(b, False))
        for array in arrays:
            is_shared = bool(sharing) and array.name in "ac"
            array.is_grid = not is_shared and self.sometimes("grids", 0.8)
            passings = self.syntax.passings(array, is_shared)
            array.passing = usual if usual in passings and self.random.random() < 0.9 else self.random.choice(passings)
        return arrays, sharing

    def table(self, table: Array) -> Lines:
        """Fills an array with numbers that the compiler can see."""
        if self.random.random() < 0.6:
            return self.syntax.local_array(table, [self.constant(self.kind).text for _ in range(LARGEST_SIZE)])
        counter = Term("fill", high=LARGEST_SIZE - 1)
        value = self.apply(self.convert(counter, self.kind), self.random.choice("*+"), self.constant(self.kind))
        fill = self.put(Term(self.syntax.element(table, [counter])), value)
        return self.syntax.local_array(table) + self.syntax.loop(counter.text, whole(0), table.length, 1, fill, False)

    def uses_of_answer(self, kind: Type) -> Lines:
        real = kind if kind.is_real else self.random.choice([Type.FLOAT, Type.DOUBLE])
        answer, results = self.convert(Term("answer", kind), real), Array("r", Type.DOUBLE)
        # Fusing changes only some results, so there are several.
        uses = [self.apply(self.apply(answer, "*", factor), "-", self.constant(real)) for factor in (self.constant(real), self.constant(real), answer)]
        uses = [self.maths("sin", answer)] if self.random.random() < 0.15 else uses
        # Side by side, LLVM would compute them in a vector whose spare lanes hold junk, and so raise flags at random in any build.
        return [line for at, value in enumerate([answer, *uses]) for line in self.syntax.assign(self.syntax.element(results, [whole(3 * at)]), value)]

    def program(self) -> Program:
        arrays, sharing = self.choose_arrays()
        table = Array("w", self.kind, whole(LARGEST_SIZE))
        usable = [each for each in arrays if sharing != "retyped" or each.name in "bd"] + [table] * ("tables" in self.features)
        total = self.held("total", self.kind)
        scope, body = self.with_declarations(Scope(tuple(usable), (total,)), 0.3)
        depths = [1, 2, 2] if self.retyped or "chosen" in self.features else [1, 1, 2] if self.features & {"search", "constants", "no_sums", "decay"} else [1, 2, 2, 2, 2, 2, 3]
        body += self.nest(scope, 2 if self.features & {"row_calls", "sections", "triangles", "tails"} else self.random.choice(depths))
        if self.sometimes("siblings", 0.3) and not self.retyped:
            body += self.nest(scope, 1)
        result, *others = self.mentioned([total, self.best, self.tally], body) or [total]
        for at, each in enumerate(others):
            body += self.put(Term(self.syntax.element(arrays[1], [whole(at)] * (1 + arrays[1].is_grid))), self.convert(each, self.kind))
        for each in (result, *others):
            body = self.syntax.variable(each.text, self.random.choice([self.number(0, each.type), self.constant(each.type), self.constant(each.type)])) + body

        every = [*arrays, Array("x", Type.INT), table]
        names = {each.text for each in self.mentioned([Term(each.name) for each in every], body)} | set("ac" if sharing else "a")
        scalars = self.mentioned([self.n, self.m, K, FLAG, MASK], body)
        kernel = Routine(f"{self.name}_kernel", [each for each in every if each.name in names], scalars, body, result)
        arguments = [str(each.low) if each.low == each.high else str(each.high) if self.sometimes("constants", 0.5) else each.text for each in scalars]
        call = Call(kernel, arguments, self.table(table) if "w" in names else [], self.uses_of_answer(result.type), sharing,
                    "other_target" in self.features, self.callees, self.pointed_at)
        library, main = self.syntax.parts(self.name, call, is_apart=self.random.random() < 0.5 and not call.wants_fma)
        return Program(self.name, library, main, "".join(each.type.value for each in arrays), self.features, self.pointed_at)
