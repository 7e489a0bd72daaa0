"""Variables, memories, statements and functions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from neurosim.hardware.program.values import Value, as_value, constant, make
from neurosim.parts.fields import Life


class Named(NamedTuple):
    """The name of a constant. One without a `comment` is a size, such as that of the layer."""

    name: str
    comment: str = ""


@dataclass(eq=False)
class Storage:
    """A variable, an array, or a function's parameter of either kind.

    Attributes
    ----------
    name : str
    low, high : int
        The range of all that it holds.
    signal : str
        The signal whose codes it holds, if there is just one.
    shape : tuple of Value
    life : Life or None
        For what belongs to the network, and not to a function.
    start : ndarray or None
        Its contents at the export.
    origin : tuple of str
        The part and the field that it stands for, or ``("generator", signal)``.
    comment : str
    base : Storage or None
        For a row that is a parameter, the field that it was first given.
    is_temporary : bool
        Whether it is assigned once, before all its uses.
    holds_weights : bool
        Whether it is one of the network's tables of weights.
    """

    name: str
    low: int
    high: int
    signal: str = ""
    shape: tuple[Value, ...] = ()
    life: Life | None = None
    start: Any = None
    origin: tuple[str, ...] = ()
    comment: str = ""
    base: Storage | None = None
    is_temporary: bool = False
    holds_weights: bool = False

    @property
    def lengths(self) -> tuple[int, ...]:
        """The shape in plain numbers."""
        return tuple(size.high for size in self.shape)

    def read(self, *indices: Value) -> Value:
        """Return its value, or that of an element."""
        return make("load" if self.shape else "variable", indices, self.low, self.high, self)

    def row(self, *indices: Value) -> Value:
        """Return the elements from one on, as an argument."""
        return Value("row", indices, self.low, self.high, self)


@dataclass(eq=False)
class Statement:
    """One of these kinds, with the `values` that it reads and the `targets` that it writes.

    ======== =====================================================================================
    assign   The last value goes to the target, at the indices before it
    add      The value is added to the target. Such additions lose nothing, in whatever order
    call     The `detail`, a `Function`, takes the values. Its results go to the targets
    if       Runs the `body` if the value is set, and else the `other` statements
    for      The target counts from the first value to just below the second. The `detail` is
             "row" or "layer" where no turn depends on what another stores
    while    Repeats the `body` for as long as the value is set
    return   Gives the values; break and continue are as in Python
    ======== =====================================================================================

    `runs` is how often the `body` runs on average, where that is known and the values do not tell.
    """

    kind: str
    values: list[Value] = field(default_factory=list)
    targets: list[Storage] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)
    other: list[Statement] = field(default_factory=list)
    detail: Any = None
    runs: float | None = None


@dataclass(eq=False)
class Function:
    """An equation, a cast, or a method of a part."""

    name: str
    comment: str
    parameters: list[Storage] = field(default_factory=list)
    results: list[Storage] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)

    @property
    def is_formula(self) -> bool:
        """Whether it only names some values and returns one, so that expressions may call it."""
        *steps, last = self.body or [Statement("")]
        naming = all(s.kind == "assign" and s.targets[0].is_temporary for s in steps)
        return naming and last.kind == "return" and len(self.results) == 1


def walk(body: Iterable[Statement]) -> Iterator[Statement]:
    """Yield some statements, and those within them at any depth."""
    for statement in body:
        yield statement
        yield from walk(statement.body + statement.other)


def values_in(body: Iterable[Statement]) -> Iterator[Value]:
    """Yield every value that some statements read, at any depth."""
    return (part for statement in walk(body) for value in statement.values for part in value.walk())


def reads(body: Iterable[Statement]) -> set[Storage]:
    """Return the variables and arrays that some statements read or pass on."""
    return {value.detail for value in values_in(body) if isinstance(value.detail, Storage)}


def writes(body: Iterable[Statement]) -> set[Storage]:
    """Return those that they write themselves."""
    return {target for statement in walk(body) for target in statement.targets}


def changed_by(body: list[Statement]) -> set[Storage]:
    """Return those that they write themselves, or through the functions that they call."""
    changed = writes(body)
    for call in (each for each in walk(body) if each.kind == "call"):
        theirs = changed_by(call.detail.body)
        passed = zip(call.values, call.detail.parameters, strict=True)
        changed |= {value.detail for value, taken in passed if taken.shape and taken in theirs}
        changed |= {each for each in theirs if each.life}
    return changed


def called_by(functions: Iterable[Function]) -> list[Function]:
    """Return some functions and all that they call, each after those that it calls."""
    ordered: dict[Function, None] = {}
    for function in functions:
        for statement in walk(function.body):
            details = [v.detail for value in statement.values for v in value.walk()]
            called = [each for each in (*details, statement.detail) if isinstance(each, Function)]
            ordered |= dict.fromkeys(called_by(each for each in called if each not in ordered))
        ordered[function] = None
    return list(ordered)


class Writer:
    """Adds statements to the body of a function."""

    def __init__(self, function: Function) -> None:
        self.function, self.body = function, function.body

    def emit(self, kind: str, *values: Value, to: Iterable[Storage] = (), **more: Any) -> Statement:
        """Add a statement."""
        self.body.append(Statement(kind, list(values), list(to), **more))
        return self.body[-1]

    def parameter(self, name: str, low: int, high: int, signal: str = "") -> Value:
        """Add a parameter, and return its value."""
        self.function.parameters.append(variable := Storage(name, low, high, signal))
        return variable.read()

    def assign(self, target: Storage, *values: Value | int) -> None:
        """Write a variable, or an element after its indices."""
        self.emit("assign", *map(as_value, values), to=[target])

    def variable(self, name: str, low: int, high: int, start: Value | int) -> Storage:
        """Return a new variable."""
        self.assign(variable := Storage(name, low, high), start)
        return variable

    def named(self, name: str, value: Value, signal: str = "") -> Value:
        """Keep a value as it is now, under a name."""
        if value.is_constant:
            return value
        self.assign(kept := Storage(name, value.low, value.high, signal, is_temporary=True), value)
        return kept.read()

    def call(self, function: Function, *arguments: Value) -> list[Value]:
        """Call a function, and return its results."""
        if function.is_formula:
            [result] = function.results
            return [make("call", arguments, result.low, result.high, function)]
        kept = [
            Storage(r.name, r.low, r.high, r.signal, is_temporary=True) for r in function.results
        ]
        self.emit("call", *arguments, to=kept, detail=function)
        return [result.read() for result in kept]

    def returning(self, value: Value, name: str, signal: str = "") -> Function:
        """End the function with one result, and return the function."""
        self.function.results = [Storage(name, value.low, value.high, signal)]
        self.emit("return", value)
        return self.function

    @contextmanager
    def into(self, body: list[Statement]) -> Iterator[None]:
        """Add to another list of statements meanwhile."""
        outer, self.body = self.body, body
        try:
            yield
        finally:
            self.body = outer

    @contextmanager
    def count(
        self, name: str, stop: Value | int, independent: str = "", runs: float | None = None
    ) -> Iterator[Value]:
        """Add to a loop from zero meanwhile, and yield its counter."""
        counter = Storage(name, 0, max(as_value(stop).high - 1, 0))
        loop = self.emit("for", constant(0), as_value(stop), to=[counter], detail=independent)
        loop.runs = runs
        with self.into(loop.body):
            yield counter.read()
