"""A program's functions and memories as C."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from neurosim.hardware.c.expressions import INT, SUM, Expressions, Integer, Text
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

_RESERVED = """
    auto break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef
    union unsigned void volatile while and asm bool catch class delete explicit export false
    friend mutable namespace new not operator or private protected public template this throw true
    try typename using virtual xor abs ceil cos exp exp2 floor gamma index log log2 pow remainder
    round signal sin sqrt tan tanh y0 y1 main model wide is_valid trained
    FLASH IN_FLASH PRAGMA UNROLL TOUCH_MEMORY NARROW
""".split()  # noqa: SIM905
_CHEAP = "constant", "variable", "load", "add", "subtract", "multiply", "shift_left"
_HELPERS = [
    name + bits
    for name in ("floor_shift", "absolute", "minimum", "maximum")
    for bits in ("", "32", "64")
]


class Source:
    """The pieces of a program's C source.

    Attributes
    ----------
    definitions : list of str
        Helpers and functions, each after those that it calls.
    constants : dict of str to str
        The definition of each named constant.
    bodies : dict of str to str
        The statements of each entry.
    """

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name, self.names = program, name, Names(_RESERVED)
        self.members = [
            *filter(None, [program.rate]),
            *program.state,
            *((program.stalls.changed, program.stalls.idle) if program.stalls else ()),
            *program.scratch,
            *(program.window.members if program.window else ()),
            *program.kept,
        ]
        self._member_names, self._type_names = Names(_RESERVED), Names(())
        self.definitions: list[str] = []
        self.constants: dict[str, str] = {}
        self._helpers: set[str] = set()
        self._called: dict[Function, str] = {}
        self._texts: dict[tuple[str, str], str] = {}
        self._passed_on: dict[Storage, Text] = {}
        self._ends: dict[Storage, Value] = {}  # A counter of a loop reaches its end.
        self._takes_model: set[Function] = set()
        self.text = Expressions(self._leaf, self._helper)
        for table in program.tables:  # Before any variable takes its name.
            self.names.of(table, table.name)
        for value in values_in(each for function in program.functions for each in function.body):
            if value.is_constant and value.detail:  # The same for constants.
                self._leaf(value)
        self.bodies: dict[str, str] = {}
        for function in program.functions:
            if function in program.entries.values():
                self.bodies[function.name] = "\n".join(_indented(self._body(function)))
            else:
                self._define(function)

    def type(self, signal: str) -> str:
        """Return the name of a signal's type."""
        return f"{self.name}_{self._type_names.of(signal, signal)}_t"

    def integer(self, signal: str) -> Integer:
        """Return what that name stands for."""
        form = self.program.formats[signal]
        return Integer.holding(form.min_code, form.max_code)

    def stored_as(self, held: Storage) -> Integer:
        """Return the type of a variable or of a memory's elements."""
        if held.signal:
            return self.integer(held.signal)
        if held.life or held.shape or (held.low >= 0 and 2**31 <= held.high < 2**32):
            return Integer.holding(held.low, held.high)
        return Integer.working(held, self._ends.get(held, held))

    def bytes_of(self, held: Storage) -> int:
        """Return the size of a member or of a table."""
        return self.stored_as(held).bits // 8 * math.prod(held.lengths)

    def declared(self, held: Storage, pointer: str = "") -> str:
        """Return the declaration of a variable, a memory, or with `pointer` a parameter."""
        kind = self.type(held.signal) if held.signal else self.stored_as(held)
        sizes = "" if pointer else "".join(f"[{self.text(size)}]" for size in held.shape)
        return f"{kind} {pointer}{self.identifier(held)}{sizes}"

    def start_of(self, member: Storage, codes: Any = None) -> str:
        """Return a member's initialiser, by default with its contents at the export."""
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
        """What predicting and learning return."""
        if not self.program.is_real:
            return INT
        return Integer(32 if self.program.output_span.magnitude < 2**31 - 1 else 64)

    @property
    def layout(self) -> list[Storage]:
        """The members of the state: the `dumped` ones, and then those that a step keeps."""
        return self.dumped + self._widest_first(self.program.kept)

    @property
    def dumped(self) -> list[Storage]:
        """The members that a plain dump must hold. They need no padding between them."""
        return self._widest_first(m for m in self.members if m not in self.program.kept)

    def _widest_first(self, members: Iterable[Storage]) -> list[Storage]:
        return sorted(members, key=lambda member: -self.stored_as(member).bits)

    @property
    def unpadded_size(self) -> int:
        """The bytes that the members take."""
        return sum(map(self.bytes_of, self.members))

    @property
    def size(self) -> int:
        """The most bytes that the state takes: with each type aligned to its size."""
        end, widths = 0, [self.stored_as(member).bits // 8 for member in self.layout]
        for member, width in zip(self.layout, widths, strict=True):
            end += -end % width + self.bytes_of(member)
        return end + -end % max(widths)

    def _helper(self, macro: str, working: Integer | None = None) -> str:
        name = macro + (str(working.bits) if working and working != INT else "")
        name = self.names.of(name, name)
        if name not in self._helpers:
            self._helpers.add(name)
            write = getattr(TEMPLATES.get_template("helpers.c.j2").module, macro)
            self.definitions.append(str(write(name, working)).strip())
        return name

    def _place(self, held: Storage, indices: Sequence[Value] = ()) -> str:
        elements = "".join(f"[{self.text(index)}]" for index in indices)
        return "model->" * (held in self.members) + self.identifier(held) + elements

    def _leaf(self, value: Value) -> Text:
        detail = value.detail
        if detail in self._passed_on:
            return self._passed_on[detail]
        if value.kind == "call":
            return Text(self._call(detail, value.operands), self.stored_as(detail.results[0]))
        if value.kind == "row":
            *unit, start = value.operands
            offset = f" + {self.text(start).bound(SUM + 1)}" * bool(start.magnitude)
            return Text(self._place(detail, unit) + offset)
        if value.kind != "constant":
            place = self._place(detail, value.operands)
            in_flash = (detail.base or detail) in self.program.tables
            return Text(f"FLASH({place})" if in_flash else place, self.stored_as(detail))
        working = Integer.working(value)
        if not detail.comment:
            return Text(f"{self.name.upper()}_{detail.name}", working)
        name = self.names.of((detail, value.low), detail.name)
        number = self.text(constant(value.low))
        self.constants[name] = f"{working} {name} = {number}; /* {comment(detail.comment)} */"
        return Text(name, working)

    def _call(self, function: Function, given: Iterable[Value], more: Iterable[str] = ()) -> str:
        passed = ["model"] if function in self._takes_model else []
        for value, parameter in zip(given, function.parameters, strict=True):
            text = self.text(value)
            passed.append(str(text if parameter.shape else self._fitted(text, parameter)))
        return f"{self._called[function]}({', '.join([*passed, *more])})"

    def _fitted(self, text: Text, place: Storage) -> Text:
        return text.given_to(self.stored_as(place))

    def _result(self, call: Statement, more: Iterable[str] = ()) -> Text:
        text = self._call(call.detail, call.values, more)
        return Text(text, self.stored_as(call.detail.results[0])) if call.targets else Text(text)

    def _addition(self, total: Storage, value: Value, turn: list[Statement]) -> str:
        name, kind, term = self._place(total), self.stored_as(total), self.text(value)
        if term.type.signed and term.type.bits <= 16 and not kind.signed:
            # It is never negative. GCC looks through a cast that also widens, and warns of a sign.
            term = term.cast(Integer(term.type.bits, signed=False))
        if term.type.bits <= 16 < kind.bits and any(map(_multiplies_bytes, values_in(turn))):
            term = Text(f"NARROW({term.type}, {term})", term.type)
        if kind.bits >= INT.bits:
            return f"{name} += {term.given_to(kind)};"
        term = term if kind.signed else term.given_to(kind)
        return f"{name} = ({kind})({name} + {term.bound(SUM + 1)});"

    def _define(self, function: Function) -> None:
        lines, written = self._body(function), changed_by(function.body)
        if any("model->" in line or "(model" in line for line in lines):
            self._takes_model.add(function)
        listed = [f"{self.name}_state *model"] * (function in self._takes_model)
        for each in function.parameters:
            listed.append(
                "const " * bool(each.shape and each not in written)
                + self.declared(each, "*" * bool(each.shape))
            )
        listed += [self.declared(result, "*") for result in function.results[1:]]
        returns = self.declared(function.results[0]).split()[0] if function.results else "void"
        key = function.name, repr((returns, listed, lines))
        if key not in self._texts:  # Casts from different ranges often come out the same.
            name = self._texts[key] = self.names.of(function, function.name)
            opening = f"static {returns} {name}("
            joined = ", ".join(each.replace(" ", "\0") for each in listed) or "void"
            head = textwrap.fill(
                f"{joined})", 100, initial_indent=opening, subsequent_indent=" " * len(opening)
            )
            about = textwrap.fill(
                f"/* {comment(function.comment)} */", 100, subsequent_indent=" * "
            )
            self.definitions.append(
                "\n".join([about, head.replace("\0", " "), "{", *_indented(lines), "}"])
            )
        self._called[function] = self._texts[key]

    def _body(self, function: Function) -> list[str]:
        self._locals = Names(
            {*self.names.taken, *_HELPERS, *(f.name for f in self.program.functions)}
        )
        self._function, self._declared = function, {*function.parameters}
        for parameter in function.parameters:
            self.identifier(parameter)
        self._early: list[str] = []
        self._mentions = Counter(held for each in walk(function.body) for held in _mentioned(each))
        lines = list(self._block(function.body))
        if any(each.kind in ("for", "while") for each in walk(function.body)):
            self._early.append("TOUCH_MEMORY();")
        return self._early + lines

    @property
    def _returned_as(self) -> Integer:
        is_entry = self._function in self.program.entries.values()
        if self._function.name == "confidence" and is_entry and self.program.confidence:
            return Integer(self.program.confidence.bits)
        return self.answer_type if is_entry else self.stored_as(self._function.results[0])

    def _block(self, body: list[Statement]) -> Iterator[str]:
        for place, each in enumerate(body):
            values, target = each.values, next(iter(each.targets), None)
            if self._is_passed_on(each, body[place + 1 : place + 2]):
                given = self._result(each) if each.detail else self.text(values[0])
                self._passed_on[each.targets[0]] = given
                continue
            opening = "" if each.kind == "for" else self._declare(each, body[place:])
            if each.kind == "call":
                others = (f"&{self._place(result)}" for result in each.targets[1:])
                call = self._result(each, others)
                yield f"{opening}{self._fitted(call, target) if target else call};"
            elif each.kind == "assign":
                yield f"{opening}{self._fitted(self.text(values[-1]), each.targets[0])};"
            elif each.kind == "add":
                yield self._addition(each.targets[0], values[0], body)
            elif each.kind == "for":
                assert target
                yield from [f"UNROLL({copies_of(each)})"] * (copies_of(each) > 1)
                yield from self._braced(self._counting(target, *values), each.body)
            elif each.kind in ("if", "while"):
                yield from self._braced(
                    f"{each.kind} ({self.text(values[0])})", each.body, each.other
                )
            elif each.kind == "return" and values:
                for result, value in zip(self._function.results[1:], values[1:], strict=True):
                    yield f"*{self.identifier(result)} = {self._fitted(self.text(value), result)};"
                yield f"return {self.text(values[0]).given_to(self._returned_as)};"
            else:
                yield f"{each.kind};"

    def _is_passed_on(self, statement: Statement, following: list[Statement]) -> bool:
        """Tell whether a result is only returned or stored, at once, and so needs no name."""
        if statement.kind not in ("call", "assign") or len(statement.targets) != 1 or not following:
            return False
        [target], [user] = statement.targets, following
        if not (target.is_temporary and self._mentions[target] == 2 and user.values):
            return False
        *indices, given = user.values
        steady = not any(
            v.kind == "load" or v.detail in self.members for i in indices for v in i.walk()
        )
        plain = user.kind == "assign" or (user.kind == "return" and not indices)
        return plain and steady and given.kind == "variable" and given.detail is target

    def _declare(self, statement: Statement, rest: list[Statement]) -> str:
        """Return the left side of a statement. It declares a variable that only the `rest` uses."""
        opening = ""
        for place, target in enumerate(statement.targets):
            is_new = not (target.life or target.shape or target in self._declared)
            self._declared.add(target)
            if not place:
                opening = f"{self._place(target, statement.values[:-1] if target.shape else ())} = "
            if (
                is_new
                and not place
                and sum(target in _mentioned(s) for s in walk(rest)) == self._mentions[target]
            ):
                steady = sum(target in each.targets for each in walk(rest)) == 1
                opening = f"{'const ' * steady}{self.declared(target)} = "
            elif is_new:
                self._early.append(f"{self.declared(target)} = 0;")
        return opening

    def _counting(self, counter: Storage, start: Value, stop: Value) -> str:
        self._ends[counter] = stop
        name, read = self.identifier(counter), Value("variable", (), start.low, stop.high, counter)
        test = self.text(Value("less", (read, stop), 0, 1))
        first = self._fitted(self.text(start), counter)
        return f"for ({self.declared(counter)} = {first}; {test}; {name}++)"

    def _braced(
        self, head: str, body: list[Statement], other: Sequence[Statement] = ()
    ) -> Iterator[str]:
        taken = set(self._locals.taken)
        lines, others = list(self._block(body)), list(self._block(list(other)))
        if not self._early:  # The names within may then be given again.
            self._locals.taken = taken
        if (
            len(lines) == 1
            and not others
            and len(head + lines[0]) < 80
            and body[0].kind not in ("if", "for")
        ):
            yield f"{head} {lines[0]}"
            return
        yield from (f"{head} {{", *_indented(lines))
        if len(other) == 1 and other[0].kind == "if" and others[-1] == "}":
            yield from (f"}} else {others[0]}", *others[1:])
        else:
            yield from ("} else {", *_indented(others), "}") if others else ["}"]


def copies_of(statement: Statement) -> int:
    """Return how often a loop's body is written out: more than once only in a long, cheap sum."""
    if not (statement.kind == "for" and statement.detail == "row"):
        return 1
    stop, values = statement.values[1], list(values_in(statement.body))
    is_sum = len(statement.body) <= 3 and statement.body[-1].kind == "add"
    is_cheap = all(v.kind in _CHEAP for v in values) and not any(s.detail for s in statement.body)
    is_narrow = Integer.working(*values, *writes(statement.body)).bits <= 32
    if not (is_sum and is_cheap and is_narrow and stop.is_constant):
        return 1
    # A remainder would take as much flash again.
    return next(n for n in (16, 12, 8, 4, 1) if not stop.high % n) if stop.high >= 8 else 1


def _multiplies_bytes(value: Value) -> bool:
    """Tell whether a value is a product that an AVR computes in one instruction."""
    if value.kind != "multiply" or Integer.working(value) != INT:
        return False
    return all(Integer.holding(each.low, each.high).bits == 8 for each in value.operands)


def _mentioned(statement: Statement) -> set[Storage]:
    read = {part.detail for value in statement.values for part in value.walk()}
    return read | set(statement.targets)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
