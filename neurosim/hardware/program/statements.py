"""The variables, statements and functions of a program, and the `Writer` that builds them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from neurosim.hardware.program.values import Value, as_value, constant, make
from neurosim.parts.fields import Life


class Named(NamedTuple):
    """The name under which generated code shows a constant.

    A name without a `comment` is that of a size, such as ``UNITS``, which C writes as a macro.
    """

    name: str
    comment: str = ""


@dataclass(eq=False)
class Storage:
    """A place that holds numbers: a variable, an array, or a function's parameter of either kind.

    Attributes
    ----------
    name : str
        The name from which its identifier in generated code is made.
    low, high : int
        The range of every number that it may hold.
    signal : str
        The signal whose codes it holds. This is empty unless there is exactly one such signal.
    shape : tuple of Value
        The lengths of an array. It is empty for a single number.
    life : Life or None
        Whether it is constant, lasting state or working memory. It is None for the variables and
        parameters of a function.
    start : ndarray or None
        Its contents at the export.
    origin : tuple of str
        The names of the part and the field that it stands for, or ``("generator", signal)``.
    comment : str
        What generated code says about it.
    base : Storage or None
        For a parameter that is a row, the field that the first call passed.
    is_temporary : bool
        Whether it is assigned only once, before all its uses.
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

    @property
    def is_local(self) -> bool:
        """Whether it is a single number within a function, so that no caller sees it change."""
        return not (self.life or self.shape)

    def read(self, *indices: Value) -> Value:
        """Return the value of the variable, or of the array's element at some indices."""
        return make("load" if self.shape else "variable", indices, self.low, self.high, self)

    def row(self, *indices: Value) -> Value:
        """Return a row of the array as an argument for a call. It starts at some indices."""
        return Value("row", indices, self.low, self.high, self)


@dataclass(eq=False)
class Statement:
    """A statement, with the `values` that it reads and the `targets` that it writes.

    ======== =====================================================================================
    kind     Meaning
    ======== =====================================================================================
    assign   The last value is stored in the target. Any values before it are the indices.
    add      The value is added to the target. The sum is exact, so the order does not matter.
    call     The `detail`, a `Function`, is called with the values. Its results go to the targets.
    if       The `body` runs if the value is not zero, and otherwise the `other` statements run.
    for      The target counts from the first value to just below the second. If no turn depends
             on what another turn stores, the `detail` says what the loop runs over: "row" for
             elements, or "layer" for units.
    while    The `body` is repeated for as long as the value is not zero.
    return   The function returns the values.
    break    As in Python, and so is continue.
    ======== =====================================================================================

    `runs` is how often the `body` runs on average, if that is known and the values do not show it.
    Only the estimates of a chip's time use it.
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
    """A function of a program, such as an equation, a cast, or a part's method."""

    name: str
    comment: str
    parameters: list[Storage] = field(default_factory=list)
    results: list[Storage] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)

    @property
    def is_formula(self) -> bool:
        """Whether it has one result and no side effect, so that an expression may call it."""
        if not self.body or len(self.results) != 1:
            return False
        *steps, last = self.body
        only_names = all(step.kind == "assign" and step.targets[0].is_temporary for step in steps)
        return only_names and last.kind == "return"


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
    """Return the variables and arrays that some statements assign to, not counting calls."""
    return {target for statement in walk(body) for target in statement.targets}


def changed_by(body: list[Statement]) -> set[Storage]:
    """Return all that some statements change, also through the functions that they call."""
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
    """Builds a function, statement by statement.

    Attributes
    ----------
    function : Function
    body : list of Statement
        The list to which statements are being added: the function's body, or that of an open loop
        or branch.
    """

    def __init__(self, function: Function) -> None:
        self.function, self.body = function, function.body

    def emit(self, kind: str, *values: Value, to: Iterable[Storage] = (), **more: Any) -> Statement:
        """Add a statement that reads the `values` and writes `to` some targets, and return it."""
        self.body.append(Statement(kind, list(values), list(to), **more))
        return self.body[-1]

    def parameter(self, name: str, low: int, high: int, signal: str = "") -> Value:
        """Add a parameter, and return its value."""
        variable = Storage(name, low, high, signal)
        self.function.parameters.append(variable)
        return variable.read()

    def assign(self, target: Storage, *values: Value | int) -> None:
        """Add an assignment of the last of the `values`. Any before it are the indices."""
        self.emit("assign", *map(as_value, values), to=[target])

    def variable(self, name: str, low: int, high: int, start: Value | int) -> Storage:
        """Add a variable with a range and a starting value, and return it."""
        variable = Storage(name, low, high)
        self.assign(variable, start)
        return variable

    def named(self, name: str, value: Value, signal: str = "") -> Value:
        """Compute a value at this point into a temporary variable, and return that variable."""
        if value.is_constant:
            return value
        kept = Storage(name, value.low, value.high, signal, is_temporary=True)
        self.assign(kept, value)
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
        """Within the ``with`` block, add statements to another list."""
        outer, self.body = self.body, body
        try:
            yield
        finally:
            self.body = outer

    @contextmanager
    def when(self, flag: Value, runs: float | None = None) -> Iterator[None]:
        """Within the ``with`` block, add statements that run only if a flag is set."""
        body = self.body if flag.low else self.emit("if", flag, runs=runs).body
        with self.into(body):
            yield

    @contextmanager
    def count(
        self, name: str, stop: Value | int, independent: str = "", runs: float | None = None
    ) -> Iterator[Value]:
        """Within the ``with`` block, add statements to a loop from 0 to just below `stop`.

        This yields the loop's counter. `independent` becomes the ``detail`` of the `Statement`.
        """
        counter = Storage(name, 0, max(as_value(stop).high - 1, 0))
        loop = self.emit("for", constant(0), as_value(stop), to=[counter], detail=independent)
        loop.runs = runs
        with self.into(loop.body):
            yield counter.read()
