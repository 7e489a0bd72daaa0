"""Which signals a printed network lists under each of its parts, and in what order."""

from collections.abc import Iterable, Mapping

from neurosim.equations.equation import Equation, in_use, signals_of
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside, layer_of, role_of
from neurosim.formats.parse import Format
from neurosim.network.blueprint import Blueprint


def idle_signals(formats: Mapping[str, Format]) -> set[str]:
    """Return the signals that are not worth showing: each ``forward_weight`` that casts nothing.

    That signal is a copy of the weights, which only matters if it has a narrower format.
    """
    copies = (name for name in formats if role_of(name) == "forward_weight")
    return {
        name
        for name in copies
        if _changes_nothing(formats[name], formats.get(beside(name, "weight")))
    }


def _changes_nothing(copy: Format, weight: Format | None) -> bool:
    """Tell whether every weight is unchanged by a cast to the format of its `copy`."""
    if isinstance(copy, Fixed) and isinstance(weight, Fixed):
        has_same_bits = copy.bits == weight.bits and copy.signed == weight.signed
        return has_same_bits and copy.point == weight.point and copy.min_code <= weight.min_code
    if weight is None or isinstance(copy, Fixed):
        return False
    return copy == weight or (copy.is_native and copy.bits >= max(weight.bits, 32))


def signals_by_part(blueprint: Blueprint, shown: Iterable[str]) -> dict[str, list[str]]:
    """Return each part's name, in the order of a step, with the signals that it is first to use.

    A hidden layer gets all the signals that bear its name. Those of the way forward come first.
    Those of the way back follow, each after the signals that it is computed from.
    """
    stages = blueprint.answering, blueprint.learning, blueprint.settling
    hidden = blueprint.parts.layer_names[:-1]
    unseen, listed = list(shown), {}
    updating = [equation for own in blueprint.learning.values() for equation in in_use(own)]
    for part in dict.fromkeys(name for stage in stages for name in stage):
        first = {"inputs": ["input"], "rule": ["target", "rate"]}.get(part, [])
        first += signals_of(in_use(blueprint.answering.get(part, {})))
        if part in hidden:
            later = [name for name in unseen if layer_of(name) == part]
        else:
            after_decision = blueprint.learning.get(part, {}) | blueprint.settling.get(part, {})
            later = signals_of(in_use(after_decision))
        later = [name for name in later if name in unseen and name not in first]
        if hidden:  # The updates come last, also where a delta only goes back to another layer.
            later = _sources_first(sorted(later, key=_gains_and_updates_last), updating)
        names = first + later
        listed[part] = [name for name in dict.fromkeys(names) if name in unseen]
        unseen = [name for name in unseen if name not in names]
    return listed


def _gains_and_updates_last(signal: str) -> tuple[bool, bool]:
    """Return a sort key that puts gains after other signals, and updates after gains."""
    return role_of(signal) == "update", role_of(signal) == "gain"


def _sources_first(names: list[str], equations: list[Equation]) -> list[str]:
    """Return some signals in their order, but each after those that it is computed from."""
    casts = [term for equation in equations for term in equation.terms if term.operands]
    waiting, ordered = set(names), []

    def add(name: str) -> None:
        if name not in waiting:
            return
        waiting.remove(name)
        for cast in (term for term in casts if term.signal == name):
            for source in cast.walk():
                add(source.signal)
        ordered.append(name)

    for name in names:
        add(name)
    return ordered
