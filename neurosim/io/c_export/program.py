"""A network as one C program. The templates ask for what they use, and it is defined on demand."""

import math
import textwrap
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import jinja2
import numpy as np

from neurosim.io.c_export.casts import cast_body
from neurosim.io.c_export.equations import Function
from neurosim.io.c_export.integers import ATOM, Expression, Integer
from neurosim.io.c_export.text import initialiser, quoted
from neurosim.network.network import Network
from neurosim.network.parts import Parts, roles
from neurosim.network.rules.attract_repel import RULES
from neurosim.numerics import generator
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.span import Span

LAYERS = Parts._fields[:4]
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("neurosim.io.c_export"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"quoted": quoted, "initialiser": initialiser}
TEMPLATES.tests["generator"] = lambda member: member.endswith("_generator")
TEMPLATES.globals.update(lcg=generator, lvq_rules=RULES)


class Variable(NamedTuple):
    """A member of the state, or a constant."""

    declaration: str
    integer: Integer
    length: int
    start: str | None
    comment: str


class Program:
    """The pieces of a network's C source.

    Attributes
    ----------
    members : dict of str to Variable
        The state.
    constants : dict of str to Variable
    definitions : dict of str to str
        Helpers, casts and equations by name, each after those that it calls.
    methods : list of str
        The method of each part.
    """

    def __init__(self, network: Network, name: str, learning_rate: float, units: int) -> None:
        self.network, self.name, self.NAME = network, name, name.upper()
        self.units, classes = units, network.blueprint.classes
        self.classes = 0 if classes is None else len(classes)
        self.label_type = Integer.holding(0, self.classes)
        self.formats = {n: form for n, form in network.formats.items() if isinstance(form, Fixed)}
        self.analysis = network.datapath.design.analysis
        self.members: dict[str, Variable] = {}
        self.constants: dict[str, Variable] = {}
        self.definitions: dict[str, str] = {}
        self._casts: dict[tuple[Any, ...], str] = {}
        self._functions: dict[str, Function] = {}
        self.rate_bits, self.rate = self._rate(learning_rate)
        self.methods = [
            self.render(f"parts/{type(part).__name__}.c.j2", part=Part(self, layer))
            for layer, part in zip(LAYERS, network.parts, strict=False)
        ]

    def render(self, template: str, **context: Any) -> str:
        """Fill a template."""
        layers = {layer: Part(self, layer) for layer in LAYERS}
        shared = dict(c=self, name=self.name, NAME=self.NAME, type=self.type, **layers)
        return TEMPLATES.get_template(template).render(**shared, **context)

    def type(self, signal: str) -> str:
        """Return the name of a signal's type."""
        return f"{self.name}_{signal}_t"

    def integer(self, signal: str) -> Integer:
        """Return what that name stands for."""
        return Integer.of(self.formats[signal])

    def layout(self) -> list[Variable]:
        """Return the members of the state, widest first, so that none needs padding."""
        return sorted(self.members.values(), key=lambda member: -member.integer.bits)

    def size(self) -> int:
        """Return the most bytes that the state takes: with each type aligned to its size."""
        used = sum(member.length * member.integer.bits // 8 for member in self.members.values())
        return used + -used % (self.layout()[0].integer.bits // 8)

    def definition(
        self, comment: str, head: str, parameters: Iterable[str], lines: Iterable[str]
    ) -> str:
        """Return the text of a function."""
        listed = ", ".join(parameter.replace(" ", "\0") for parameter in parameters)
        indent = " " * (len(head) + 1)
        wrapped = textwrap.fill(f"{listed})", 100, initial_indent=indent, subsequent_indent=indent)
        signature = f"{head}({wrapped.lstrip()}".replace("\0", " ")
        return "\n".join([f"/* {comment} */", signature, "{", *(f"    {x}" for x in lines), "}"])

    def helper(self, macro: str, working: Integer | None = None) -> str:
        """Define a function of ``helpers.c.j2``, for a working type if it takes one."""
        name = f"{macro}{working.bits}" if working else macro
        write = getattr(TEMPLATES.get_template("helpers.c.j2").module, macro)
        self.definitions.setdefault(name, str(write(name, working)).strip())
        return name

    def cast(self, signal: str, exact: Expression) -> tuple[str, bool]:
        """Return the text that casts an expression to a signal, and whether it draws."""
        form, span, result = self.formats[signal], exact.span, self.type(signal)
        if span.frac == form.point and span.within(form):
            return f"({result}){exact.bound(ATOM)}", False
        draws = form.rounding == "stochastic" and span.frac > form.point
        parameters = [f"{self.name}_state *model"] * draws + [f"{Integer.working(span)} exact"]
        lines = cast_body(span, form, result, self._generator(signal) if draws else "", self.helper)
        key = signal, span.frac, *parameters, *lines
        if key not in self._casts:
            earlier = sum(known[0] == signal for known in self._casts)
            name = self._casts[key] = f"to_{signal}" + f"_{earlier + 1}" * (earlier > 0)
            comment = f"{signal}(): to {form}, from {span.frac} fraction bits."
            head = f"static {result} {name}"
            self.definitions[name] = self.definition(comment, head, parameters, lines)
        return f"{self._casts[key]}({'model, ' * draws}{exact})", draws

    def call(self, name: str, *arguments: Any, length: str | None = None) -> str:
        """Return a call of an equation; its rows are as long as the weights' unless told."""
        if name not in self._functions:
            equation = next(e for e in self.network.datapath.design.in_use if e.__name__ == name)
            self._functions[name] = Function(equation, self)
            self.definitions[name] = self._functions[name].source()
        function = self._functions[name]
        passed = ["model"] * function.draws + list(map(str, arguments))
        return (
            f"{name}({', '.join(passed + [length or f'{self.NAME}_INPUTS'] * function.has_rows)})"
        )

    def member(self, name: str, value: int, integer: Integer, comment: str) -> str:
        """Return a single number that is kept in the state."""
        self.members[name] = Variable(f"{integer} {name}", integer, 1, str(value), comment)
        return f"model->{name}"

    def counter(self, name: str, value: int, most: int, comment: str) -> str:
        """Return a whole number of the state, which goes no higher than `most`."""
        return self.member(name, int(value), Integer.holding(0, most), comment)

    def level_reach(self, signal: str) -> int:
        """Return a code further from zero than any two of a signal's are from each other."""
        return min(2 * Span.of(self.formats[signal]).magnitude + 1, 2**62)

    def level_type(self, signal: str) -> Integer:
        """Return the type of a signal's levels, which also holds a code plus a level."""
        return Integer.working(Span(0, 0, 2 * self.level_reach(signal)))

    def _generator(self, signal: str) -> str:
        state = int(self.network.datapath.signal(signal)["state"])
        return self.member(f"{signal}_generator", state, Integer(32, False), "stochastic rounding")

    def _rate(self, learning_rate: float) -> tuple[int, str]:
        """Return the fraction bits of the stored rate, and the text of a step's rate."""
        form = self.formats["rate"]
        if form.rounding != "stochastic":
            code, bits = int(form.encode(learning_rate)), form.point
            comment = f"{learning_rate:g} in {form}"
            return bits, self.member("learning_rate", code, self.integer("rate"), comment)
        # Each step rounds it afresh, from as many further bits as a draw can carry out of.
        bits = form.point + generator.DRAW_BITS
        code = math.floor(Fraction(learning_rate) * Fraction(2) ** bits)
        if code >= 2**63:
            raise ValueError(f"learning_rate={learning_rate:g} is far beyond rate ({form})")
        integer = Integer.working(Span.of(form).at(bits), Span(bits, code, code))
        comment = f"{learning_rate:g}, with {bits} fraction bits"
        stored = self.member("learning_rate", code, integer, comment)
        span = Span(bits, -integer.high, integer.high)
        return bits, self.cast("rate", Expression(stored, span, integer))[0]


class Part:
    """What a template sees of a part: its plain fields, and C names for the others."""

    def __init__(self, program: Program, layer: str) -> None:
        self._program, self._part = program, getattr(program.network.parts, layer)
        self._real = getattr(program.network.blueprint.parts, layer)

    def __getattr__(self, field: str) -> Any:
        return getattr(self._part, field)

    def __str__(self) -> str:
        return str(self._real)

    def state(self, field: str, *dimensions: str, wire: bool = False) -> str:
        """Return an array of the state, with dimensions such as ``UNITS``."""
        variable = self._variable(field, dimensions)
        self._program.members[field] = variable._replace(start=None) if wire else variable
        return f"model->{field}"

    def constant(self, field: str, *dimensions: str) -> str:
        """Return a constant, or a table of them."""
        self._program.constants[field] = self._variable(field, dimensions)
        return field

    def exceeded_by(self, field: str, code: str, negated: bool = False) -> str:
        """Return the exact test of a code, or its negative, against one of the part's levels."""
        working = self._program.level_type(roles(self._part)[field].signal.name)
        code = f"-({working}){code}" if negated else code
        return f"{self._program.helper('exceeds', working)}({code}, {self.level(field)})"

    def level(self, field: str) -> str:
        """Return a constant with which codes are compared."""
        program, signal = self._program, roles(self._part)[field].signal.name
        reach, working = program.level_reach(signal), program.level_type(signal)
        level = max(-reach, min(int(getattr(self._part, field)), reach))
        comment = f"a level of {signal}"
        program.constants[field] = Variable(f"{working} {field}", working, 1, str(level), comment)
        return field

    def _variable(self, field: str, dimensions: tuple[str, ...]) -> Variable:
        program, codes = self._program, np.asarray(getattr(self._part, field))
        if role := roles(self._part).get(field):
            signal = role.signal.name
            kind, integer = program.type(signal), program.integer(signal)
            comment = str(program.formats[signal])
        else:
            integer = program.label_type
            kind, comment = str(integer), "the class of each unit"
        sizes = [f"{program.NAME}_{size}" for size in dimensions] or codes.shape
        width = program.network.parts.units.weights.shape[1]
        count = math.prod(program.units if size == "UNITS" else width for size in dimensions)
        declaration = f"{kind} {field}" + "".join(f"[{size}]" for size in sizes)
        return Variable(declaration, integer, count, initialiser(codes), comment)
