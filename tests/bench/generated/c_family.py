"""Spells generated programs in C and in C++."""

import re

from generated.syntax import Syntax, indented
from generated.terms import GRID_SIDE, LARGEST_SIZE, Array, Call, Lines, Routine, Term, Type

NAMES = {Type.BYTE: "unsigned char", Type.SHORT: "short", Type.INT: "int", Type.FLOAT: "float", Type.DOUBLE: "double"}
# The standard library's headers would take longer to compile than the programs.
CLASSES = """\
template <class T> struct Span { T *data; T &operator[](size_t at) const { return data[at]; } };
template <class T> struct Grid { T *data; int pitch; T *operator[](long row) const { return data + row * pitch; } };
struct Range {
  struct At { int at; int operator*() const { return at; } void operator++() { ++at; } bool operator!=(At end) const { return at < end.at; } };
  int first, last;
  At begin() const { return {first}; }
  At end() const { return {last}; }
};
template <class Body> void each(int first, int last, Body body) { for (int at = first; at < last; at++) body(at); }
"""
HEADERS = "#include <assert.h>\n#include <stddef.h>\n"


def element_type(array: Array) -> str:
    return ("" if array.is_written else "const ") + NAMES[array.type]


def block(head: str, body: Lines) -> Lines:
    return [f"{head} {{", *indented(body), "}"]


class C(Syntax):
    compiler = "clang-22"
    suffix = "c"
    types = (Type.FLOAT, Type.FLOAT, Type.FLOAT, Type.DOUBLE, Type.DOUBLE, Type.INT, Type.SHORT, Type.BYTE)
    lacks = frozenset({"sections"})
    entry_linkage = ""

    @staticmethod
    def files(library: str, main: str) -> tuple[str, str]:
        return HEADERS + library, HEADERS + main

    def passings(self, array: Array, is_shared: bool) -> list[str]:
        return ["plain"] if is_shared else ["plain", "restrict", "restrict", *["rows"] * array.is_grid]

    def real(self, number: float, kind: Type) -> str:
        return f"{number!r}{'f' * (kind == Type.FLOAT)}"

    def binary(self, left: object, operator: str, right: object) -> str:
        if operator in ("min", "max"):
            return f"({left} {'<' if operator == 'min' else '>'} {right} ? {left} : {right})"
        return f"({left} {operator} {right})"

    def maths(self, function: str, kind: Type, *arguments: Term) -> str:
        return f"__builtin_{function}{'f' * (kind == Type.FLOAT)}({', '.join(map(str, arguments))})"

    def convert(self, term: Term, kind: Type) -> str:
        return f"({NAMES[kind]}){term}"

    def select(self, condition: str, one: Term, other: Term) -> str:
        return f"({condition} ? {one} : {other})"

    def element(self, array: Array, subscripts: list[Term]) -> str:
        return array.name + "".join(f"[{each}]" for each in subscripts)

    def section(self, array: Array, start: list[Term], length: Term) -> str:
        return f"&{self.element(array, start)}"

    def assign(self, place: object, value: object) -> Lines:
        return [f"{place} = {value};"]

    def variable(self, name: str, value: Term) -> Lines:
        return [f"{NAMES[value.type]} {name} = {value};"]

    def local_array(self, array: Array, values: list[str] | None = None) -> Lines:
        declared = f"{NAMES[array.type]} {array.name}[{LARGEST_SIZE}]"
        return [f"static const {declared} = {{{', '.join(values)}}};" if values else f"{declared};"]

    def point(self, pointer: Array, condition: str, one: Array, other: Array) -> Lines:
        return [f"{element_type(pointer)} *{pointer.name} = {condition} ? &{one.name}[0] : &{other.name}[0];"]

    def branch(self, condition: str, then: Lines, otherwise: Lines | None = None) -> Lines:
        return block(f"if ({condition})", then) + (block("else", otherwise) if otherwise else [])

    def loop(self, counter: str, start: Term, end: Term, step: int, body: Lines, is_odd: bool) -> Lines:
        if step < 0:
            return block(f"for ({'long' if is_odd else 'int'} {counter} = (int){end} - 1; {counter} >= (int){start}; {counter}--)", body)
        kinds = [("unsigned", "(size_t)"), ("unsigned", "(size_t)"), ("unsigned", "(unsigned)"), ("size_t", "(size_t)"), ("long", ""), ("short", "")]
        kind, cast = self.random.choice(kinds) if is_odd else ("int", "")
        return block(f"for ({kind} {counter} = {start}; {counter} < {cast}{end}; {counter} += {step})", body)

    def leave(self, how: str) -> Lines:
        return [f"{how};"]

    def check(self, condition: str) -> Lines:
        return [f"assert({condition});"]

    def call(self, name: str, arguments: list[str]) -> Lines:
        return [f"{name}({', '.join(arguments)});"]

    def declaration(self, array: Array) -> str:
        pointer = f"*{'__restrict ' * (array.passing == 'restrict')}{array.name}"
        if array.passing == "rows":
            return f"{element_type(array)} *const {pointer}"
        return f"{element_type(array)} ({pointer})[{GRID_SIDE}]" if array.is_grid else f"{element_type(array)} {pointer}"

    def argument(self, array: Array, memory: str) -> tuple[Lines, str]:
        """What prepares it, and the argument."""
        if array.passing == "rows":
            rows = f"{array.name}Rows"
            return [f"{element_type(array)} *{rows}[{GRID_SIDE}];",
                    f"for (int row = 0; row < {GRID_SIDE}; row++) {rows}[row] = {memory} + row * 7 % {GRID_SIDE} * {GRID_SIDE};"], rows
        return [], f"({element_type(array)} (*)[{GRID_SIDE}]){memory}" if array.is_grid else memory

    def parameters(self, routine: Routine) -> list[str]:
        return [*map(self.declaration, routine.arrays), *(f"{NAMES[each.type]} {each}" for each in routine.scalars)]

    def head(self, routine: Routine, parameters: str | None = None) -> str:
        return f"{NAMES[routine.result.type] if routine.result else 'void'} {routine.name}({parameters or ', '.join(self.parameters(routine))})"

    def definition(self, head: str, routine: Routine) -> Lines:
        return block(head, routine.body + [f"return {routine.result};"] * bool(routine.result))

    def through_struct(self, kernel: Routine, arguments: str) -> tuple[Lines, Lines, str]:
        """The declarations, the definition and the call of a kernel that reloads its parameters from memory."""
        job = f"struct {kernel.name}Job"
        head = self.head(kernel, f"const {job} *job")
        fields = re.compile(rf"\b({'|'.join([each.name for each in kernel.arrays] + [each.text for each in kernel.scalars])})\b")
        return ([f"{job} {{ {'; '.join(self.parameters(kernel))}; }};"], [fields.sub(r"job->\1", line) for line in self.definition(head, kernel)],
                f"{kernel.name}(&({job}){{{arguments}}})")

    def guarded(self, lines: Lines) -> Lines:
        return lines

    def linkage(self, call: Call) -> str:
        # A static function with one caller is inlined whatever its size, so no hint could decide that.
        return "" if call.wants_fma else self.random.choice(["static ", "static ", "static ", "__attribute__((noinline)) ", ""])

    def parts(self, name: str, call: Call, is_apart: bool) -> tuple[str, str]:
        kernel = call.kernel
        pointer = [f"__typeof__({call.pointed_at}) *{name}_pointer = {call.pointed_at};"] * bool(call.pointed_at)
        kernel.body[:0] = [f"__auto_type mix = {name}_pointer;" for _ in pointer]
        memory = {each.name: f"({element_type(each)} *){each.name}" for each in kernel.arrays}
        if call.sharing == "shifted":
            memory |= {"a": f"({memory.get('a')} + 8)", "c": f"(flag ? ({NAMES[kernel.arrays[0].type]} *)a + shift : {memory.get('c')})"}
        elif call.sharing == "retyped":
            memory["a"] = f"({NAMES[kernel.arrays[0].type]} *)(flag ? c : a)"
        prepared = [self.argument(each, memory[each.name]) for each in kernel.arrays]
        arguments = ", ".join([argument for _, argument in prepared] + call.scalars)
        if self.random.random() < 0.2:
            shared, definition, invocation = self.through_struct(kernel, arguments)
        else:
            shared, definition, invocation = [], self.definition(self.head(kernel), kernel), f"{kernel.name}({arguments})"
        callees = [line for each in call.callees for line in self.definition(f"static {self.head(each)}", each)] + pointer
        assert kernel.result
        body = [*call.before, *(line for lines, _ in prepared for line in lines),
                *self.guarded([f"{NAMES[kernel.result.type]} answer = {invocation};", *call.after])]
        target = '__attribute__((target("avx2,fma"))) ' * call.wants_fma
        entry = block(f"{self.entry_linkage}{target}void {name}(void *a, void *b, void *c, void *d, void *x, double *r, "
                      "int n, int m, int k, int flag, int mask, int shift)", body)
        is_member = "::" in definition[0]
        if is_apart:
            library, main = shared + callees + definition, shared + [definition[0].replace(" {", ";")] * (not is_member) + entry
        else:
            library, main = [], shared + callees + [("inline " if is_member else self.linkage(call)) + definition[0], *definition[1:]] + entry
        return "".join(f"{line}\n" for line in library), "".join(f"{line}\n" for line in main)


class Cxx(C):
    compiler = "clang++-22"
    suffix = "cpp"
    # C++ would need placement new to give memory another type, and a mangled name to guard a callee.
    lacks = frozenset({"sections", "retyped", "pointer_calls"})
    entry_linkage = 'extern "C" '
    throws = False

    @staticmethod
    def files(library: str, main: str) -> tuple[str, str]:
        return HEADERS + CLASSES + library, HEADERS + CLASSES + main

    def passings(self, array: Array, is_shared: bool) -> list[str]:
        return [*super().passings(array, is_shared), "class", "reference"]

    def loop(self, counter: str, start: Term, end: Term, step: int, body: Lines, is_odd: bool) -> Lines:
        form = self.random.random() if step == 1 and not is_odd else 1
        if form < 0.15 and not any(line.strip() in ("break;", "continue;") for line in body):
            return [f"each({start}, {end}, [&](int {counter}) {{", *indented(body), "});"]
        if form < 0.35:
            return block(f"for (int {counter} : Range{{(int){start}, (int){end}}})", body)
        return super().loop(counter, start, end, step, body, is_odd)

    def check(self, condition: str) -> Lines:
        if self.random.random() < 0.7:
            return super().check(condition)
        self.throws = True
        return [f"if (!{condition}) throw 7;"]

    def guarded(self, lines: Lines) -> Lines:
        return block("try", lines) + block("catch (int thrown)", ["r[0] = thrown;"]) if self.throws else lines

    def view(self, array: Array) -> str:
        return f"{'Grid' if array.is_grid else 'Span'}<{element_type(array)}>"

    def declaration(self, array: Array) -> str:
        if array.passing in ("class", "reference"):
            return f"const {self.view(array)} {'&' * (array.passing == 'reference')}{array.name}"
        return super().declaration(array)

    def argument(self, array: Array, memory: str) -> tuple[Lines, str]:
        if array.passing in ("class", "reference"):
            return [f"{self.view(array)} {array.name}View{{{memory}{f', {GRID_SIDE}' * array.is_grid}}};"], f"{array.name}View"
        return super().argument(array, memory)

    def through_struct(self, kernel: Routine, arguments: str) -> tuple[Lines, Lines, str]:
        assert kernel.result
        result = NAMES[kernel.result.type]
        return ([f"struct {kernel.name} {{ {'; '.join(self.parameters(kernel))}; {result} run(); }};"],
                self.definition(f"{result} {kernel.name}::run()", kernel), f"{kernel.name}{{{arguments}}}.run()")

    def linkage(self, call: Call) -> str:
        return self.random.choice(["inline ", super().linkage(call)])
