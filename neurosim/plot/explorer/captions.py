"""The caption of each moment: who won, whether that was right, and what changed or was lost."""

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector, is_regressor

from neurosim.formats.names import LAST, layer_of, role_of
from neurosim.network.network import Network
from neurosim.plot.explorer.drawings import deltas_of
from neurosim.plot.explorer.moments import ModelSnapshot, with_network
from neurosim.plot.explorer.vocabulary import (
    ART_LEARNERS,
    built_in_name,
    vocabulary_of,
)
from neurosim.plot.folding import has_lone_unit, layer_weights
from neurosim.sentences import counted, listing

MOST_NAMED_UNITS = 4
MOST_NAMED_SIGNALS = 3


def of_step(snapshot: ModelSnapshot, x: np.ndarray, label: object) -> str:
    """Tell what one model did in a training step, with the raw sample `x` and its `label`."""
    if snapshot.has_ended:
        return f"This run has already ended, and only answers. {_answer(snapshot, label)}"
    if built_in_name(snapshot.model) in ART_LEARNERS:
        sentences = [_answer_before_learning(snapshot, x, label), _resonance(snapshot)]
    else:
        sentences = [_answer(snapshot, label), _rule(snapshot)]
    sentences += [_changes(snapshot), _overflows(snapshot)]
    return " ".join(filter(None, sentences))


def of_iteration(snapshot: ModelSnapshot) -> str:
    """Tell how far the latest iteration of c-means moved the centres."""
    model = snapshot.model
    if snapshot.has_ended:
        return f"This run has ended after {counted(model.n_iter_, 'iteration')}."
    path = center_path(snapshot)
    sentences = ["The centres start at the means of a random partition of the rows."]
    if len(path) > 1:
        moves, from_start = (np.linalg.norm(path[-1] - path[at], axis=1) for at in (-2, 0))
        sentences = ["No centre moves."]
        if moves.any():
            sentences = [f"Centre {moves.argmax()} moves furthest, by {moves.max():.3g}."]
        if from_start.any():
            sentences.append(f"The centres are up to {from_start.max():.3g} from their start.")
    sentences.append(
        f"The objective, a weighted sum of the rows' squared distances, is {model.objective_:.5g}."
    )
    return " ".join(filter(None, [*sentences, _overflows(snapshot)]))


def center_path(snapshot: ModelSnapshot) -> np.ndarray:
    """Return the centres of c-means at their start, if they had one, and after each iteration."""
    model = snapshot.model
    if isinstance(model.init, str) and model.init == "random":
        return model.center_history_
    start = snapshot.start.values("units", "weights")
    return np.concatenate([[start], model.center_history_])


def of_chunk(snapshot: ModelSnapshot) -> str:
    """Tell what a model has learned since the chunk shown before."""
    words, network, sentences = vocabulary_of(snapshot.model), snapshot.network, []
    if snapshot.events:
        created, updated, merged = snapshot.events
        sentences.append(f"Neurons: {created:,} created, {updated:,} updated, {merged:,} merged.")
    if network.parts.grows:
        count = len(network.parts.units.weights)
        sentences.append(f"The model has {counted(count, words.unit, words.units)}.")
    else:
        earlier = snapshot.earlier or snapshot.start
        changed = _changed_weights(earlier, network)
        sentences.append(f"Learning has changed {changed:,} of {_weight_count(network)}.")
    if lost := weight_total(network, snapshot.counts["lost_updates"]):
        sentences.append(f"Rounding has lost {counted(lost, 'update')}.")
    return " ".join(filter(None, [*sentences, _overflows(snapshot)]))


def of_next_chunk(truth: np.ndarray, answers: np.ndarray, without_trend: np.ndarray | None) -> str:
    """Tell how a classifier answers the next chunk, and what TRACED's trend rule adds to that."""
    is_right = answers == truth
    text = f"It gets {is_right.sum():,} of {counted(len(truth), 'row')} of the next chunk right."
    if without_trend is None:
        return text
    was_right = without_trend == truth
    mended, broken = (is_right & ~was_right).sum(), (was_right & ~is_right).sum()
    if not (mended or broken):
        return f"{text} The trend rule mends no answer and spoils none."
    return f"{text} The trend rule mends {counted(mended, 'answer')} and spoils {broken}."


def weight_signals(network: Network) -> list[str]:
    """Return the signal that holds the weights of each layer."""
    return [network.parts.field(layer, "weights").signal for layer in network.parts.layer_names]


def weight_total(network: Network, counts: dict[str, int]) -> int:
    """Add up one counter over the weights of all layers."""
    return sum(counts.get(signal, 0) for signal in weight_signals(network))


def overflow_list(counts: dict[str, int]) -> str:
    """List the signals with the most overflows, as in "3 in product and 1 in input"."""
    signals = sorted(filter(counts.get, counts), key=lambda signal: -counts[signal])
    items = [f"{counts[signal]:,} in {signal}" for signal in signals[:MOST_NAMED_SIGNALS]]
    if others := signals[MOST_NAMED_SIGNALS:]:
        items.append(f"{sum(counts[signal] for signal in others):,} in other signals")
    return listing(items) if items else ""


def _answer(snapshot: ModelSnapshot, label: object) -> str:
    """Tell which unit won the step, and whether its answer was right."""
    model, step, network = snapshot.model, snapshot.step, snapshot.before
    unit = vocabulary_of(model).unit
    if is_regressor(model):
        output = snapshot.output_of(0) or 0.0
        miss = abs(output - float(np.asarray(label)))
        return f"The output is {output:.4g}, which misses the target by {miss:.3g}."
    if built_in_name(model) == "Novelty":
        return _alarm(snapshot)
    if has_lone_unit(network):
        winning = f"The {unit} fires" if step.winner else f"The {unit} stays silent"
    elif snapshot.winner is None or snapshot.winner >= len(network.parts.units.weights):
        return f"No {unit} wins."
    elif unit == "prototype":
        winning = f"Prototype {step.winner} is nearest and wins"
    else:
        winning = f"{unit.capitalize()} {step.winner} wins"
    if not is_classifier(model):
        return "" if is_outlier_detector(model) else f"{winning}."
    answer = model.classes_[network.answers(step.winner)]
    return f"{winning}. {_judged('The answer is', answer, label)}"


def _judged(opening: str, answer: object, label: object) -> str:
    return f"{opening} “{answer}”, which is {'right' if answer == label else 'wrong'}."


def _alarm(snapshot: ModelSnapshot) -> str:
    """Tell whether a novelty detector raised its alarm, and why."""
    nearest = snapshot.winner or 0
    distance = snapshot.output_of(nearest) or 0.0
    threshold = snapshot.before.values("units", "threshold")[0]
    text = (
        f"Prototype {nearest} is nearest, at a squared distance of {distance:.3g}. "
        f"The threshold is {threshold:.3g}"
    )
    if not snapshot.step.winner:
        return f"{text}, so the sample passes as normal."
    if distance > threshold:
        return f"{text}, so this normal sample raises a false alarm."
    return f"{text}, but a reading is far outside its usual range and raises a false alarm."


def _answer_before_learning(snapshot: ModelSnapshot, x: np.ndarray, label: object) -> str:
    """Tell what ARTMAP would have predicted. Its training step is told the class in advance."""
    if not (is_classifier(snapshot.model) and len(snapshot.before.parts.units.weights)):
        return ""
    [answer] = with_network(snapshot.model, snapshot.before).predict(x[None])
    return _judged("Without the label, the answer would be", answer, label)


def _resonance(snapshot: ModelSnapshot) -> str:
    """Tell whether a category of ART took the sample, or a new category was created."""
    winner, count = snapshot.step.winner, len(snapshot.network.parts.units.weights)
    of_class = " of the sample's class" if is_classifier(snapshot.model) else ""
    categories = f"The model has {counted(count, 'category', 'categories')}."
    if count > len(snapshot.before.parts.units.weights):
        return f"No category{of_class} matches, so category {winner} is created. {categories}"
    if not snapshot.step.updated:
        return f"No category{of_class} matches, and the memory is full. {categories}"
    return f"Category {winner} matches and wins. {categories}"


def _rule(snapshot: ModelSnapshot) -> str:
    """Tell what the learning rule asked for."""
    model, step, network = snapshot.model, snapshot.step, snapshot.before
    words, name = vocabulary_of(model), built_in_name(model)
    if network.parts.hidden and (flow := _errors_flowing_back(snapshot)):
        return flow
    units = [unit for unit in dict.fromkeys(step.updated) if _was_asked_to_move(snapshot, unit)]
    if not units:
        is_batched = name == "SingleLayerNet" and "batch" in network.formats
        return (
            "The updates are held until the batch ends."
            if is_batched
            else "The rule asks for no update."
        )
    if name in ("LVQ", "Novelty"):
        moves = [
            f"pulls prototype {unit} towards the sample"
            if name == "Novelty" or network.answers(unit) == step.target
            else f"pushes prototype {unit} away from the sample"
            for unit in units
        ]
        return f"The rule {listing(moves)}."
    if len(network.parts.units.weights) == 1:
        return "The rule asks for an update."
    if len(units) > MOST_NAMED_UNITS:
        return f"The rule asks to update {len(units):,} {words.units}."
    noun = words.unit if len(units) == 1 else words.units
    return f"The rule asks to update {noun} {listing([str(unit) for unit in sorted(units)])}."


def _was_asked_to_move(snapshot: ModelSnapshot, unit: int) -> bool:
    """Tell whether the rule wrote a unit's weights. A device may write them too, as they decay."""
    signal = weight_signals(snapshot.before)[-1]
    return any(
        cast.term.signal == signal and cast.term.operands[0].operation != "real"
        for cast in snapshot.casts.of_unit("units", unit, learning=True)
    )


def _errors_flowing_back(snapshot: ModelSnapshot) -> str:
    """Tell how large the deltas are in each layer, from the last layer to the first."""
    sizes = []
    for signal, deltas in reversed(deltas_of(snapshot).items()):
        layer = layer_of(signal) or f"the {LAST} layer"
        if any(deltas.values()):
            sizes.append(f"{max(map(abs, deltas.values())):.3g} in {layer}")
    if len(sizes) > 1:
        return f"The error flows back: the largest delta is {listing(sizes)}."
    return f"The largest delta is {sizes[0]}." if sizes else ""


def _changes(snapshot: ModelSnapshot) -> str:
    """Tell how many weights a step changed, and how many updates it lost."""
    before, after = snapshot.before, snapshot.network
    if len(after.parts.units.weights) != len(before.parts.units.weights):
        return "" if built_in_name(snapshot.model) else "The number of units changes."
    changed = _changed_weights(before, after)
    lost = weight_total(after, snapshot.counts["lost_updates"])
    near_misses = weight_total(after, snapshot.counts["near_misses"])
    clipped = weight_total(after, snapshot.counts["overflows"]) + near_misses
    vanished = vanishing_signals(after, snapshot.counts["underflows"])
    if changed:
        text = f"The step changes {counted(changed, 'weight')}"
        text += f", but rounding loses {counted(lost, 'update')}." if lost else "."
    elif lost:
        text = f"No weight changes: rounding loses {counted(lost, 'update')}."
    elif vanished:
        text = f"No weight changes: values are rounded to zero in {listing(vanished)}."
    else:
        text = "No weight changes."
    if clipped:
        text += f" The range of the format is too small for {counted(clipped, 'new weight')}"
        if near_misses:
            text += f" ({near_misses:,} by only one step, which does not count as an overflow)"
        text += "."
    if not changed and biases_differ(before, after):
        text += " Only biases change."
    return text


def biases_differ(before: Network, after: Network) -> bool:
    """Tell whether any bias differs between two networks of the same shape."""
    parts = after.parts
    layers = [layer for layer in parts.layer_names if hasattr(parts.part(layer), "biases")]
    return any(np.any(before.values(n, "biases") != after.values(n, "biases")) for n in layers)


def vanishing_signals(network: Network, underflows: dict[str, int]) -> list[str]:
    """Return the signals on the way to an update in which values were rounded to zero."""
    roles = "rate", "error", "slope", "delta", "gain", "update", "batch"
    return [name for name in network.formats if role_of(name) in roles and underflows[name]]


def _overflows(snapshot: ModelSnapshot) -> str:
    overflows = overflow_list(snapshot.counts["overflows"])
    return f"Overflows: {overflows}." if overflows else ""


def _changed_weights(before: Network, after: Network) -> int:
    """Count the weights that differ between two networks of the same shape."""
    pairs = zip(layer_weights(before), layer_weights(after), strict=True)
    return sum(int(np.count_nonzero(old != new)) for old, new in pairs)


def _weight_count(network: Network) -> str:
    return counted(sum(weights.size for weights in layer_weights(network)), "weight")
