"""Equations evaluated in NumPy, with every signal visible."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from neurosim.datapath import operations
from neurosim.datapath.casting import Caster, RealCaster, Rounding, errors_of, whole
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.ownership import Owner, Ownership, Split
from neurosim.equations.equation import Equation
from neurosim.equations.terms import Term
from neurosim.formats.floating import Float
from neurosim.formats.names import Scope, layer_of


class Cast(NamedTuple):
    """The codes or floats that a cast gave, and the units that they belong to.

    Without units they belong to the step as a whole, as the input does.
    """

    term: Term
    codes: np.ndarray
    units: tuple[int, ...]


class Call(NamedTuple):
    """What each cast of an equation gave. In a layer, each has a row for each of its `entries`.

    Its units are those of the hidden `layer` of that name, or without a name those of the last.
    """

    casts: dict[Term, Any]
    owner: Owner
    entries: int
    layer: str = ""


class Plan:
    """An equation, with all worked out that follows from the formats of a datapath.

    Attributes
    ----------
    stages : list of (Term, function, list of int)
        Each term that is no argument, and the places of its operands among the arguments and the
        stages. In place of a function, a cast or a sum has each operand's `Caster`, or for floats
        None.
    result, target, reals
        The places of the result, of any row that it stores into, and of the real arguments.
    dimensions : list of int
        Those that each argument has for one unit.
    mingles_draws : bool
        Whether several terms draw from one generator.
    """

    def __init__(self, equation: Equation, datapath: Datapath) -> None:
        fracs = dict(zip(equation.terms, datapath.fracs.get(equation, ()), strict=datapath.fixed))

        def caster(signal: str, exact: Term) -> Caster | None:
            form: Any = datapath.formats[signal]
            if not datapath.fixed:
                return None
            return RealCaster(form) if exact.operation == "real" else Caster(form, fracs[exact])

        places = {t: t.value for t in equation.terms if not t.operands and t.operation != "literal"}
        self.stages: list[tuple[Term, Any, list[int]]] = []
        for term in (term for term in equation.terms if term not in places):
            how: Any
            if term.operation in ("cast", "sum"):
                how = [caster(term.signal, operand) for operand in term.operands]
            elif datapath.fixed:
                how = operations.on_codes(term, datapath, fracs)
            else:
                how = operations.on_floats(term, datapath)
            places[term] = len(equation.arguments) + len(self.stages)
            self.stages.append((term, how, [places[operand] for operand in term.operands]))
        self.result = places[equation.result]
        self.target = None if equation.target is None else equation.target.value
        self.dimensions = [int(kind.is_row) for kind in equation.arguments]
        self.reals = [place for place, kind in enumerate(equation.arguments) if kind.kind == "real"]
        cast = [term.signal for term in equation.terms if term.operation in ("cast", "sum")]
        self.mingles_draws = any(cast.count(s) > 1 and datapath.is_stochastic(s) for s in cast)


_plans: WeakKeyDictionary[Datapath, dict[Equation, Plan]] = WeakKeyDictionary()


class Probe:
    """A `path` on which a part runs as plain Python, and which notes every cast.

    Parameters
    ----------
    datapath : Datapath
        Its generators advance as in compiled code. Its counters are not kept up.
    memories : sequence of ndarray
        The arrays with a row or an entry for each unit, as `Ownership` takes them.

    Attributes
    ----------
    calls : list of Call
        In order. A sum gives its value after every addition.
    roundings : list of Rounding
        The casts that may have changed something.
    counts : Counter of Equation
        How often each was called, once for each unit of a layer.
    ownership : Ownership
        It finds out which units each call is for.
    layer : str
        The hidden layer whose calls it notes, if any.
    """

    def __init__(self, datapath: Datapath, memories: Sequence[np.ndarray] = ()) -> None:
        self.datapath, self.ownership = datapath, Ownership(memories)
        self.layer = ""
        self.calls: list[Call] = []
        self.counts: Counter[Equation] = Counter()
        self._plans = _plans.setdefault(datapath, {})
        self.roundings: list[Rounding] = []
        self._number = whole if datapath.fixed else _floats(datapath.dtype())

    def for_layer(self, layer: str, memories: Sequence[np.ndarray]) -> "Probe":
        """Return a probe that shares these notes, and knows the units of a hidden layer."""
        own = copy.copy(self)
        own.layer, own.ownership = layer, Ownership(memories)
        return own

    @property
    def casts(self) -> list[Cast]:
        """Every cast in order, as if a layer had been taken unit by unit."""
        self.ownership.settle()
        return each_cast(self.calls, self.datapath.dtype())

    @property
    def errors(self) -> dict[str, list[np.ndarray]]:
        """What rounding added to each signal's values, in steps of its format."""
        return errors_of(self.roundings, self.datapath.formats)

    def call(self, equation: Equation, arguments: Sequence[Any], out: Any) -> Any:
        """Run an equation once, or for each unit of a layer."""
        if (plan := self._plans.get(equation)) is None:
            plan = self._plans[equation] = Plan(equation, self.datapath)
        each = [getattr(a, "ndim", 0) > n for a, n in zip(arguments, plan.dimensions, strict=True)]
        if out is None and True not in each:
            self.counts[equation] += 1
            owner = self.ownership.note_call(equation, arguments, None, 0)
            result = self._run(plan, arguments, owner, 0)
            return None if result is None else self.ownership.follow(result, owner)
        count = len(arguments[each.index(True)] if out is None else out)
        self.counts[equation] += count
        owner = self.ownership.note_call(equation, arguments, out, count)
        stored = out if plan.target is None else arguments[plan.target]
        given = list(zip(arguments, each, strict=True))
        if plan.mingles_draws or any(np.may_share_memory(stored, a) for a, own in given if not own):
            for unit in range(count):  # Here the order of the units shows in the result.
                entry = [a[unit] if own else a for a, own in given]
                result = self._run(plan, entry, owner.of_entry(unit), 0)
                if out is not None:
                    out[unit] = result
        elif count:
            # A unit's single values stand in a column, so that they broadcast along its rows.
            tables = [a[:count].reshape(count, -1) if own else a for a, own in given]
            result = self._run(plan, tables, owner, count)
            if out is not None:
                out[:] = np.ravel(result)
        return None

    def load(self, signal: str, reals: np.ndarray) -> np.ndarray:
        """Cast real values to a signal."""
        result = self.datapath.load(signal, reals)
        self.roundings.append((signal, reals, None, result))
        return result

    def _run(self, plan: Plan, arguments: Sequence[Any], owner: Owner, count: int) -> Any:
        """Evaluate an equation for a layer of `count` units, or with zero for no layer."""
        target = None if plan.target is None else arguments[plan.target]
        values = [
            _reals(given, target) if place in plan.reals else self._number(given)
            for place, given in enumerate(arguments)
        ]
        casts = {}
        for term, how, places in plan.stages:
            if term.operation == "cast":
                exact = _spread(values[places[0]], count) if count else values[places[0]]
                value = casts[term] = self._cast(term.signal, how[0], exact)
            elif term.operation == "sum":
                addends = [_spread(values[place], count) for place in places]
                totals = casts[term] = self._running_sums(term.signal, how, addends)
                value = totals[:, -1:] if count else self._number(totals[-1])
            else:
                value = how(*[values[place] for place in places])
            values.append(value)
        self.calls.append(Call(casts, owner, count, self.layer))
        if target is None:
            return values[plan.result]
        target[:] = values[plan.result]
        return None

    def _cast(self, signal: str, caster: Caster | None, exact: Any, draws: Any = None) -> Any:
        if caster is None:
            return self.load(signal, exact)[()]
        if caster.draws and draws is None:
            draws = self.datapath.next_draws(signal, np.shape(exact))
        exact = int(exact) if isinstance(exact, np.generic) else exact
        result = caster(exact, draws)
        if caster.dropped or caster.gained or result is not exact:
            self.roundings.append((signal, exact, caster.given_frac, result))
        return result

    def _running_sums(self, signal: str, casters: list[Any], addends: list[Any]) -> np.ndarray:
        """Add up each unit's addends: all at once, unless a cast would alter one of its sums."""
        totals = (np.concatenate(addends, -1) if addends[1:] else addends[0]).cumsum(-1)
        form = self.datapath.formats[signal]
        if isinstance(form, Float) and form.is_native and form.bits == 8 * totals.itemsize:
            return totals + 0  # A sum starts from zero, so it is never minus zero.
        rounds = isinstance(form, Float) or any(caster.dropped for caster in casters)
        if not rounds and casters[0].holds(totals):
            return totals
        for unit in np.ndindex(totals.shape[:-1]):
            if rounds or not casters[0].holds(totals[unit]):
                totals[unit] = list(self._add_in_turn(signal, casters, [a[unit] for a in addends]))
        return totals

    def _add_in_turn(self, signal: str, casters: list[Any], addends: list[Any]) -> Iterator[Any]:
        total = 0
        for caster, row in zip(casters, addends, strict=True):
            scale = 2**caster.dropped if caster else 1
            draws = (
                self.datapath.next_draws(signal, row.shape)
                if caster and caster.draws
                else [0] * len(row)
            )
            for value, number in zip(row.tolist(), draws, strict=True):
                yield (total := self._cast(signal, caster, total * scale + value, number))


class LayerProbe(NamedTuple):
    """The `path` of one layer: a probe that gives the signals the names that they have there."""

    probe: Probe
    scope: Scope

    def call(self, equation: Equation, arguments: Sequence[Any], out: Any) -> Any:
        """Run an equation on this layer's signals."""
        return self.probe.call(equation.within(self.scope), arguments, out)


def each_cast(calls: Iterable[Call], dtype: Any) -> list[Cast]:
    """Return the casts of some calls, as if a layer had been taken unit by unit."""
    found = []
    for call in calls:
        arrays = _arrays(call, dtype)
        if not call.entries:
            found += [Cast(term, codes, tuple(call.owner.units)) for term, codes in arrays]
        for place in range(call.entries):
            units = tuple(call.owner.of_entry(place).units)
            found += [Cast(term, codes[place, ...], units) for term, codes in arrays]
    return found


def casts_for(unit: int, calls: Iterable[Call], dtype: Any, layer: str = "") -> list[Cast]:
    """Return a unit's share of the casts to a layer's signals, and those of no single unit.

    What a later layer sends back keeps the number of its sender.
    """
    found = []
    for call in calls:
        units, split = call.owner.units, call.owner.split
        if call.layer != layer:  # A later layer sends back rows with an entry for each unit.
            sent = [(t, c) for t, c in call.casts.items() if layer and layer_of(t.signal) == layer]
            found += [Cast(term, np.array(c, dtype)[..., unit], tuple(units)) for term, c in sent]
            continue
        if units and unit not in units:
            continue
        for term, codes in _arrays(call, dtype):
            if layer_of(term.signal) != layer and layer_of(term.signal):
                continue
            if split is Split.LAYER:
                found.append(Cast(term, codes[units.index(unit), ...], (unit,)))
            elif split is Split.ROW and term.row:
                found.append(Cast(term, codes[..., units.index(unit)], (unit,)))
            else:
                found.append(Cast(term, codes, tuple(units)))
    return found


def _arrays(call: Call, dtype: Any) -> list[tuple[Term, np.ndarray]]:
    """Return a call's casts as arrays, with a layer's single values out of their column."""
    arrays = []
    for term, codes in call.casts.items():
        is_column = call.entries and not term.row and term.operation != "sum"
        array = np.array(codes, dtype)
        arrays.append((term, array[:, 0] if is_column else array))
    return arrays


def _floats(dtype: Any) -> Any:
    return lambda numbers: np.array(numbers, dtype)[()]


def _reals(given: Any, target: np.ndarray | None) -> Any:
    """Return a copy of a real argument. As in compiled code, a row ends with the one stored."""
    if not getattr(given, "ndim", 0):
        return float(given)
    return given[..., : None if target is None else target.shape[-1]].astype(np.float64)


def _spread(value: Any, count: int) -> np.ndarray:
    """Return a value as a row, and in a layer with a row for each unit."""
    value = value if getattr(value, "ndim", 0) else np.array([value])
    return np.tile(value, (count, 1)) if count and value.ndim < 2 else value
