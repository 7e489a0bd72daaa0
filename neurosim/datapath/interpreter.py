"""The interpreter, which evaluates equations in NumPy and keeps the result of every cast.

It is what `Network.step` runs on. It gives the same codes as the kernels, far more slowly.
"""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from neurosim.datapath import operations
from neurosim.datapath.casting import Caster, Numbers, RealCaster, Rounding, as_integers, errors_of
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.ownership import Division, Owner, Ownership
from neurosim.equations.equation import Equation
from neurosim.equations.terms import Operation, Term
from neurosim.formats.floating import Float
from neurosim.formats.names import Scope, layer_of
from neurosim.formats.rounding import Integers


class Cast(NamedTuple):
    """The result of one cast.

    Attributes
    ----------
    term : Term
        The cast or the sum in its equation.
    codes : ndarray
        The codes or floats that it gave. A sum gives its value after every addition.
    units : tuple of int
        The units that the values belong to. The input, for example, belongs to none.
    """

    term: Term
    codes: np.ndarray
    units: tuple[int, ...]


class Call(NamedTuple):
    """The results of all the casts in one call of an equation.

    Attributes
    ----------
    casts : dict of Term to number or ndarray
        What each cast or sum gave. If the call covered a layer, each has a row for each unit.
    owner : Owner
        The units that the call was for.
    entries : int
        How many units the call covered at once, or 0 if it was not a call for a layer.
    layer : str
        The hidden layer to which those units belong. It is empty for the last layer.
    """

    casts: dict[Term, Numbers]
    owner: Owner
    entries: int
    layer: str = ""


class _Stage(NamedTuple):
    """The work for one term.

    A cast or a sum has `casters`, one for each operand, which are None in floating point. Any
    other term has a `function`. The `operands` are indices into the list of values so far.
    """

    term: Term
    operands: list[int]
    function: operations.Function | None = None
    casters: Sequence[Caster | None] = ()
    is_sum: bool = False


class _PreparedEquation:
    """An equation as a list of stages, for the formats of one datapath.

    An evaluation keeps a list of values. It starts with the arguments, and each stage adds one.

    Attributes
    ----------
    stages : list of _Stage
        A stage for each term that is not an argument, in order.
    result : int
        The index of the result among the values.
    target : int or None
        The position of the row argument into which the result is stored, if any.
    reals : list of int
        The positions of the real arguments.
    dimensions : list of int
        How many dimensions each argument has for one unit.
    shares_a_generator : bool
        Whether several terms draw from one generator, so that units must be taken in turn.
    """

    def __init__(self, equation: Equation, datapath: Datapath) -> None:
        fracs = dict(zip(equation.terms, datapath.fracs.get(equation, ()), strict=datapath.fixed))

        def caster(signal: str, exact: Term) -> Caster | None:
            target = datapath.formats[signal]
            if isinstance(target, Float):
                return None
            if exact.operation == Operation.REAL:
                return RealCaster(target)
            return Caster(target, fracs[exact])

        self.stages: list[_Stage] = []
        index: dict[Term, int] = {}
        for term in equation.terms:
            if not term.operands and term.operation != Operation.LITERAL:
                index[term] = term.position
                continue
            index[term] = len(equation.arguments) + len(self.stages)
            operands = [index[operand] for operand in term.operands]
            if term.operation in (Operation.CAST, Operation.SUM):
                casters = [caster(term.signal, operand) for operand in term.operands]
                stage = _Stage(term, operands, None, casters, term.operation == Operation.SUM)
            elif datapath.fixed:
                stage = _Stage(term, operands, operations.on_codes(term, datapath, fracs))
            else:
                stage = _Stage(term, operands, operations.on_floats(term, datapath))
            self.stages.append(stage)
        self.result = index[equation.result]
        self.target = None if equation.target is None else equation.target.position
        self.reals = [n for n, argument in enumerate(equation.arguments) if argument.kind == "real"]
        self.dimensions = [int(argument.is_row) for argument in equation.arguments]
        cast_to = [stage.term.signal for stage in self.stages if stage.casters]
        self.shares_a_generator = any(
            cast_to.count(signal) > 1 and datapath.is_stochastic(signal) for signal in cast_to
        )


_prepared: WeakKeyDictionary[Datapath, dict[Equation, _PreparedEquation]] = WeakKeyDictionary()


class Probe:
    """The `path` on which a part runs as plain Python. It notes the result of every cast.

    Parameters
    ----------
    datapath : Datapath
        It gives the formats. Its generators advance as they do in compiled code, but its counters
        cannot be relied on afterwards.
    memories : sequence of ndarray
        The arrays that have a row or an entry for each unit, starting with the weights.

    Attributes
    ----------
    calls : list of Call
        Every call of an equation so far, in order.
    roundings : list of Rounding
        The casts that may have changed a value.
    counts : Counter of Equation
        How often each equation was called. A call for a layer counts once for each unit.
    ownership : Ownership
        What finds out which units each call is for.
    layer : str
        The hidden layer whose calls this probe notes. It is empty for the last layer.
    """

    def __init__(self, datapath: Datapath, memories: Sequence[np.ndarray] = ()) -> None:
        self.datapath, self.ownership = datapath, Ownership(memories)
        self.layer = ""
        self.calls: list[Call] = []
        self.roundings: list[Rounding] = []
        self.counts: Counter[Equation] = Counter()
        self._prepared = _prepared.setdefault(datapath, {})
        self._as_numbers = as_integers if datapath.fixed else _as_floats(datapath.dtype())

    def for_layer(self, layer: str, memories: Sequence[np.ndarray]) -> "Probe":
        """Return a probe for the units of a hidden layer, which adds to this probe's notes."""
        probe = copy.copy(self)
        probe.layer, probe.ownership = layer, Ownership(memories)
        return probe

    @property
    def casts(self) -> list[Cast]:
        """Every cast in order, as if each layer had been taken unit by unit."""
        self.ownership.settle()
        return each_cast(self.calls, self.datapath.dtype())

    @property
    def errors(self) -> dict[str, list[np.ndarray]]:
        """What rounding added to each signal's values, in steps of its format."""
        return errors_of(self.roundings, self.datapath.formats)

    def load(self, signal: str, reals: np.ndarray) -> np.ndarray:
        """Cast real values to a signal, and note the rounding."""
        result = self.datapath.load(signal, reals)
        self.roundings.append((signal, reals, None, result))
        return result

    def call(
        self, equation: Equation, arguments: Sequence[Numbers], out: np.ndarray | None
    ) -> Numbers:
        """Evaluate an equation once, or for each unit of a layer."""
        prepared = self._prepared.get(equation)
        if prepared is None:
            prepared = self._prepared[equation] = _PreparedEquation(equation, self.datapath)
        is_per_unit = [
            getattr(argument, "ndim", 0) > dimensions
            for argument, dimensions in zip(arguments, prepared.dimensions, strict=True)
        ]
        if out is None and not any(is_per_unit):
            self.counts[equation] += 1
            owner = self.ownership.note_call(equation, arguments, None, 0)
            result = self._evaluate(prepared, arguments, owner, 0)
            return None if result is None else self.ownership.follow(result, owner)

        units = len(arguments[is_per_unit.index(True)] if out is None else out)
        self.counts[equation] += units
        owner = self.ownership.note_call(equation, arguments, out, units)
        given = list(zip(arguments, is_per_unit, strict=True))
        written: Numbers = out if prepared.target is None else arguments[prepared.target]
        shared = (argument for argument, per_unit in given if not per_unit)
        if prepared.shares_a_generator or any(np.may_share_memory(written, a) for a in shared):
            for unit in range(units):  # The order of the units shows in the result.
                of_unit = [a[unit] if per_unit else a for a, per_unit in given]
                result = self._evaluate(prepared, of_unit, owner.of_entry(unit), 0)
                if out is not None:
                    out[unit] = result
        elif units:
            # The units' single values stand in a column, so that they broadcast along the rows.
            tables = [a[:units].reshape(units, -1) if per_unit else a for a, per_unit in given]
            result = self._evaluate(prepared, tables, owner, units)
            if out is not None:
                out[:] = np.ravel(result)
        return None

    def _evaluate(
        self, prepared: _PreparedEquation, arguments: Sequence[Numbers], owner: Owner, units: int
    ) -> Numbers:
        """Run the stages of an equation for so many `units` at once. Zero means a single call."""
        target = None if prepared.target is None else arguments[prepared.target]
        values = [
            _as_reals(given, target) if position in prepared.reals else self._as_numbers(given)
            for position, given in enumerate(arguments)
        ]
        casts = {}
        for term, operands, function, casters, is_sum in prepared.stages:
            if function:
                value = function(*[values[index] for index in operands])
            elif is_sum:
                addends = [_as_rows(values[index], units) for index in operands]
                totals = casts[term] = self._running_sums(term.signal, casters, addends)
                value = totals[:, -1:] if units else self._as_numbers(totals[-1])
            else:
                exact = _as_rows(values[operands[0]], units) if units else values[operands[0]]
                value = casts[term] = self._cast(term.signal, casters[0], exact)
            values.append(value)
        self.calls.append(Call(casts, owner, units, self.layer))
        if target is None:
            return values[prepared.result]
        target[:] = values[prepared.result]
        return None

    def _cast(
        self, signal: str, caster: Caster | None, exact: Numbers, draws: Integers | None = None
    ) -> Numbers:
        """Cast values to a signal. Any random numbers are drawn here, unless they are given."""
        if caster is None:
            return self.load(signal, exact)[()]
        if draws is None:
            draws = self.datapath.next_draws(signal, np.shape(exact)) if caster.needs_draws else 0
        if isinstance(exact, np.generic):
            exact = int(exact)
        result = caster(exact, draws)
        if caster.dropped_bits or caster.added_bits or result is not exact:
            self.roundings.append((signal, exact, caster.given_frac, result))
        return result

    def _running_sums(
        self, signal: str, casters: Sequence[Caster | None], addends: list[np.ndarray]
    ) -> np.ndarray:
        """Return each unit's sum after every addition.

        NumPy's ``cumsum`` gives them all at once. A unit's sum is then done again, one addition
        at a time, if any of its casts would round or overflow.
        """
        totals = (np.concatenate(addends, -1) if len(addends) > 1 else addends[0]).cumsum(-1)
        sum_format = self.datapath.formats[signal]
        is_native = isinstance(sum_format, Float) and sum_format.is_native
        if is_native and sum_format.bits == 8 * totals.itemsize:
            return totals + 0  # A sum starts from zero, so it is never minus zero.
        rounds = any(caster is None or caster.dropped_bits for caster in casters)
        exact_caster = None if rounds else casters[0]
        if exact_caster and exact_caster.holds(totals):
            return totals
        for unit in np.ndindex(totals.shape[:-1]):
            if not (exact_caster and exact_caster.holds(totals[unit])):
                totals[unit] = self._add_in_turn(signal, casters, [rows[unit] for rows in addends])
        return totals

    def _add_in_turn(
        self, signal: str, casters: Sequence[Caster | None], addends: list[np.ndarray]
    ) -> list[Numbers]:
        """Add up one unit's rows with a cast after every addition, and return every total."""
        total, totals = 0, []
        for caster, row in zip(casters, addends, strict=True):
            to_addends_point = 2**caster.dropped_bits if caster else 1
            draws: Numbers = [0] * len(row)
            if caster and caster.needs_draws:
                draws = self.datapath.next_draws(signal, row.shape)
            for value, draw in zip(row.tolist(), draws, strict=True):
                total = self._cast(signal, caster, total * to_addends_point + value, draw)
                totals.append(total)
        return totals


class LayerProbe(NamedTuple):
    """The `path` of one layer in a visible step: a probe, and the layer's names for the signals."""

    probe: Probe
    scope: Scope

    def call(
        self, equation: Equation, arguments: Sequence[Numbers], out: np.ndarray | None
    ) -> Numbers:
        """Evaluate an equation on this layer's signals."""
        return self.probe.call(equation.within(self.scope), arguments, out)


def each_cast(calls: Iterable[Call], dtype: type[np.number]) -> list[Cast]:
    """Return the casts of some calls in order, as if each layer had been taken unit by unit."""
    found = []
    for call in calls:
        arrays = _cast_arrays(call, dtype)
        if not call.entries:
            found += [Cast(term, codes, tuple(call.owner.units)) for term, codes in arrays]
        for entry in range(call.entries):
            units = tuple(call.owner.of_entry(entry).units)
            found += [Cast(term, codes[entry, ...], units) for term, codes in arrays]
    return found


def casts_for(
    unit: int, calls: Iterable[Call], dtype: type[np.number], layer: str = ""
) -> list[Cast]:
    """Return the casts that concern one unit of a layer: its own, and those of no single unit."""
    found = []
    for call in calls:
        if call.layer == layer:
            found += _own_casts(unit, call, dtype)
        elif layer:
            # The next layer sends back rows of errors, with an entry for each unit of this layer.
            # Those casts keep the number of the unit that sent them.
            found += [
                Cast(term, np.array(codes, dtype)[..., unit], tuple(call.owner.units))
                for term, codes in call.casts.items()
                if layer_of(term.signal) == layer
            ]
    return found


def _own_casts(unit: int, call: Call, dtype: type[np.number]) -> list[Cast]:
    """Return a unit's share of a call that its own layer made."""
    units, division = call.owner.units, call.owner.division
    if units and unit not in units:
        return []
    found = []
    for term, codes in _cast_arrays(call, dtype):
        if layer_of(term.signal) not in (call.layer, ""):  # It is sent back to an earlier layer.
            continue
        if division is Division.LAYER:
            found.append(Cast(term, codes[units.index(unit), ...], (unit,)))
        elif division is Division.ROW and term.row:
            found.append(Cast(term, codes[..., units.index(unit)], (unit,)))
        else:
            found.append(Cast(term, codes, tuple(units)))
    return found


def _cast_arrays(call: Call, dtype: type[np.number]) -> list[tuple[Term, np.ndarray]]:
    """Return a call's casts as arrays. A column with one value for each unit becomes a row."""
    arrays = []
    for term, codes in call.casts.items():
        is_column = call.entries and not term.row and term.operation != Operation.SUM
        array = np.array(codes, dtype)
        arrays.append((term, array[:, 0] if is_column else array))
    return arrays


def _as_floats(dtype: type[np.number]) -> operations.Function:
    """Return the function that copies a number or an array into a type of float."""
    return lambda numbers: np.array(numbers, dtype)[()]


def _as_reals(given: Numbers, target: np.ndarray | None) -> Numbers:
    """Copy a real argument. As in a kernel, a row is cut to the length of the row it fills."""
    if not getattr(given, "ndim", 0):
        return float(given)
    if target is not None:
        given = given[..., : target.shape[-1]]
    return given.astype(np.float64)


def _as_rows(value: Numbers, units: int) -> np.ndarray:
    """Return a value as a row, or in a call for a layer as a table with a row for each unit."""
    rows = value if getattr(value, "ndim", 0) else np.array([value])
    return np.tile(rows, (units, 1)) if units and rows.ndim < 2 else rows
