"""Generates C loops in the forms that guards must handle, each with a hint that forces every guard on."""

import random

OUTPUTS = ["unsigned char", "unsigned char", "short", "unsigned", "float", "double"]
LLVM_HINTS = ["", "", "unroll_count(3)", "unroll(disable)", "interleave_count(2)"]
WIDTHS = ["vectorize_width(4)", "vectorize_width(16) interleave_count(2)", "vectorize_width(8) vectorize_predicate(enable)"]


class Loop:
    """One function, `long name(struct Job *p, void *to, void *from, int n, int m, int k)`, of tests/inputs/guard_harness.c."""

    def __init__(self, seed, strict_aliasing):
        self.random = random.Random(seed)
        # Only bytes may overlap everything under strict aliasing.
        self.output = "unsigned char" if strict_aliasing else self.pick(*OUTPUTS)
        self.real = self.output in ("float", "double")
        self.input = self.pick(self.output, "unsigned char", "short")
        self.to = self.pick("out", "out", f"(({self.output} *)p->out)", f"(({self.output} *)p->next->out)")
        self.source = self.pick("in", "in", f"(({self.input} *)p->in)")
        self.k = self.pick("k", "k", "p->k")
        self.sums = False
        self.depth = self.pick(1, 1, 2)
        self.text = self.single() if self.depth == 1 else self.nest()
        self.hints = self.choose_hints()

    def pick(self, *choices):
        return self.random.choice(choices)

    def head(self, index, count):
        return self.pick(f"for (int {index} = 0; {index} < {count}; {index}++)", f"for (int {index} = 0; {index} < {count}; {index}++)",
                         f"for (unsigned {index} = 0; {index} < (unsigned){count}; {index}++)",
                         f"for (unsigned {index} = 0; {index} < (size_t){count}; {index}++)",
                         f"for (size_t {index} = 0; {index} != (size_t){count}; {index}++)",
                         f"for (int {index} = {count} - 1; {index} >= 0; {index}--)",
                         f"for (long {index} = 1; {index} <= {count}; {index} += {self.pick(1, 2, 3)})")

    def count(self):
        return self.pick("n", "n", "p->n", "p->next->n", "(p->end - p->begin)", "(n + p->k / 256)")

    def index(self, counter):
        return self.pick(counter, counter, counter, counter, f"{counter} + {self.pick(1, 3)}", f"2 * {counter}", f"n + 1 - (long){counter}",
                         f"{counter} / 2", f"({counter}) & 7", f"(unsigned char)({counter} + 250)", f"{counter} * {self.k}",
                         f"(unsigned)({counter} + p->bias) + 16", f"({counter} < 5 ? {counter} : 5)", "0")

    def value(self, index):
        loaded = lambda: f"{self.source}[{index()}]"
        if self.real:
            root = "sqrtf" if self.output == "float" else "sqrt"
            return self.pick(f"{loaded()} * 0.3f + {loaded()}", f"{root}({loaded()})", f"{root}({loaded()} * {loaded()} - 100)",
                             f"{loaded()} * (float){self.k} + 0.1f", f"{self.k} * 0.1f + {loaded()}", f"{loaded()} * p->gain - {loaded()}")
        return self.pick(f"{loaded()} + {loaded()}", f"{loaded()} / {self.k}", f"{loaded()} % {self.k}", f"{loaded()} + p->k",
                         f"{self.source}[{loaded()} & 15]", f"{self.k} == 4 ? {loaded()} : 9", "0", loaded(), f"{loaded()} ^ p->next->n",
                         f"{self.source}[(unsigned char){loaded()}]", f"{loaded()} + (sqrtf({loaded()} - 9.0f) > 5)")

    def body(self, index):
        place = f"{self.to}[{index()}]"
        store = f"{place} {self.pick('=', '=', '+=')} {self.value(index)};"
        condition = self.pick(f"{self.source}[{index()}] > 20", f"{self.k} > 4", "p->k != 5")
        extra = self.pick("", "", "", f"{self.to}[{index()}] = 7;", f"if ({self.source}[{index()}] == 33) return -1;",
                          f"sum += {self.source}[{index()}] > 3;", f"p->total += {self.source}[{index()}] > 3;",
                          f"if ({place} == 2) break;", f"real += {self.source}[{index()}];")
        self.sums = extra.startswith("real") or "+=" in store
        parts = [self.pick(store, store, f"if ({condition}) {store}"), extra]
        self.random.shuffle(parts)
        return "{ " + " ".join(parts) + " }"

    def single(self):
        if self.random.random() < 0.15:
            self.to = "out" if self.real else self.pick("((unsigned char *)p->begin)", "out")
            return "for (unsigned char *at = p->begin; at != p->end; at++) " + self.body(lambda: self.index("(at - p->begin)"))
        return f"{self.head('i', self.count())} {self.body(lambda: self.index('i'))}"

    def nest(self):
        m = self.pick("m", "m", "p->m")
        inner = self.pick(m, m, m, "i", f"({m} - (int)i > 0 ? {m} - (int)i : 0)")
        index = lambda: self.pick(f"i * {m} + j", f"i * {m} + j", "j * n + i", "i + j", "j", "i", f"i * {self.k} + j", f"i * {m} + {m} - 1")
        after = self.pick("", "", f"{self.to}[i] = 1;")
        return f"{self.head('i', self.count())} {{ {self.head('j', inner)} {self.body(index)} {after} }}"

    def function(self, name):
        return (f"long {name}(struct Job *p, void *to, void *from, int n, int m, int k) {{\n"
                f"  {self.output} *out = to; {self.input} *in = from; long sum = 0; float real = 0;\n"
                f"  {self.text}\n  return sum + (real > 100);\n}}\n")

    def choose_hints(self):
        """One for each loop, the outer first."""
        llvm = lambda: self.pick(*LLVM_HINTS, *([] if self.sums else WIDTHS))
        values = self.pick("", "guard_value(divisor0=4, count0=4, stride0=4, flag0=4)", "guard_value(divisor0=5, stride0=5, flag0=5) guard_value(count0=3)")
        trips = lambda: self.pick("", "", "guard_min_trips(5)", "guard_min_trips(4) guard_max_trips(16)")
        guards = f"guard(no_overlap) guard(errno) {values} {trips()} {self.pick('', 'guard_cpu(3)', 'guard_cpu(3)', 'guard_cpu(4)')}"
        if self.depth == 1:
            return [f"{guards} {llvm()}"]
        return self.pick([guards, f"guard(enclosed) {trips()} {llvm()}"], [f"{guards} {llvm()}", ""], ["", f"{guards} {llvm()}"])
