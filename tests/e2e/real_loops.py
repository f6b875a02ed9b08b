"""Generates the loops of real programs, which are only partly parallel, each with the hints that are meant for it."""

import random

from guarded_loops import Loop

INTEGERS = ["unsigned", "unsigned", "unsigned long", "unsigned short", "unsigned char"]


class Real(Loop):
    types = ("float", "float", "double", "unsigned", "unsigned short")

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        self.output = self.input = "unsigned char" if strict_aliasing else self.pick(*self.types)
        self.real = self.output in ("float", "double")
        self.write()

    def some(self, least, most, *choices):
        return " ".join(self.pick(*choices) for _ in range(self.random.randint(least, most)))

    def guards(self):
        return self.pick("guard(no_overlap)", "guard(no_overlap)", "guard(no_overlap) guard_cpu(3)", "guard_cpu(4)", "guard_min_trips(1)")

    def lanes(self):
        return f"outer_vectorize({self.pick(2, 4, 4, 8, 16, 32)})"

    def test(self):
        return self.pick("in[i] > 20", "in[i] > 20", "in[i] < in[0]", "bytes[i] & 1", "bytes[i] > 130", "k > 3", "i & 2")

    def declarations(self):
        return "const unsigned char *bytes = from; const short *shorts = from; "


class Stages(Real):
    """One loop with ordered sums, scatters, recurrences and calls, under conditions or not."""

    def write(self):
        def statement():
            at = self.pick("bytes[i] & 7", "bytes[i]", "(shorts[i] & 15)", "shorts[i] / 4096", "i", "i", "i + 1", "2 * i", "0", "at")
            call = self.pick("expf(x / 64)", "logf(x)") if self.real else "x / 3"
            return self.pick("one += x;", "one += x * two;", "two = two / 2 + x;", f"out[{at}] += x;", f"out[{at}] = x + 1;", f"x += out[{at}];",
                             f"x = x * 3 + in[{at}];", f"x = {call};", "if (x > one) one = x, at = i & 15;", "two = x;", "x -= two;", "sum += x > 9;",
                             "one = 0;", "out[i] = one += x; sum += in[i] > 9;", "out[2 * i] = x, out[2 * i + 1] = two;", "out[3 * i + 1] = x, out[3 * i] = 1, out[3 * i + 2] = in[3 * i];",
                             "if (one > 50) { out[i] = one; one = 1; }", "at = (at + 1) & 7;", "p->total += x > 3;", "x += in[2 * i] - in[2 * i + 1];",
                             "x += in[3 * i] * in[3 * i + 1] - in[3 * i + 2];")

        def part():
            block = lambda: "{ " + " ".join(statement() for _ in range(self.random.randint(1, 2))) + " }"
            return self.pick(statement(), statement(), f"if ({self.test()}) {block()}", f"if ({self.test()}) {block()}",
                             f"if ({self.test()}) {block()} else {block()}", f"if ({self.test()}) {{ {statement()} if ({self.test()}) {block()} }}",
                             f"if ({self.test()}) continue;")

        self.text = (f"{self.declarations()} {self.output} one = 1, two = in[0]; int at = 0; {self.head('i', self.pick('n', '(2 * n)', 'p->n'))} "
                     f"{{ {self.output} x = in[i]; {' '.join(part() for _ in range(self.random.randint(1, 3)))} }} out[-1] = one; out[-2] = two; sum += at;")
        self.hints = [f"{self.guards()} {self.lanes()} {self.pick('', '', '', 'outer_pack(enable)')}"]


class Overtakers(Real):
    """Work that could run in vectors, but follows an ordered store that it may read, or lies under a test of an ordered value."""

    def write(self):
        near = lambda: self.pick("i", "i", "i + 1", "i + 5")
        follower = self.pick(f"out[{near()}] = one; sum += in[{near()}] > 120;", f"out[bytes[i] & 7] = one; sum += in[{near()}] > 120;",
                             f"if (one > 90) out[{near()}] = x;", "if (one > 90) sum += bytes[i]; else out[i] = x;")
        self.text = f"{self.declarations()} {self.output} one = 1; {self.head('i', 'n')} {{ {self.output} x = in[i]; one = one / 2 + x; {follower} }} out[-1] = one;"
        self.hints = [f"{self.pick('guard_min_trips(1)', self.guards())} {self.lanes()}"]


class JammedStages(Real):
    """Rows that are jammed around lanes whose conditions all rows share."""

    def write(self):
        work = self.pick("total += x;", "total = total / 2 + x;", "out[j * 64 + (bytes[i] & 7)] += x;", "out[j * 64 + i] = total += x;",
                         "out[j * 64 + i] = expf(x / 64);" if self.real else "out[j * 64 + kept++] = x;")
        self.text = (f"{self.declarations()} for (long j = 0; j < m; j++) {{ {self.output} total = 0; int kept = 0; {self.head('i', 'n')} "
                     f"{{ {self.output} x = in[j * 40 + i] * 3; {self.pick('', f'if ({self.test()})')} {work} }} out[j * 64 + 63] = total; }}")
        self.hints = [f"{self.guards()} outer_jam(2)", f"guard(enclosed) {self.lanes()}"]


class Scans(Real):
    """Running sums, hashes, counts, values of the iteration before, and filters."""

    types = (*INTEGERS, "float", "double")

    def write(self):
        whole = self.pick(*INTEGERS)
        step = lambda: self.pick("one += bytes[i];", "one += bytes[i] + 4;", "one -= shorts[i];", f"if ({self.test()}) one += k;", "two += one;", "out[i] = one;",
                                 "one = one * 131 + bytes[i];", "one = (one << 5) + one + bytes[i];", "one = bytes[i] - one;", "one = one * 16 + two;",
                                 "sum += bytes[i] == k;", f"sum += {self.test()};", "out[i] = in[i] - last; last = in[i];", "two = one; one = bytes[i];",
                                 f"if ({self.test()}) out[kept++] = in[i];", f"if ({self.test()}) out[++kept] = i;", f"if ({self.test()}) *next++ = in[i];",
                                 f"out[kept] = in[i]; kept += {self.test()};", f"if ({self.test()}) out[kept] = in[i], kept += 2;",
                                 f"if ({self.test()}) kept++; else out[kept] = 1;", "out[i] = bytes[one & 31];")
        self.text = (f"{self.declarations()} {whole} one = 7, two = k; {self.pick('int', 'long', 'unsigned')} kept = 0; {self.output} last = 3, *next = out; "
                     f"{self.head('i', self.pick('n', '(3 * n)'))} {{ {step()} {self.pick('', step())} }} sum += one * 5UL + two + kept + (next - out);")
        self.hints = [f"{self.guards()} {self.pick(self.lanes(), self.lanes(), 'outer_vectorize(64)')}"]


class ComplexProducts(Real):
    types = ("float", "double")

    def write(self):
        part = self.output if self.real else "float"
        # Infinities make some products NaNs, which the library then mends.
        factor = self.pick("y[i]", "y[0]", f"__builtin_complex(({part})(bytes[i] & 7 ? 2 : INFINITY), ({part})(bytes[i] & 8 ? 0 : INFINITY))")
        target = "z[i]" if self.real else "total"
        self.text = (f"{self.declarations()} _Complex {part} *z = to, total = 0; const _Complex {part} *x = from, *y = x + 40; {self.head('i', 'n')} "
                     f"{self.pick('', '', f'if ({self.test()})')} {self.pick(target, target, 'total')} {self.pick('=', '+=')} x[i] * {factor}; sum = __real__ total > 1;")
        self.hints = [f"{self.guards()} {self.lanes()}"]


class Exits(Real):
    """Searches that branch, or that have work to do in every iteration."""

    def write(self):
        leave = lambda: self.pick("if (in[i] == 199) break;", "if (bytes[i] == 130) return i;", "if (in[i] > 198 && k > 3) break;", "if (in[i] == out[i]) break;", "")
        work = lambda: self.pick("out[i] += in[i];", "out[i] = in[i] + 1;", "in[i] = in[i] / 2;", "in[i + 1] = 5;", "sum += bytes[i];", "sum = sum * 3 % 1000 + bytes[i];",
                                 "if (bytes[i] > high) high = bytes[i]; else if (bytes[i] < low) low = bytes[i];",
                                 "if (in[i] > high) high = in[i]; else if (in[i] < low) low = in[i];", "if (in[i] > high) high = in[i], out[0] = i;",
                                 "if (bytes[i] > 195) out[sum++] = in[i];", "if (bytes[i] > 190) { if (out[i] > 9) high++; }", "if (bytes[i] > 195) in[i + 2] = 199;")
        parts = [leave(), work(), self.pick("", "", work())]
        self.random.shuffle(parts)
        self.text = (f"{self.declarations()} {self.output} low = 30, high = 40; {self.head('i', self.pick('n', '(8 * n)'))} {{ {' '.join(parts)} }} "
                     "out[-1] = low; out[-2] = high;")
        self.hints = [f"{self.guards()} search_vectorize({self.pick(2, 4, 8, 32)})"]


class Checks(Real):
    """Nests with bounds checks that pass, fail and just miss."""

    def write(self):
        def checked(array, index):
            size = self.pick("n * m", "n * m - 1", "n", "n + 1", "4 * k", "p->n", "100", "m")
            test = self.pick(f"(size_t)({index}) >= (size_t)({size})", f"(unsigned)({index}) >= (unsigned)({size})", f"(long)({index}) < 0 || (long)({index}) > {size}",
                             f"({index}) == {size}")
            return f"(*({{ if ({test}) return -1 - i; {array} + ({index}); }}))"

        if self.random.random() < 0.4:
            index = lambda: self.pick("i", "i + 1", "i - 1", "2 * i", "n - 1 - i")
            self.text = f"{self.head('i', 'n')} {checked('out', index())} += {checked('in', index())};"
            self.hints = [f"guard(checks) {self.guards()} {self.pick('', self.lanes())}"]
            return
        index = lambda: self.pick("i * m + j", "j * n + i", "j", "i + j", "i - j")
        self.text = (f"{self.head('i', 'n')} {{ {self.output} total = 0; {self.head('j', self.pick('m', 'm', 'i'))} total += {checked('in', index())} * {checked('in', index())}; "
                     f"{checked('out', 'i')} = total; }}")
        self.hints = [f"guard(checks) {self.guards()} {self.pick('', self.lanes(), 'outer_jam(2)')}", ""]


class Edges(Real):
    """Filters that clamp, mirror, wrap or test their indices."""

    def write(self):
        def element(index):
            at = f"({self.pick('int', 'int', 'long')})({index})"
            return self.pick(f"in[{at} < 0 ? 0 : {at} >= n ? n - 1 : {at}]", f"in[{at} > n - 1 ? n - 1 : {at}]", f"in[__builtin_abs({at})]",
                             f"in[{at} < 0 ? -{at} : {at} >= n ? 2 * n - 2 - {at} : {at}]", f"((unsigned){at} < (unsigned)n ? in[{at}] : 1)",
                             f"({at} >= 0 && {at} < n ? in[{at}] : 0)", f"in[{at} % n]", f"in[({at} + n) % n]", f"({at} == 0 ? 3 : in[{at}])",
                             f"({at} != n - 1 ? in[{at}] : 2)", f"({at} <= k ? 5 : in[{at}])", f"in[(k - 4 < 0 ? 0 : k - 4) * n + {at}]", f"((size_t){at} > 2 ? in[{at}] : 7)")

        hint = f"outer_interior(enable) {self.pick('', self.lanes(), self.lanes())}"
        if self.random.random() < 0.4:
            self.text = f"{self.head('i', 'n')} {self.pick('out[i] =', 'out[i] =', 'sum += 9 <')} {element('i - 1')} + {element(self.pick('i + 2', '2 * i - m', 'n - 2 - i'))};"
            self.hints = [f"{self.guards()} {hint}"]
            return
        rows = self.pick("", "", "+ in[(j < 0 ? 0 : j > k ? k : j) * n + i]", "+ in[(j - 1 < 0 ? 0 : j - 1 >= m ? m - 1 : j - 1) * k + (int)i]")
        self.text = (f"{self.head('i', 'n')} {{ {self.output} total = 0; for (int j = -m; j <= m; j++) total += {element(self.pick('i + j', 'i - j', 'i + 2 * j'))} {rows}; "
                     "out[i] = total; }")
        self.hints = [f"{self.guards()} {hint}", ""]


class ChosenLoads(Real):
    def write(self):
        index = lambda: self.pick("up ? i - 1 : i", "up ? i + 2 : 2 * i", "i + up", "i - 2 * up", "up ? 0 : i", "up ? i : n - i")
        self.text = (f"{self.declarations()} {self.head('i', 'n')} {{ int up = {self.test()}; "
                     f"{self.pick('', '', f'if ({self.test()})')} out[i] = in[(int)({index()})] - {self.pick('in', 'in', 'out')}[(int)({index()})]; }}")
        self.hints = [f"{self.guards()} outer_choose_loads(enable) {self.lanes()}"]


class Neighbours(Real):
    """Statements that read and store a few elements before and after each other's."""

    def write(self):
        stride = self.pick(1, 1, 1, 1, 2, -1)
        at = lambda: f"{self.pick('out', 'out', 'in')}[{stride} * (long)i + {self.pick(-2, -1, -1, 0, 0, 0, 1, 1, 2, 5)}]"
        statement = lambda: self.pick(f"{at()} = x + 1;", f"{at()} = {at()} / 2 + bytes[i + 200];", f"{at()} += {at()};", f"x = {at()};", f"{at()} = last;", "last = x;",
                                      f"total += {at()};", f"if (x > 20) {at()} = x;", f"((unsigned char *)&{at()})[{self.pick(-1, 0, 1, 4)}] = 0;")
        body = " ".join(statement() for _ in range(self.random.randint(2, 5)))
        self.text = f"{self.declarations()} {self.output} last = 3, total = 0; {self.head('i', 'n')} {{ {self.output} x = {at()}; {body} }} sum = total > last;"
        self.hints = [f"{self.guards()} {self.pick(self.lanes(), 'outer_reorder(enable)', f'outer_reorder(enable) {self.lanes()}')}"]


class Skews(Real):
    """Rows that need the row before, at every distance."""

    def write(self):
        row = self.pick("n", "(n + 2)", "(n + 2)", "(n + k - 4)", "40", "0", "-40")
        at = lambda rows, columns: f"out[((long)i + {rows}) * {row} + (long)j + {columns}]"
        near = lambda: at(self.pick(-2, -1, -1, -1, 0, 1), self.pick(-2, -1, 0, 0, 1, 2, 5))
        body = self.pick(f"{at(0, 0)} = ({at(0, -1)} + {near()} + {near()} + in[j]) / 3;", f"left = {at(0, 0)} = left / 2 + {near()} + corner;",
                         f"left = left / 2 + {at(0, 0)}; {near()} += left; {near()} -= 1;")
        extra = self.pick("", "", "sum += left > 9;", "if (in[j] > 20) left = 0;", "corner = in[j];")
        before = self.pick("", "", f"out[(long)i * {row}] = 1;", f"left = out[(long)i * {row} + {self.pick(-1, 0, 3)}];", "left = last;", "corner = mark; mark = 9;")
        after = self.pick("", "", "last += left;", f"out[(long)i * {row} + {self.pick('n', '0', 'n + 3')}] = left;", "in[i] = left;")
        self.text = (f"{self.output} last = 0, mark = 2; {self.head('i', '(m + k - 2)')} {{ {self.output} left = 1, corner = 0; {before} "
                     f"{self.head('j', 'n')} {{ {body} {extra} }} {after} sum += left > corner; }} sum += last > 5;")
        self.hints = [f"{self.guards()} outer_skew({self.pick(2, 2, 3, 4, 5)})", ""]


class Slides(Real):
    """Convolutions that are written as scatters."""

    def write(self):
        at = self.pick("i + j", "i + j", "2 * i + j", "i + 2 * j", "(long)i - j", "50 - i - j")
        other = self.pick("in[i]", "in[i]", "in[i + j]", "out[i]", "out[i + j + 1]")
        self.text = f"{self.head('i', 'n')} {self.head('j', 'm')} out[{at}] = out[{at}] * 3 + {other} * in[j];"
        self.hints = [f"{self.guards()} outer_interchange(enable)", ""]


class Callees(Real):
    """Loops around a call that the compiler does not inline."""

    def write(self):
        self.callee = self.pick("T past[2] = {0, 0}; for (int j = 0; j < m; j++) { T now = from[j * n] + past[0] / 2 - past[1]; past[1] = past[0]; to[j * n] = past[0] = now; } return 1;",
                                "for (int j = 0; j < m; j++) to[j] += from[j * n]; return *to > 9;", "T total = 0; for (int j = 0; j < m; j++) total += from[j]; *to = total; return 0;")
        self.text = f"{self.head('i', 'n')} sum += CALLEE(out + i, in + i, n, {self.pick('m', 'm', '3')});"
        self.hints = [f"guard(inline) {self.guards()} {self.pick('', self.lanes(), self.lanes(), 'outer_jam(3)')}", ""]

    def function(self, name):
        head = f"__attribute__((noinline)) static int callee_{name}(T *to, const T *from, int n, int m)"
        return f"{head};\n{super().function(name)}{head} {{ {self.callee} }}\n".replace("CALLEE", f"callee_{name}").replace("T ", self.output + " ")


class Libm(Real):
    """Calls that fail in different ways, under conditions and in inner loops."""

    types = ("float", "double")

    def write(self):
        suffix = "" if self.output == "double" else "f"
        argument = lambda: self.pick("x", "x", "bytes[i] * 0.3f", "(bytes[i] - 9) / 7.0f", "shorts[i] * 0.05f", "x - 2")
        call = lambda: self.pick(*(f"{name}{suffix}({argument()})" for name in ("exp", "log", "sin", "cos", "sqrt", "tan")),
                                 f"pow{suffix}({argument()}, {self.pick(argument(), '1.4f', '-3')})")
        step = lambda: self.pick(f"x = {call()};", f"x += {call()};", f"if ({self.test()}) x = {call()};", f"total += {call()};")
        body = f"{self.output} x = in[i]; {step()} {self.pick('', step())} {self.pick('', '', step())}"
        inner = self.pick("", "", f"for (int j = 0; j < {self.pick('m', '(bytes[i] & 3)')}; j++) x = {call()} + j;")
        self.text = (f"{self.declarations()} {self.output} total = 0; {self.head('i', 'n')} {{ {body} {inner} out[i] = {'x' if self.real else 'x > 1'}; }} "
                     "sum = total > 5;")
        self.hints = [f"guard(libm) guard(no_overlap) {self.pick('guard_cpu(3)', 'guard_cpu(4)', '')} {self.lanes()}", *[""] * bool(inner)]


class Fields(Real):
    """Pointers and sizes that are loaded only under a condition on the data."""

    def write(self):
        job = self.pick("p", "p", "p->next")
        to, source = f"(({self.output} *){job}->out)", f"(({self.output} *){job}->in)"
        test = self.pick(self.test(), "bytes[i] == 199", "bytes[i] > 250", f"{source}[i] > 20")
        work = self.pick(f"{to}[i] += in[i];", f"{to}[i] = {source}[i + {job}->k];", f"out[i] = {job}->k;", f"{to}[i] = {job}->next->m;", f"{to}[0] += {source}[i];")
        self.text = f"{self.declarations()} {self.head('i', self.pick('n', f'{job}->n'))} {{ {self.pick('', '', 'out[i] = 3;')} if ({test}) {work} }}"
        self.hints = [f"guard(no_overlap) {self.pick('', 'guard_cpu(3)')} {self.pick(self.lanes(), self.lanes(), '')}"]


class Remainders(Real):
    """Loops whose last group is partial, which with AVX-512 runs under a mask."""

    def write(self):
        at = self.pick("i", "i", "n - 1 - (long)i")
        work = lambda: self.pick(f"x += in[{at}] * in[k];", f"x = x / (in[{at}] + 1);", "sum += bytes[i] > 20;", "sum ^= shorts[i];", "most = most > bytes[i] ? most : bytes[i];",
                                 f"if ({self.test()}) x *= x;", "x = 100 / (bytes[i] + k);")
        inner = self.pick("", f"for (int j = 0; j < {self.pick('m', 'm', '(bytes[i] & 3)')}; j++) x += in[j * n + i] * in[j];")
        self.text = (f"{self.declarations()} int most = 0; {self.head('i', 'n')} {{ {self.output} x = in[i]; {work()} {inner} {work()} "
                     f"{self.pick('', '', f'if ({self.test()})')} out[{at}] = x; }} sum += most;")
        self.hints = [f"guard(no_overlap) {self.pick('guard_cpu(4)', 'guard_cpu(4)', '')} {self.lanes()}", *[""] * bool(inner)]


class Tables(Real):
    """Indices from a constant table, of which two may be equal."""

    def write(self):
        entries = self.random.sample(range(-8, 48), 40)
        if self.random.random() < 0.5:
            entries[self.pick(1, 2, 3)] = entries[0]
        at = self.pick("table[i]", "table[i]", "table[i + 1]", "table[i / 2]", "table[i] / 2", "2 * table[i]", "(unsigned char)(table[i] * 64)")
        self.text = (f"static const {self.pick('signed char', 'short', 'int')} table[] = {{{', '.join(map(str, entries))}}}; "
                     f"for (int i = 0; i < (n & 31); i++) out[{at}] = out[{self.pick(at, at, 'table[i + 1]')}] * 3 + in[{self.pick('i', at)}];")
        self.hints = [f"{self.guards()} {self.lanes()}"]


class ShiftRegisters(Real):
    """Filters that move their state along with `memmove`."""

    def write(self):
        state = self.pick("out + 50", "in + 3", "own")
        move = self.pick("state + 1, state, 3 * sizeof *state", "state, state + 1, 3 * sizeof *state", "state + 2, state, 8", "state + 1, state, k * sizeof *state")
        self.text = (f"{self.output} own[8] = {{in[0], in[1]}}, *state = {state}; {self.head('i', 'n')} "
                     f"{{ out[i] = state[0] = in[i] + state[1] / 2 - state[3]; __builtin_memmove({move}); }} sum = state[2] > 9;")
        self.hints = [f"{self.guards()} {self.pick('', 'guard_value(count0=4, count1=4)', 'unroll_count(2)')}"]


class Fetches(Real):
    """Indices that lead far away, which stores may change, and bisections."""

    types = ("unsigned", "unsigned", "float")

    def write(self):
        if self.random.random() < 0.2:
            self.text = ("long low = 0, high = n; while (high - low > 1) { long middle = low + (high - low) / 2; "
                         f"if (in[middle] {self.pick('>', '<')} in[k]) high = middle; else low = middle; }} sum = low;")
        else:
            near, far = "(words[i] & 63)", self.pick("words[i] / (words[i] & 1)", "words[i]")
            at = lambda: self.pick(near, near, f"(words[{near}] & 63)", f"(words[i] < 64 ? words[{far}] & 63 : 5)", f"(k == 4 ? {near} : words[i + 1] % 50)")
            work = lambda: self.pick(f"out[{at()}] += 1;", f"sum += in[{at()}] > 9;", f"if ({self.test()}) out[i] = in[{at()}];", "words[i + 1] &= 31;",
                                     f"{{ words[i + 1] = 7; if (i > 0) sum += words[words[{near}] & 63] > words[words[i] % 64]; }}", "if (in[i] == 199) break;",
                                     "{ sum += i > 0 ? in[words[words[i]] & 63] > 9 : 0; words[i + 1] = i & 31; }")
            self.text = f"{self.declarations()} unsigned *words = from; {self.head('i', 'n')} {{ {work()} {self.pick('', work())} }}"
            self.input = "unsigned"
        self.hints = [f"{self.guards()} outer_prefetch({self.pick(2, 4, 16)})"]


class TimeSteps(Real):
    """Stencils over time, whose sweeps reach any number of rows up and down."""

    def write(self):
        # The rows are so long that a strip has only a few.
        row = self.pick(2048, 2048, 1024, 64) // {"double": 8, "unsigned short": 2, "unsigned char": 1}.get(self.output, 4)
        columns = self.pick("k", "k", "3")
        near = lambda array: f"{array}[((long)i + {self.pick(-1, -1, 0, 1, 1, 2)}) * {row} + j + {self.pick(-1, 0, 1)}]"
        sweep = lambda to, source: (f"for (int i = {self.pick(0, 0, 1)}; i < {self.pick('m', 'm', '(m - 1)')}; i++) for (int j = 0; j < {columns}; j++) "
                                    f"{to}[(long)i * {row} + j] = ({near(source)} + {near(self.pick(source, to))} + {self.pick('1', 't', 'in[0]')}) / 3;")
        steps = self.pick([sweep("a", "b"), sweep("b", "a")], [sweep("a", "a")], [sweep("a", "b") + f"{self.output} *c = a; a = b; b = c;"])
        self.text = (f"{self.output} *a = ({self.output} *)to - {row}, *b = {self.pick('a + 16', f'a + {row} + 16', 'from')}; "
                     f"for (int t = 0; t < n; t++) {{ {' '.join(steps)} }} sum = a == b;")
        self.hints = [f"{self.guards()} outer_time_tile({self.pick(2, 4, 8)})", *["", self.pick("", "", f"guard(enclosed) {self.lanes()}")] * len(steps)]
