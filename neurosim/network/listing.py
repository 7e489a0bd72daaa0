"""Which signals a user is shown under each part of a network, and in what order."""

from collections.abc import Iterable, Mapping

from neurosim.equations.equation import Equation, in_use, signals_of
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside, layer_of, role_of
from neurosim.formats.parse import Format
from neurosim.network.blueprint import Blueprint


def idle_signals(formats: Mapping[str, Format]) -> set[str]:
    """Return each ``forward_weight`` that only repeats its weights, as an unnamed one does."""
    copies = (name for name in formats if role_of(name) == "forward_weight")
    return {name for name in copies if _repeats(formats[name], formats.get(beside(name, "weight")))}


def _repeats(copy: Format, weight: Format | None) -> bool:
    if isinstance(copy, Fixed) and isinstance(weight, Fixed):
        is_alike = (copy.bits, copy.point, copy.signed) == (
            weight.bits,
            weight.point,
            weight.signed,
        )
        return is_alike and copy.min_code <= weight.min_code
    if weight is None or isinstance(copy, Fixed):
        return False
    return copy == weight or (copy.is_native and copy.bits >= max(weight.bits, 32))


def signals_by_part(blueprint: Blueprint, shown: Iterable[str]) -> dict[str, list[str]]:
    """Return the parts in the order of a step, each with the signals that it brings in.

    A hidden layer has all that bear its name: first those of the way forward, and then those of
    the way back, each after the signals that it is computed from.
    """
    stages = blueprint.answering, blueprint.learning, blueprint.settling
    hidden, unseen, listed = blueprint.parts.layer_names[:-1], list(shown), {}
    updating = [equation for own in blueprint.learning.values() for equation in in_use(own)]
    for part in dict.fromkeys(name for stage in stages for name in stage):
        first = {"inputs": ["input"], "rule": ["target", "rate"]}.get(part, [])
        first += signals_of(in_use(blueprint.answering.get(part, {})))
        later = signals_of(e for stage in stages[1:] for e in in_use(stage.get(part, {})))
        if part in hidden:
            later = [name for name in unseen if layer_of(name) == part]
        later = [name for name in later if name in unseen and name not in first]
        if hidden:  # The updates come last, also where a delta only goes back to another layer.
            later = _sources_first(sorted(later, key=_is_late), updating)
        names = first + later
        listed[part] = [name for name in dict.fromkeys(names) if name in unseen]
        unseen = [name for name in unseen if name not in names]
    return listed


def _is_late(signal: str) -> tuple[bool, bool]:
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
