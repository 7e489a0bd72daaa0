"""Where the model and its float64 twin first disagree, and the outputs that show why."""

from dataclasses import replace

import numpy as np
from sklearn.base import is_classifier, is_regressor

from neurosim.plot.explorer.moments import ModelSnapshot, recall_step
from neurosim.plot.explorer.vocabulary import ART_LEARNERS, built_in_name, vocabulary_of
from neurosim.plot.folding import has_lone_unit, layer_weights

TIES_GO_TO_THE_FIRST = "LVQ", "Perceptron", "SingleLayerNet", "MLP", "MarkI", "FuzzyCMeans"


def answering(snapshot: ModelSnapshot, x: np.ndarray) -> ModelSnapshot:
    """Return a snapshot with another step, in which its model only answers the raw sample `x`."""
    return replace(snapshot, step=recall_step(snapshot.network, x), before=snapshot.network)


def describe(snapshots: list[ModelSnapshot]) -> dict[str, object]:
    """Return a table of both winners' outputs in both runs, and the sentences that explain it."""
    model = snapshots[0].model
    words = vocabulary_of(model)
    units = sorted({each.winner for each in snapshots if each.winner is not None})
    rows = [
        {"name": f"{words.unit} {unit}", "cells": [_cell(each, unit) for each in snapshots]}
        for unit in units
    ]
    if built_in_name(model) == "Novelty":
        rows.append({"name": "threshold", "cells": [_threshold_cell(each) for each in snapshots]})
    if built_in_name(model) in ART_LEARNERS and snapshots[0].step.target is not None:
        rows.append({"name": "least overlap", "cells": [_level_cell(each) for each in snapshots]})
    sentences = [words.contest, _tie(snapshots[0], units), _differences(*snapshots)]
    if has_lone_unit(model.network_):
        sentences[0] = f"The {words.unit} fires if its {words.output} is above its threshold."
    if model.network_.parts.grows:
        sentences.append(f"Each run numbers its own {words.units}.")
    return {"measure": words.output, "rows": rows, "why": " ".join(filter(None, sentences))}


def _cell(snapshot: ModelSnapshot, unit: int) -> dict[str, object]:
    """Return a unit's output in one run, with a note on its class and on whether it won."""
    network, model = snapshot.before, snapshot.model
    wins = unit == snapshot.winner and not is_regressor(model)
    output = snapshot.output_of(unit) if unit < len(network.parts.units.weights) else None
    if output is None:
        return {"value": "none", "note": "created for this sample" if wins else "", "wins": wins}
    notes = []
    if has_lone_unit(network):
        notes.append("fires" if wins else "stays silent")
    elif wins:
        notes.append("nearest" if built_in_name(model) == "Novelty" else "wins")
    if is_classifier(model) and not has_lone_unit(network):
        notes.append(f"class “{model.classes_[network.answers(unit)]}”")
    if built_in_name(model) in ART_LEARNERS:
        norms = snapshot.casts.answer_values(unit, "norm")  # Only a candidate gets a norm.
        notes.append(f"choice {output / norms[0]:.6g}" if any(norms) else "overlap too small")
    if built_in_name(model) == "TRACED":
        _, *later_scores = snapshot.casts.answer_values(unit, "score")
        notes += [f"scored again as {score:.6g}" for score in later_scores]
    return {"value": f"{output:.6g}", "note": ", ".join(notes), "wins": wins}


def _threshold_cell(snapshot: ModelSnapshot) -> dict[str, object]:
    """Return a novelty detector's threshold, with a note on its verdict."""
    threshold = snapshot.before.values("units", "threshold")[0]
    verdict = "no alarm"
    if snapshot.step.winner:
        distance = snapshot.output_of(snapshot.winner or 0) or 0.0
        verdict = "alarm" if distance > threshold else "alarm, for a far reading"
    return {"value": f"{threshold:.6g}", "note": verdict, "wins": False}


def _level_cell(snapshot: ModelSnapshot) -> dict[str, object]:
    """Return the overlap that ART's vigilance demands of a category."""
    level = snapshot.before.values("decision", "level")
    return {"value": f"{level:.6g}", "note": "set by the vigilance", "wins": False}


def _tie(snapshot: ModelSnapshot, units: list[int]) -> str:
    """Say so if the narrow formats give both winners the same output."""
    if built_in_name(snapshot.model) not in TIES_GO_TO_THE_FIRST or len(units) < 2:
        return ""
    first, second = map(snapshot.output_of, units)
    if first != second:
        return ""
    return "With the chosen formats the two are tied, and a tie goes to the lower number."


def _differences(own: ModelSnapshot, twin: ModelSnapshot) -> str:
    """Tell how far apart the two runs' inputs and weights are, as those make the outputs."""
    inputs = [each.before.formats["input"].decode(each.step.sample) for each in (own, twin)]
    text = f"Here the two runs' inputs {_gap(inputs[:1], inputs[1:])}"
    if own.before.parts.grows:  # Units of the same number may have nothing in common.
        return f"{text}."
    return (
        f"{text}, and their weights {_gap(layer_weights(own.before), layer_weights(twin.before))}."
    )


def _gap(own: list[np.ndarray], twin: list[np.ndarray]) -> str:
    largest = max(np.abs(a - b).max() for a, b in zip(own, twin, strict=True))
    return f"differ by up to {largest:.3g}" if largest else "are equal"
