"""A program's functions, variables and constants as C."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from neurosim.hardware.c.expressions import INT, SUM, ExpressionWriter, Integer, Text
from neurosim.hardware.c.layout import StateLayout
from neurosim.hardware.program.statements import (
    Function,
    Statement,
    Storage,
    changed_by,
    values_in,
    walk,
    writes,
)
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import Value, constant
from neurosim.hardware.text import TEMPLATES, Names, comment, initialiser

# The keywords of C and C++, common names of their libraries, and the names in our templates.
_RESERVED = """
    auto break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef
    union unsigned void volatile while and asm bool catch class delete explicit export false
    friend mutable namespace new not operator or private protected public template this throw true
    try typename using virtual xor abs ceil cos exp exp2 floor gamma index log log2 pow remainder
    round signal sin sqrt tan tanh y0 y1 main model wide is_valid trained
    FLASH IN_FLASH PRAGMA UNROLL TOUCH_MEMORY NARROW
""".split()  # noqa: SIM905
_LINE_WIDTH = 100
_MOST_ON_ONE_LINE = 80  # A shorter ``if`` or ``for`` with one statement is written without braces.
_CHEAP = "constant", "variable", "load", "add", "subtract", "multiply", "shift_left"
_HELPERS = [
    name + bits
    for name in ("floor_shift", "absolute", "minimum", "maximum")
    for bits in ("", "32", "64")
]


class CSource(StateLayout):
    """The pieces of a program's C, which the templates put together.

    Parameters
    ----------
    program : Program
    name : str
        The prefix of the public names.

    Attributes
    ----------
    definitions : list of str
        The definitions of the static functions, each after those that it calls.
    constants : dict of str to str
        The definition of each named constant.
    bodies : dict of str to str
        The statements of each public function, by the name of its entry in the program.
    """

    def __init__(self, program: Program, name: str) -> None:
        super().__init__(program)
        self.name, self.names = name, Names(_RESERVED)
        self._member_names, self._type_names = Names(_RESERVED), Names(())
        self.definitions: list[str] = []
        self.constants: dict[str, str] = {}
        self._helpers: set[str] = set()  # The helpers that have been defined.
        self._function_names: dict[Function, str] = {}  # The C name of each function.
        self._names_by_text: dict[
            tuple[str, str], str
        ] = {}  # The C name for each distinct definition.
        self._passed_on: dict[Storage, Text] = {}  # What stands in place of a needless variable.
        self._ends: dict[Storage, Value] = {}  # The value at which each loop's counter stops.
        self._takes_model: set[Function] = set()
        self.text = ExpressionWriter(self._leaf, self._helper)
        # Tables and constants take their names first, so that no local variable hides one.
        for table in program.tables:
            self.names.of(table, table.name)
        for value in values_in(each for function in program.functions for each in function.body):
            if value.is_constant and value.detail:
                self._leaf(value)
        self.bodies: dict[str, str] = {}
        for function in program.functions:
            if function in program.entries.values():
                self.bodies[function.name] = "\n".join(_indented(self._body(function)))
            else:
                self._define(function)

    def type(self, signal: str) -> str:
        """Return the name of the ``typedef`` for a signal's codes."""
        return f"{self.name}_{self._type_names.of(signal, signal)}_t"

    def stored_as(self, held: Storage) -> Integer:
        """Return the type of any variable, or of each element of an array."""
        needs_uint32 = held.low >= 0 and 2**31 <= held.high < 2**32
        if held.signal or not held.is_local or needs_uint32:
            return super().stored_as(held)
        return Integer.working(held, self._ends.get(held, held))

    def declared(self, held: Storage, pointer: str = "") -> str:
        """Return the declaration of a variable or an array. With ``"*"``, it is a pointer."""
        kind = self.type(held.signal) if held.signal else self.stored_as(held)
        sizes = "" if pointer else "".join(f"[{self.text(size)}]" for size in held.shape)
        return f"{kind} {pointer}{self.identifier(held)}{sizes}"

    def start_of(self, member: Storage, codes: np.ndarray | None = None) -> str:
        """Return a member's initialiser, for some `codes` or else for the exported ones."""
        codes = member.start if codes is None else codes
        depth = len(member.shape)
        return initialiser(codes) if codes.any() else "{" * depth + "0" + "}" * depth

    def identifier(self, held: Storage) -> str:
        """Return the name of a member, a table or a variable."""
        if held in self.members:
            return self._member_names.of(held, held.name)
        return (self.names if held.life else self._locals).of(held, held.name)

    @property
    def answer_type(self) -> Integer:
        """The type that ``NAME_predict`` and ``NAME_learn`` return."""
        if not self.program.is_regressor:
            return INT
        return Integer(32 if self.program.output_span.magnitude < 2**31 - 1 else 64)

    def _helper(self, macro: str, working: Integer | None = None) -> str:
        """Return the name of a function from ``helpers.c.j2``, and define it at its first use."""
        name = macro + (str(working.bits) if working and working != INT else "")
        name = self.names.of(name, name)
        if name not in self._helpers:
            self._helpers.add(name)
            write = getattr(TEMPLATES.get_template("helpers.c.j2").module, macro)
            self.definitions.append(str(write(name, working)).strip())
        return name

    def _place(self, held: Storage, indices: Sequence[Value] = ()) -> str:
        """Return the C for a variable or an element, such as ``model->weights[unit][k]``."""
        elements = "".join(f"[{self.text(index)}]" for index in indices)
        owner = "model->" if held in self.members else ""
        return owner + self.identifier(held) + elements

    def _leaf(self, value: Value) -> Text:
        """Return the C for a call, a row, a variable, an element or a named constant."""
        detail = value.detail
        if detail in self._passed_on:
            return self._passed_on[detail]
        if value.kind == "call":
            return Text(self._call(detail, value.operands), self.stored_as(detail.results[0]))
        if value.kind == "row":
            *unit, start = value.operands
            offset = f" + {self.text(start).as_operand(SUM + 1)}" if start.magnitude else ""
            return Text(self._place(detail, unit) + offset)
        if value.kind != "constant":
            place = self._place(detail, value.operands)
            in_flash = (detail.base or detail) in self.program.tables
            return Text(f"FLASH({place})" if in_flash else place, self.stored_as(detail))
        working = Integer.working(value)
        if not detail.comment:  # It is a size, which the header defines as a macro.
            return Text(f"{self.name.upper()}_{detail.name}", working)
        name = self.names.of((detail, value.low), detail.name)
        number = self.text(constant(value.low))
        self.constants[name] = f"{working} {name} = {number}; /* {comment(detail.comment)} */"
        return Text(name, working)

    def _call(self, function: Function, given: Iterable[Value], more: Iterable[str] = ()) -> str:
        """Return a call with the `given` arguments, and then `more` that are already C."""
        passed = ["model"] if function in self._takes_model else []
        for value, parameter in zip(given, function.parameters, strict=True):
            text = self.text(value)
            passed.append(str(text if parameter.shape else self._fitted(text, parameter)))
        return f"{self._function_names[function]}({', '.join([*passed, *more])})"

    def _fitted(self, text: Text, place: Storage) -> Text:
        """Return an expression with any cast that it needs to be assigned to a variable."""
        return text.given_to(self.stored_as(place))

    def _result(self, call: Statement, more: Iterable[str] = ()) -> Text:
        """Return the expression of a call statement, which has the type of its first result."""
        text = self._call(call.detail, call.values, more)
        return Text(text, self.stored_as(call.detail.results[0])) if call.targets else Text(text)

    def _addition(self, total: Storage, value: Value, turn: list[Statement]) -> str:
        """Return the statement that adds a value to a total, in a loop whose body is `turn`."""
        name, kind, term = self._place(total), self.stored_as(total), self.text(value)
        if term.type.signed and term.type.bits <= 16 and not kind.signed:
            # It is never negative. GCC looks through a cast that also widens, and warns of a sign.
            term = term.cast(Integer(term.type.bits, signed=False))
        if term.type.bits <= 16 < kind.bits and any(map(_multiplies_bytes, values_in(turn))):
            term = Text(f"NARROW({term.type}, {term})", term.type)
        if kind.bits >= INT.bits:
            return f"{name} += {term.given_to(kind)};"
        term = term if kind.signed else term.given_to(kind)
        return f"{name} = ({kind})({name} + {term.as_operand(SUM + 1)});"

    def _define(self, function: Function) -> None:
        """Add a static function to the `definitions`, unless an equal one is there already."""
        lines = self._body(function)
        if any("model->" in line or "(model" in line for line in lines):
            self._takes_model.add(function)
        parameters = self._parameters(function)
        returns = self.declared(function.results[0]).split()[0] if function.results else "void"
        key = function.name, repr((returns, parameters, lines))
        if key not in self._names_by_text:  # Casts from different ranges often come out the same.
            name = self._names_by_text[key] = self.names.of(function, function.name)
            about = f"/* {comment(function.comment)} */"
            definition = [
                textwrap.fill(about, _LINE_WIDTH, subsequent_indent=" * "),
                _signature(f"static {returns} {name}(", parameters),
                "{",
                *_indented(lines),
                "}",
            ]
            self.definitions.append("\n".join(definition))
        self._function_names[function] = self._names_by_text[key]

    def _parameters(self, function: Function) -> list[str]:
        """Return the declarations of a function's parameters. Further results go by pointer."""
        declarations = [f"{self.name}_state *model"] if function in self._takes_model else []
        written = changed_by(function.body)
        for parameter in function.parameters:
            if not parameter.shape:
                declarations.append(self.declared(parameter))
            elif parameter in written:
                declarations.append(self.declared(parameter, "*"))
            else:
                declarations.append(f"const {self.declared(parameter, '*')}")
        return declarations + [self.declared(result, "*") for result in function.results[1:]]

    def _body(self, function: Function) -> list[str]:
        """Return the lines of a function's body. This starts a new scope of local names."""
        self._locals = Names(
            {*self.names.taken, *_HELPERS, *(f.name for f in self.program.functions)}
        )
        self._function, self._declared = function, {*function.parameters}
        for parameter in function.parameters:
            self.identifier(parameter)
        self._early: list[str] = []  # The lines that must stand at the top of the body.
        self._mentions = Counter(held for each in walk(function.body) for held in _mentioned(each))
        lines = list(self._block(function.body))
        if any(each.kind in ("for", "while") for each in walk(function.body)):
            self._early.append("TOUCH_MEMORY();")
        return self._early + lines

    @property
    def _returned_as(self) -> Integer:
        """The type that the function which is being written returns."""
        is_entry = self._function in self.program.entries.values()
        if self._function.name == "confidence" and is_entry and self.program.confidence:
            return Integer(self.program.confidence.bits)
        return self.answer_type if is_entry else self.stored_as(self._function.results[0])

    def _block(self, body: list[Statement]) -> Iterator[str]:
        """Yield the lines of some statements."""
        for place, statement in enumerate(body):
            kind, values, targets = statement.kind, statement.values, statement.targets
            if self._is_passed_on(statement, body[place + 1 : place + 2]):
                given = self._result(statement) if kind == "call" else self.text(values[0])
                self._passed_on[targets[0]] = given
                continue
            left = "" if kind == "for" else self._left_side(statement, body[place:])
            if kind == "call":
                call = self._result(statement, (f"&{self._place(each)}" for each in targets[1:]))
                yield f"{left}{self._fitted(call, targets[0]) if targets else call};"
            elif kind == "assign":
                yield f"{left}{self._fitted(self.text(values[-1]), targets[0])};"
            elif kind == "add":
                yield self._addition(targets[0], values[0], body)
            elif kind == "for":
                if copies_of(statement) > 1:
                    yield f"UNROLL({copies_of(statement)})"
                yield from self._braced(self._for_head(targets[0], *values), statement.body)
            elif kind in ("if", "while"):
                head = f"{kind} ({self.text(values[0])})"
                yield from self._braced(head, statement.body, statement.other)
            elif kind == "return" and values:
                for result, value in zip(self._function.results[1:], values[1:], strict=True):
                    yield f"*{self.identifier(result)} = {self._fitted(self.text(value), result)};"
                yield f"return {self.text(values[0]).given_to(self._returned_as)};"
            else:
                yield f"{kind};"

    def _is_passed_on(self, statement: Statement, following: list[Statement]) -> bool:
        """Tell whether a result needs no variable, as the next statement stores or returns it."""
        if statement.kind not in ("call", "assign") or len(statement.targets) != 1 or not following:
            return False
        [target], [user] = statement.targets, following
        if not (target.is_temporary and self._mentions[target] == 2 and user.values):
            return False
        *indices, given = user.values
        # C may evaluate an index before or after the call, so the call must not affect it.
        index_parts = (part for index in indices for part in index.walk())
        if any(part.kind == "load" or part.detail in self.members for part in index_parts):
            return False
        only_passes = user.kind == "assign" or (user.kind == "return" and not indices)
        return only_passes and given.kind == "variable" and given.detail is target

    def _left_side(self, statement: Statement, rest: list[Statement]) -> str:
        """Return what stands before a statement's value, such as ``const int winner = ``.

        A new variable is declared right there if only the `rest` of the block, from this statement
        on, uses it. Any other new variable is declared at the top of the function.
        """
        left = ""
        for place, target in enumerate(statement.targets):
            is_first, is_new = place == 0, target.is_local and target not in self._declared
            self._declared.add(target)
            if is_first:
                left = f"{self._place(target, statement.values[:-1] if target.shape else ())} = "
            if not is_new:
                continue
            mentions_here = sum(target in _mentioned(each) for each in walk(rest))
            if is_first and mentions_here == self._mentions[target]:
                assignments = sum(target in each.targets for each in walk(rest))
                qualifier = "const " if assignments == 1 else ""
                left = f"{qualifier}{self.declared(target)} = "
            else:
                self._early.append(f"{self.declared(target)} = 0;")
        return left

    def _for_head(self, counter: Storage, start: Value, stop: Value) -> str:
        """Return the ``for (...)`` that counts from `start` to just below `stop`."""
        self._ends[counter] = stop
        name, read = self.identifier(counter), Value("variable", (), start.low, stop.high, counter)
        test = self.text(Value("less", (read, stop), 0, 1))
        first = self._fitted(self.text(start), counter)
        return f"for ({self.declared(counter)} = {first}; {test}; {name}++)"

    def _braced(
        self, head: str, body: list[Statement], other: Sequence[Statement] = ()
    ) -> Iterator[str]:
        """Yield the lines of a loop or a branch, with the `other` statements as its ``else``."""
        taken = set(self._locals.taken)
        lines, other_lines = list(self._block(body)), list(self._block(list(other)))
        if not self._early:  # All names within the braces end there, and may be given again.
            self._locals.taken = taken
        is_simple = len(lines) == 1 and not other_lines and body[0].kind not in ("if", "for")
        if is_simple and len(head + lines[0]) < _MOST_ON_ONE_LINE:
            yield f"{head} {lines[0]}"
            return
        yield f"{head} {{"
        yield from _indented(lines)
        if not other_lines:
            yield "}"
        elif len(other) == 1 and other[0].kind == "if" and other_lines[-1] == "}":
            yield f"}} else {other_lines[0]}"
            yield from other_lines[1:]
        else:
            yield from ("} else {", *_indented(other_lines), "}")


def copies_of(statement: Statement) -> int:
    """Return how many times a loop's body is unrolled. Only a long, cheap sum gains from that."""
    if not (statement.kind == "for" and statement.detail == "row"):
        return 1
    stop, values = statement.values[1], list(values_in(statement.body))
    is_sum = len(statement.body) <= 3 and statement.body[-1].kind == "add"
    is_cheap = all(v.kind in _CHEAP for v in values) and not any(s.detail for s in statement.body)
    is_narrow = Integer.working(*values, *writes(statement.body)).bits <= 32
    if not (is_sum and is_cheap and is_narrow and stop.is_constant):
        return 1
    if stop.high < 8:
        return 1
    # The count must divide the turns, as code for a remainder would take as much flash again.
    return next(copies for copies in (16, 12, 8, 4, 1) if stop.high % copies == 0)


def _multiplies_bytes(value: Value) -> bool:
    """Tell whether a value is a product that an AVR computes in one instruction."""
    if value.kind != "multiply" or Integer.working(value) != INT:
        return False
    return all(Integer.holding(each.low, each.high).bits == 8 for each in value.operands)


def _mentioned(statement: Statement) -> set[Storage]:
    """Return what a statement reads or writes, without the statements within it."""
    read = {part.detail for value in statement.values for part in value.walk()}
    return read | set(statement.targets)


def _signature(opening: str, parameters: list[str]) -> str:
    """Return the head of a function, with lines broken only between its parameters."""
    unbreakable = ", ".join(each.replace(" ", "\0") for each in parameters) or "void"
    indent = " " * len(opening)
    lines = textwrap.fill(
        f"{unbreakable})", _LINE_WIDTH, initial_indent=opening, subsequent_indent=indent
    )
    return lines.replace("\0", " ")


def _indented(lines: Iterable[str]) -> list[str]:
    """Return lines of C, indented by one level."""
    return [f"    {line}" for line in lines]
