"""Generates nests and searches for tests/inputs/guard_harness.c, each with a nest hint forced on."""

import itertools
import random

from guarded_loops import OUTPUTS, Loop

PLANS_PER_NEST = 4


class Nest(Loop):
    """Neighbouring seeds give one nest with different plans."""

    # How much more often than otherwise a loop takes its plainest forms.
    plainness = 1

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed // PLANS_PER_NEST)
        self.output = "unsigned char" if strict_aliasing else self.pick(*OUTPUTS, "float", "double")
        self.real = self.output in ("float", "double")
        self.input = self.pick(self.output, self.output, self.output, "unsigned char", "short")
        self.to = self.pick("out", "out", "out", f"(({self.output} *)p->out)")
        # For each loop in the order of the source, the loops around it.
        self.around = []
        self.is_triangular = False
        self.text = self.loop([], [], self.pick(2, 2, 2, 3, 3, 4), None)
        # The plain build may delete a nest that does nothing, and with it a read through a null `p`.
        if "p->n" in self.text.split("{")[0]:
            self.text = "sum += p->n; " + self.text
        plans = self.plans()
        self.hints = plans[seed % PLANS_PER_NEST % len(plans)]

    def width(self, loop):
        return f"outer_vectorize({self.pick(2, 4, 4, 8, 16, 32) if loop == 0 else self.pick(2, 2, 4, 8)})"

    def jam(self):
        return f"outer_jam({self.pick(2, 3, 4)})"

    def clauses(self, outer):
        """Each plan as the clauses of its loops."""
        plans = [{loop: self.width(loop)} for loop in outer] + [{loop: self.jam()} for loop in outer]
        plans += [{loop: f"{self.pick(self.width(1), self.jam())} outer_split(enable)"} for loop in outer if self.is_triangular]
        return plans + [{first: self.jam(), second: self.pick(self.width(second), self.width(second), self.jam())}
                        for first, second in itertools.combinations(outer, 2) if first in self.around[second]]

    def plans(self):
        plans = self.clauses(sorted({each for around in self.around for each in around}))
        self.random.shuffle(plans)
        guards = lambda: self.pick("guard(no_overlap) guard(errno)", "guard(no_overlap) guard(errno) guard_cpu(3)", "guard_min_trips(1)")
        return [[f"{guards()} {plan.get(0, '')}"] + [f"guard(enclosed) {plan[loop]}" if loop in plan else "" for loop in range(1, len(self.around))]
                for plan in plans]

    def dense(self, counters):
        """A subscript that is another element for each value of some counters."""
        chosen = [each for each in counters if self.random.random() < 0.85] or counters[:1]
        self.random.shuffle(chosen)
        index = chosen[0][0]
        for name, size in chosen[1:]:
            index = f"({index}) * {size} + {name}"
        return index

    def subscript(self, counters):
        if self.random.random() < 0.6:
            return self.dense(counters) + self.pick("", "", "", "", " + 1", " + 3", " + m", " + k")
        terms = [self.pick(name, name, f"2 * {name}", f"{name} * m", f"{name} * n", f"{name} * k", f"(40 - (long){name})", f"{name} / 2", "0")
                 for name, _ in counters]
        return " + ".join([*terms, self.pick("0", "1", "4")])

    def value(self, counters):
        load = lambda: f"{self.pick('in', 'in', 'in', 'in', 'in', 'in', self.to)}[{self.subscript(counters)}]"
        if self.real:
            return self.pick(f"{load()} * {load()}", f"{load()} * {load()}", load(), f"{load()} - {counters[0][0]}", f"fabsf({load()})",
                             f"sqrtf({load()})", f"{load()} / (1.5f + {load()})", f"({load()} > 1 ? {load()} : 0.5f)", f"fmin({load()}, 3)")
        divisor = load()
        return self.pick(f"1u * {load()} * {load()}", f"1u * {load()} * {load()}", load(), f"{load()} + {counters[0][0]}", f"{load()} / k",
                         f"({divisor} & 3 ? 100 / ({divisor} & 3) : 1)", f"in[{load()} & 15]", f"({load()} > 30 ? {load()} : 2)")

    def condition(self, counters):
        names = [name for name, _ in counters]
        return self.pick(f"in[{self.subscript(counters)}] > 0.01", f"in[{self.subscript(counters)}] < 30", "k > 3", f"{names[-1]} != {names[0]}",
                         f"{self.pick(*names)} % 3 != 1", f"({self.pick(*names)} & 1) == 0", f"{names[0]} + {names[-1]} < n")

    def work(self, counters, total):
        value = self.value(counters)
        return self.pick(f"{total} += {value};", f"{total} += {value};", f"{total} = {total} / 2 + {value};",
                         f"{self.to}[{self.dense(counters)}] {self.pick('=', '+=')} {total} += {value};",
                         f"{self.to}[{self.dense(counters[:-1])}] += {value};", f"{self.to}[{self.dense(counters[1:])}] += {value};",
                         f"{self.to}[{self.subscript(counters)}] = {value};")

    def statement(self, counters, total):
        work, condition = self.work(counters, total), self.condition(counters)
        return self.pick(work, work, work, work, f"if ({condition}) {work}", f"if ({condition}) {work} else {total} -= {self.value(counters)};",
                         f"{work} if (!({condition})) break;", f"if (!({condition})) continue; {work}", f"{work} sum += {condition};")

    def loop(self, counters, around, depth, total):
        name = "ijlq"[len(counters)]
        size = self.pick("n", "n", "n", "m", "p->n") if not counters else self.pick("m", "m", "k", "n" if len(counters) == 1 else "m")
        count = size
        if counters:
            outer = self.pick(*counters)[0]
            count = self.pick(*[size] * 6 * self.plainness**2, f"(int){outer}", f"(int){outer} % 5", f"(in[{outer}] > 1 ? 2 : k)")
        head = self.pick(*[f"for (int {name} = 0; {name} < {count}; {name}++)"] * self.plainness, self.head(name, count), self.head(name, count),
                         f"for (long {name} = k - 3; {name} < {count}; {name}++)",
                         f"for (long {name} = {counters[-1][0] if counters else 0}; {name} < {count}; {name}++)")
        self.is_triangular |= any(each in head for outer, _ in counters for each in (f"(int){outer};", f"= {outer};"))
        inside = [*around, len(self.around)]
        self.around.append(around)
        counters = [*counters, (name, size)]
        if depth == 1:
            return f"{head} {{ {self.statement(counters, total)} }}"
        if total and self.random.random() < 0.4:
            return f"{head} {self.loop(counters, inside, depth - 1, total)}"
        own, place = f"{name}Total", f"{self.to}[{self.dense(counters)}]"
        first = self.pick("0", place, self.value(counters))
        body = self.pick(*[""] * 3 * self.plainness, f"if ({self.condition(counters)}) ") + self.loop(counters, inside, depth - 1, own)
        if self.random.random() < 0.15 * self.plainness**0.5:
            body += self.loop(counters, inside, 1, own)
        last = self.pick(*[f"{place} = {own};", f"{place} = {own};", f"{place} += {own};"] * self.plainness, f"if ({own} > 1) {place} = {own};",
                         f"{total} += {own};" if total else f"sum += {own} > 1;")
        if len(counters) == 2 and self.random.random() < 0.3:
            last = f"{self.to}[i * {size} + j] = {self.to}[j * {size} + i] {self.pick('=', '+=')} {own};"
        leave = self.pick(*[""] * 16 * self.plainness, f"if (!({self.condition(counters)})) break;", f"if ({own} == 0) break;")
        return f"{head} {{ {self.output} {own} = {first}; {body} {last} {leave} }}"


class Band(Nest):
    """A nest that is mostly rectangular, with plans that change the order of its loops."""

    plainness = 4

    def statement(self, counters, total):
        work = self.work(counters, total)
        return self.pick(work, work, work, work, f"if ({self.condition(counters)}) {work}", super().statement(counters, total))

    def clauses(self, outer):
        tile = lambda: f"outer_tile({self.pick(2, 3, 4)})"
        swap = "outer_interchange(enable)"
        plans = [{0: "outer_schedule(polly)"}]
        for loop in outer:
            plans += [{loop: swap}, {loop: tile()}, {loop: swap, loop + 1: self.pick(self.width(1), self.jam())},
                      {loop: f"{tile()} {self.pick(self.width(1), self.jam(), swap)}"}]
            plans += [{first: self.pick(tile(), self.jam(), swap), loop: self.pick(swap, swap, self.width(loop))} for first in self.around[loop]]
        return plans


class Rows(Loop):
    """Lanes that sweep rows of their own, up or down and often in place, so that their accesses are transposed."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick("float", "float", "double", "unsigned")
        self.real = self.output in ("float", "double")
        self.width = self.pick("(m + k)", "(m + k)", "(2 * k + m)", "8", "4")
        sweeps = [self.sweep() for _ in range(self.pick(1, 1, 2))]
        self.text = f"{self.head('i', self.pick('n', 'n', 'n', '8'))} {{ {self.output} last = in[i]; {' '.join(sweeps)} }}"
        self.hints = [f"{self.pick('guard(no_overlap)', 'guard(no_overlap)', 'guard(no_overlap) guard_cpu(3)', '')} outer_vectorize({self.pick(2, 4, 4, 8)})"]
        self.hints += [""] * len(sweeps)

    def sweep(self):
        pitch = self.pick(*[f"({self.width} + 2)"] * 4, self.width, "(k + 7)")
        at = lambda: f"i * {pitch} + {self.pick('j', 'j', 'j', 'j', 'j + 1', 'j + 2', f'{self.width} - j', 'j / 2', '0', f'j + {pitch}')}"
        load = lambda: self.pick(f"in[{at()}]", f"out[{at()}]", f"out[{at()}]", "in[j]", "last")
        statement = lambda: self.pick(f"out[{at()}] = {load()} * 3 + {load()};", f"out[{at()}] -= {load()};", f"out[{at()}] = last = last / 2 + {load()};",
                                      f"last += {load()}; out[{at()}] = last + 1;")
        return f"{self.head('j', self.width)} {{ {statement()} {self.pick('', statement())} }}"


class Indirect(Loop):
    """Nests that read rows through a table of pointers, or that read some fields of an array of structs and store others."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick(*OUTPUTS)
        self.real = self.output in ("float", "double")
        plan = self.pick("outer_vectorize(2)", "outer_vectorize(4)", "outer_vectorize(8)", "outer_jam(3)", "outer_interchange(enable)", "outer_tile(2)")
        self.hints = [f"{self.pick('guard(no_overlap)', 'guard(no_overlap)', '')} {plan}", ""]
        self.text = self.fields() if seed % 2 else self.table()

    def nest_of(self, value, place):
        work = self.pick(f"{self.output} total = 1; LOOP total += {value}; {place} = total;", f"LOOP {place} += {value};",
                         f"{self.output} total = 0; LOOP if (in[j] > 9) total += {value}; {place} -= total;")
        return f"{self.head('i', 'n')} {{ {work.replace('LOOP', self.head('j', self.pick('m', 'm', 'k', 'n')))} }}"

    def table(self):
        self.hints.insert(0, "")
        row = self.pick("in + r", "in + 3 * r", "r % 2 ? in - r : in + r", "r == k ? out + m : in + r", "r == m ? out - k : in", "r == n - 1 ? out + n - 1 : in")
        load = lambda: self.pick("rows[j][i]", "rows[j][i]", "rows[i][j]", "rows[j + 1][i + 2]", "rows[39 - j][2 * i]", "rows[j][j - (long)i]", "in[j]")
        return f"{self.output} *rows[40]; for (int r = 0; r < 40; r++) rows[r] = {row}; " + self.nest_of(f"{load()} / 2 + {load()}", self.pick("out[i]", "out[2 * i]"))

    def fields(self):
        size = self.pick(2, 3, 4)
        field = lambda index: f"out[{self.pick(size, size, size, size, 2 * size, size + 1, f'{size} * m', 'k')} * {index} + {self.random.randint(0, size)}]"
        return self.nest_of(f"{field('j')} / 2 - {field(self.pick('i', 'j'))}", field("i"))


class Tails(Loop):
    """Nests whose outer loop carries values from one inner result to the next."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick("float", "float", "double", "unsigned")
        self.real = self.output in ("float", "double")
        step = lambda: self.pick("one += total * total;", "one = one / 2 + total * in[i];", "if (total > one) one = total, at = i;", "sum += total > one;",
                                 "two += total - one; one = total;", "one = two; two = total;", "if (k > 3) two -= total;", "if (in[i] > 2) one += 3 / (1 + total);",
                                 "out[i] = total;", "out[i] = total;", "sum += total > 4;", "at = at * 3 % 1000 + (total > 9);", "out[i] = one;", "one = 5;")
        inner = f"{self.head('j', self.pick('m', 'k', '(int)i % 4'))} total += {self.pick('in[i * m + j] * in[j]', 'in[j * n + i]', 'in[i + j] + out[j]')};"
        self.text = (f"{'float' if strict_aliasing else self.output} one = 1, two = in[0]; long at = 0; "
                     f"{self.head('i', 'n')} {{ {self.pick('', '', 'two = two * 3 + 1;')} {self.output} total = {self.pick('0', 'in[i]', 'in[i]', 'in[i]', 'two > 1')}; "
                     f"{inner} {step()} {step()} }} {self.pick('', 'out[0] = one > 2;' if strict_aliasing else 'out[0] = one; out[1] = two;')} sum += at + (one > two);")
        self.hints = [f"{self.pick('guard(no_overlap)', 'guard(no_overlap) guard_cpu(3)', '')} {self.pick('outer_vectorize(2)', 'outer_vectorize(8)', 'outer_vectorize(16)', 'outer_jam(3)')}", ""]


class Triangles(Loop):
    """Solvers whose inner loop grows or shrinks, and reads what earlier iterations stored, or just misses it."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick("float", "float", "double", "unsigned")
        self.real = self.output in ("float", "double")
        near = lambda: self.pick(*[""] * 5, " + 1", " + 2", " - 1", " - 3", " + m", " - k")
        own = lambda: self.pick(*[f"out[i{near()}]"] * 6, "out[40 - (long)i]", "out[2 * i]", "out[i * 9]", "out[i * m]")
        other = lambda: self.pick(*[f"out[j{near()}]"] * 6, f"out[(long)i - j{near()}]", "out[40 - (long)j]", "out[2 * j]", "out[j * m]", "out[i * 9 + j]", "out[j / 2]")
        given = lambda: self.pick("in[i * 9 + j]", "in[j * m + i]", "in[j]", "in[i + j]")
        result = own()
        first = self.pick("total = in[i];", "total = in[i];", f"total = {result};", f"total = {own()}; kept = {own()};", f"total = {result} = in[i];",
                          f"kept = {result}; {result} = 1;", f"if (in[i] > 2) total = {own()};", f"if (in[i] > 2) {own()} = 3;")
        work = lambda: self.pick(*[f"total = total / 2 + {given()} * {other()};"] * 3, f"{result} -= {given()} / 2 + {other()};", f"{other()} += {given()}; total += {given()};",
                                 f"if ({given()} > 1) {self.pick('total', result, result)} += {other()};", f"if (j < k) {result} = total += {given()};",
                                 f"kept = total; total = kept / 4 + {other()} + kept;", f"total += *at; at += {self.pick('1', 'm')};")
        if seed % 8 == 0:
            # The sum stays in memory, so its first value must not be stored again.
            first, work = f"{result} = in[i];", lambda: f"if ({given()} > 1) {result} += {other()};"
        inner = self.pick(self.head("j", "(int)i"), self.head("j", "(int)i"), f"for (int j = 0; j <= (int)i{near()}; j++)", "for (long j = n - 1; j > (long)i; j--)",
                          f"for (int j = i{near()}; j < n; j++)", "for (long j = 0; j < (long)i && j < 4 * k; j++)", "for (int j = 0; j < 2 * (int)i - 9; j++)")
        deeper = self.pick(*[""] * 5, "for (int l = 0; l < m; l++) total += out[j + l];")
        last = self.pick(*[f"{result} = total + kept;"] * 3, *[f"{result} = {result} / 2 + total;"] * 2, f"if (total > 1) {result} = total; else {own()} = kept;",
                         f"sum += total > kept; {result} = total;", f"{result} = i == k ? {'sqrtf(total)' if self.real else 'kept'} : total;")
        # The plain build may move a load to its only use, and so survive a read beyond the arena.
        last += " sum += kept > 1;" * ("kept = out" in first)
        entry = self.pick(*[""] * 6, "if (i != 21)", "if (in[i] > 1)", "if (i > 2 * k)")
        outer = self.pick(self.head("i", "n"), self.head("i", "n"), "for (int i = n - 1; i >= 0; i--)", "for (long i = k; i < n; i += 2)")
        self.text = f"{outer} {{ {self.output} total = 1, kept = 2, *at = out; {first} {entry} {inner} {{ {work()} {self.pick('', '', work())} {deeper} }} {last} }}"
        plan = self.pick("outer_vectorize(2)", "outer_vectorize(4)", "outer_vectorize(8)", "outer_jam(2)", "outer_jam(3)")
        self.hints = [f"{self.pick('guard(no_overlap)', 'guard(no_overlap) guard(errno) guard_cpu(3)', '')} {plan} outer_split(enable)", ""] + [""] * bool(deeper)


class Siblings(Loop):
    """Loops that follow each other, and read what the ones before have stored, or just miss it."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick("float", "float", "double", "unsigned", "short")
        self.real = self.output in ("float", "double")
        count, self.is_nest = self.pick(2, 2, 2, 3), self.random.random() < 0.35
        self.downwards = self.random.random() < 0.25
        between = lambda: self.pick(*[""] * 12, "sum += total0 > 1;", "out[0] = total0;", "scale = in[k];", "scale = out[2];", "scale = total0;", "if (k > 3)", "if (in[0] > 1)")
        loops = self.loop(0) + "".join(f" {between()} {self.loop(at)}" for at in range(1, count))
        enclosed = self.random.random() < 0.3
        self.text = (f"{self.output} total0 = 1, total1 = in[1], total2 = 3, scale = 2; " + (f"for (int t = 0; t < k - 1; t++) {{ {loops} }}" if enclosed else loops) +
                     " out[3] = total0; out[4] = total1; out[5] = total2;")
        guards = self.pick("guard(no_overlap)", "guard(no_overlap)", "guard(no_overlap) guard_cpu(3)", "guard_min_trips(1)", "guard_min_trips(3)")
        fuse = f"outer_fuse({count}) {self.pick('', '', 'outer_vectorize(4)', 'outer_jam(2)') * self.is_nest}"
        own = f"{fuse} {guards} guard_siblings({count})"
        self.hints = (self.pick([guards, f"{fuse} guard(enclosed)"], ["", own]) if enclosed else [own]) + [""] * (count * (1 + self.is_nest) - 1)

    def loop(self, at):
        count = self.pick("n", "n", "n", "(n + m)", "(n + 2)", "p->n", "m")
        usual = f"for (int i = {count} - 1; i >= 0; i--)" if self.downwards else f"for (int i = 0; i < {count}; i++)"
        near = lambda: self.pick(*[""] * 4, " + 1", " + 2", " - 1", " - 2", " + 9", " + k", " - m")
        index = lambda: (self.pick(*[f"((long)i{near()}) * m + j"] * 6, f"i * m + j{near()}", "j * n + i", "j", "i") if self.is_nest else
                         self.pick(*[f"(long)i{near()}"] * 12, "2 * i", "40 - (long)i", "7"))
        load = lambda: self.pick(f"in[{index()}]", f"out[{index()}]", "scale", "i")
        work = lambda: self.pick(f"out[{index()}] = {load()} / 2 + {load()};", f"out[{index()}] -= {load()};", f"total{at} = total{at} / 2 + {load()};",
                                 f"out[{index()}] = total{at} += {load()};", f"if ({load()} > 1) out[{index()}] = 3;", f"sum += {load()} > 2;")
        body = f"{{ {work()} {self.pick('', '', work())} }}"
        return f"{self.pick(*[usual] * 5, self.head('i', count))} {self.head('j', 'm') * self.is_nest} {body}"


class Extremes(Loop):
    """Loops that store, and keep a maximum or a minimum in ways of which only some may be reordered."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick("float", "double")
        self.real = not strict_aliasing
        kind, suffix = ("double", "") if self.output == "double" else ("float", "f")
        special = lambda: self.pick("in[at]", "in[at]", "(at % 5 == k - 3 ? NAN : in[at])", "(in[at] > 1 ? 0.0f : -0.0f)", "(at == 2 ? -INFINITY : in[at])")
        number = lambda: self.pick(f"fabs{suffix}({special()})", f"fabs{suffix}({special()})", f"fabs{suffix}({special()} - out[at])", special())
        order = self.pick(">", "<", ">=", "<=")
        form = self.pick(f"if (d {order} best) best = d;", f"best = best {order} d ? d : best;", f"best = best {order} d ? best : d;",
                         f"best = f{self.pick('max', 'min')}{suffix}(best, fabs{suffix}(d));")
        step = lambda: self.pick("", "", "", "if (in[at + 1] > 2) ") + f"{{ {kind} d = {number()}; {form} }}"
        extra = self.pick(*[""] * 8, step(), step(), "if (best > 9) sum++;", "out[at] = best > 1;", f"best = fmin{suffix}(best, 99);", "if (in[at] == 0) break;")
        body = f"{step()} out[at] = in[at] / 2; {extra}"
        nest = self.pick(f"{self.head('at', 'n')} {{ {body} }}", f"{self.head('i', 'n')} {self.head('j', '(m + k)')} {{ long at = i * (m + k) + j; {body} }}")
        # Any NaN equals any other.
        self.text = (f"{kind} best = {self.pick('0', '0', '-1', 'in[0]', 'INFINITY', 'k == 4 ? NAN : 1e9')}; {nest} "
                     "if (best == best) __builtin_memcpy(&sum, &best, sizeof best); else sum = -5;")
        guards = f"guard(extremes) {self.pick('guard(no_overlap)', 'guard(no_overlap) guard_cpu(3)', '')}"
        self.hints = [guards] if nest.count("for (") == 1 else self.pick([guards, ""], ["", guards], [f"{guards} outer_vectorize(4)", ""], [f"{guards} outer_jam(2)", ""])


class Search(Loop):
    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick(*OUTPUTS)
        self.real = self.output in ("float", "double")
        count = self.pick("n", "(8 * n)", "(8 * p->n + m)", "(40 * n)")
        test = lambda one, other: self.pick(f"{one} == 199", f"{one} > 198", f"{one} == k", f"{one} == 7 || {one} == 130 || {one} == 33",
                                            f"{one} == {other}", f"{one} * 3u + {other} == 81", f"{one} == 0", f"{one} < 1")
        indexed = test(f"in[{self.pick('i', 'i', 'i + 2', '-(long)i')}]", self.pick("out[i]", "out[i]", "in[i + 1]", "i"))
        self.text = self.pick(f"{self.head('i', count)} if ({indexed}) return i;", f"{self.head('i', count)} if ({indexed}) {{ out[i] = 1; break; }}",
                              f"{self.head('i', count)} {{ if (in[i] == 5) return -1; if ({indexed}) return in[i] > 9; sum += 2; }}",
                              f"while (!({test('*in', '*out')})) in++, out++, sum++;", f"while (!({test('*in', '9')})) in--, sum++;",
                              f"for (; *in != 3; in++, out++) if ({test('*in', '*out')}) return (char *)in - (char *)from;",
                              f"for (__auto_type end = in + {count}; in != end && !({test('*in', '*out')}); in++, out++) sum++;")
        if seed % 3 == 2:
            self.text = self.record(count)
        self.hints = [f"{self.pick('', 'guard_cpu(3)', 'guard(no_overlap)')} search_vectorize({self.pick(2, 4, 8, 32, 128)})"]

    def record(self, count):
        value = self.pick("in[i]", "in[i]", "in[-(long)i]", "(in[i] - out[i])", "fabsf(in[i])")
        update = self.pick("best = $;", "best = $, at = i;", "best = $, at = i, sum++;", "at = i;", "best = $ / 2;").replace("$", value)
        leave = self.pick("", "", "", "if (best == 199) break;", "if (in[i] == 7) break;")
        return (f"{self.output} best = {self.pick('in[0]', 'k', 'out[1]')}; long at = -1; {self.head('i', count)} "
                f"{{ if ({self.pick('', '!')}({value} {self.pick('>', '<', '>=', '<=', '==')} best)) {{ {update} }} {leave} }} out[0] = best; sum += at;")
