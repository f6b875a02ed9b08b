"""Spells generated programs in Fortran. Arrays start at 0, as the grammar's do."""

from generated.syntax import Syntax, indented
from generated.terms import ELEMENTS, GRID_SIDE, LARGEST_SIZE, Array, Call, Lines, Routine, Term, Type

NAMES = {Type.INT: "integer", Type.FLOAT: "real", Type.DOUBLE: "real(8)"}
FUNCTIONS = {"&": "iand", "|": "ior", "^": "ieor", "%": "mod", ">>": "shifta", "min": "min", "max": "max"}
OPERATORS = {"!=": "/=", "&&": ".and.", "||": ".or."}
MATHS = {"fabs": "abs", "fmin": "min", "fmax": "max", "trunc": "aint", "round": "anint"}


def unit(head: str, lines: Lines) -> Lines:
    """Declarations may stand anywhere among the lines."""
    return [head, *indented([line.strip() for line in lines if " :: " in line] + [line for line in lines if " :: " not in line]), "end"]


class Fortran(Syntax):
    compiler = "flang-22"
    suffix = "f90"
    types = (Type.FLOAT, Type.FLOAT, Type.DOUBLE, Type.DOUBLE, Type.INT)
    lacks = frozenset({"retyped", "other_target", "odd_counters", "pointer_calls"})

    @staticmethod
    def files(library: str, main: str) -> tuple[str, str]:
        return f"module library\nimplicit none\ncontains\n{library}end\n", f"module entries\nuse library\nimplicit none\ncontains\n{main}end\n"

    def passings(self, array: Array, is_shared: bool) -> list[str]:
        return ["pointer"] if is_shared else ["plain", "plain", "descriptor", "contiguous", "strided", "pointer"]

    def real(self, number: float, kind: Type) -> str:
        return f"{number!r}{'_8' * (kind == Type.DOUBLE)}"

    def binary(self, left: object, operator: str, right: object) -> str:
        return f"{FUNCTIONS[operator]}({left}, {right})" if operator in FUNCTIONS else f"({left} {OPERATORS.get(operator, operator)} {right})"

    def maths(self, function: str, kind: Type, *arguments: Term) -> str:
        if function == "pow":
            return self.binary(arguments[0], "**", arguments[1])
        return f"{MATHS.get(function, function)}({', '.join(map(str, arguments))})"

    def convert(self, term: Term, kind: Type) -> str:
        if term.type == kind:
            return term.text
        return f"real({term}, {8 if kind == Type.DOUBLE else 4})" if kind.is_real else f"int({term})"

    def select(self, condition: str, one: Term, other: Term) -> str:
        return f"merge({one}, {other}, {condition})"

    def element(self, array: Array, subscripts: list[Term]) -> str:
        return f"{array.name}({', '.join(map(str, reversed(subscripts)))})"

    def section(self, array: Array, start: list[Term], length: Term) -> str:
        return self.element(array, [*start[:-1], Term(f"{start[-1]}:{start[-1]} + {length} - 1")])

    def assign(self, place: object, value: object) -> Lines:
        return [f"{place} = {value}"]

    def variable(self, name: str, value: Term) -> Lines:
        return [f"{NAMES[value.type]} :: {name}", f"{name} = {value}"]

    def local_array(self, array: Array, values: list[str] | None = None) -> Lines:
        declared = f":: {array.name}(0:{LARGEST_SIZE - 1})"
        return [f"{NAMES[array.type]}, parameter {declared} = [{', '.join(values)}]" if values else f"{NAMES[array.type]}, target {declared}"]

    def point(self, pointer: Array, condition: str, one: Array, other: Array) -> Lines:
        one.is_pointed_at = other.is_pointed_at = True
        to = [[f"{pointer.name}(0:) => {each.name}(0:{each.length.high - 1})"] for each in (one, other)]
        return [f"{NAMES[pointer.type]}, pointer :: {pointer.name}(:)", *self.branch(condition, *to)]

    def branch(self, condition: str, then: Lines, otherwise: Lines | None = None) -> Lines:
        return [f"if ({condition}) then", *indented(then), *(["else", *indented(otherwise)] if otherwise else []), "end if"]

    def loop(self, counter: str, start: Term, end: Term, step: int, body: Lines, is_odd: bool) -> Lines:
        bounds = f"{end} - 1, {start}" if step < 0 else f"{start}, {end} - 1"
        return [f"integer :: {counter}", f"do {counter} = {bounds}{f', {step}' * (step != 1)}", *indented(body), "end do"]

    def leave(self, how: str) -> Lines:
        return ["exit" if how == "break" else "cycle"]

    def check(self, condition: str) -> Lines:
        return [f"if (.not. {condition}) error stop {self.random.randint(1, 99)}"]

    def call(self, name: str, arguments: list[str]) -> Lines:
        return [f"call {name}({', '.join(arguments)})"]

    def declaration(self, array: Array) -> str:
        rank = 1 + array.is_grid
        if array.passing == "pointer":
            return f"{NAMES[array.type]}, pointer, intent(in) :: {array.name}({', '.join([':'] * rank)})"
        explicit = f"0:{GRID_SIDE - 1}, 0:*" if array.is_grid else f"0:{array.length} - 1"
        attributes = ", contiguous" * (array.passing == "contiguous") + ", target" * array.is_pointed_at
        return f"{NAMES[array.type]}{attributes} :: {array.name}({', '.join(['0:'] * rank) if array.passing not in ('plain', 'restrict') else explicit})"

    def definition(self, routine: Routine) -> Lines:
        signature = f"{routine.name}({', '.join([each.name for each in routine.arrays] + [each.text for each in routine.scalars])})"
        value = self.random.choice([", value", ", intent(in)"])
        lines = [*(f"{NAMES[each.type]}{value} :: {each}" for each in routine.scalars), *map(self.declaration, routine.arrays), *routine.body]
        if routine.result:
            return unit(f"{NAMES[routine.result.type]} function {signature}", [*lines, f"{routine.name} = {routine.result}"])
        return unit(f"subroutine {signature}", lines)

    def parts(self, name: str, call: Call, is_apart: bool) -> tuple[str, str]:
        kernel = call.kernel
        assert kernel.result
        arrays = {each.name: each for each in kernel.arrays}
        lines = ["integer, value :: n, m, k, flag, mask, shift", "real(8) :: r(0:9)", f"{NAMES[kernel.result.type]} :: answer", *call.before]
        arguments = {each: each for each in arrays}
        for slot in "abcdx":
            array = arrays.get(slot, Array(slot, Type.INT))
            # The harness has room for every second element.
            shape = f"0:{GRID_SIDE * (1 + (array.passing == 'strided')) - 1}, 0:{GRID_SIDE - 1}" if array.is_grid else f"0:{2 * ELEMENTS - 1}"
            lines.append(f"{NAMES[array.type]}, target :: {slot}({shape})")
            if array.passing == "strided":
                arguments[slot] = f"{slot}({self.random.choice(['::2', f'ubound({slot}, 1):0:-1'])}{', :' * array.is_grid})"
        if call.sharing:
            lines += [f"{NAMES[arrays['a'].type]}, pointer :: a_view(:), c_view(:)", "a_view(0:) => a(8:)", "c_view => c",
                      "if (flag /= 0) c_view(0:) => a(shift:)"]
            arguments |= {"a": "a_view", "c": "c_view"}
        lines += [f"answer = {kernel.name}({', '.join([arguments[each] for each in arrays] + call.scalars)})", *call.after]
        entry = unit(f"subroutine {name}(a, b, c, d, x, r, n, m, k, flag, mask, shift) bind(c)", lines)
        routines = [line for each in (*call.callees, kernel) for line in self.definition(each)]
        library, main = (routines, entry) if is_apart else ([], routines + entry)
        return "".join(f"{line}\n" for line in library), "".join(f"{line}\n" for line in main)
