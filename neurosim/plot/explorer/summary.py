"""The sentences that open the page: the learner, its formats, and what happened in this run."""

import numpy as np

from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.learners.base import Learner
from neurosim.network.network import Network
from neurosim.parts.layers import IdealWeights
from neurosim.plot.explorer import captions
from neurosim.plot.explorer.moments import STEP, History
from neurosim.plot.explorer.vocabulary import TREND_RULE, vocabulary_of
from neurosim.plot.folding import layer_weights
from neurosim.reports.format_tables import explain
from neurosim.sentences import counted, listing

ADVICE = "Try more bits, stochastic rounding or a higher learning rate."


def about_learner(model: Learner) -> str:
    """Tell what a learner does."""
    about = vocabulary_of(model).about
    return f"{about} {TREND_RULE}" if has_trend_rule(model) else about


def has_trend_rule(model: Learner) -> bool:
    """Tell whether a model is a TRACED that uses its rule for samples outside all neurons."""
    return hasattr(model, "neurons_") and "outside" in model.method


def about_formats(history: History) -> str:
    """Tell which runs the page shows, and explain the format of the weights."""
    network = history.trained[0].network_
    if len(history.trained) == 1:
        return (
            "The model is trained in float64, which is ordinary 64-bit floating point. Give it a "
            "precision, such as 8 bits, to see a narrow format beside float64."
        )
    signal = captions.weight_signals(network)[-1]
    weights = "The weights of the last layer" if network.parts.hidden else "The weights"
    return (
        "The model is trained twice, from the same start and on the same samples: once in the "
        "formats that you chose, and once in float64, which is ordinary 64-bit floating point. "
        f"{weights} are stored in {network.formats[signal]}, so even their starting values are "
        f"rounded and clipped to fit. {explain(network.formats[signal])}"
    )


def about_selection(history: History) -> str:
    """Tell that the page leaves out some of the run, or nothing if it shows all of it."""
    shown, total = sum(moment.time > 0 for moment in history.moments), history.moments[-1].time
    if shown >= total:
        return ""
    return f"This page shows {shown:,} of the {counted(total, history.period)}, and skips the rest."


def has_never_moved(history: History) -> bool:
    """Tell whether the counters show that no weight of the model changed in the whole run."""
    network = history.trained[0].network_
    if network.parts.grows or not network.datapath.is_counted:
        return False
    if captions.weight_total(network, network.datapath.counts("changes")):
        return False
    start = layer_weights(history.moments[0].snapshots[0].start)
    seen = [network, *(moment.snapshots[0].network for moment in history.moments)]
    return all(all(map(np.array_equal, start, layer_weights(each))) for each in seen)


def about_stall(history: History) -> str:
    """Tell why no weight ever moved, for a run in which none did."""
    network = history.trained[0].network_
    lost = captions.weight_total(network, network.datapath.counts("lost_updates"))
    vanished = captions.vanishing_signals(network, network.datapath.counts("underflows"))
    sentences = []
    if lost:
        sentences.append(
            f"Rounding lost {counted(lost, 'update')}: each time, the weight plus its update "
            "rounded back to the old weight."
        )
        sentences.append(_largest_update(history))
    if vanished:
        sentences.append(f"Values on the way to an update became zero in {listing(vanished)}.")
    if not sentences:
        sentences.append("In this format, the run never had a new value to store in a weight.")
    elif "rate" in network.formats:
        sentences.append(ADVICE)
    if captions.biases_differ(history.moments[0].snapshots[0].start, network):
        sentences.append("The biases did change.")
    return " ".join(filter(None, sentences))


def _largest_update(history: History) -> str:
    """Compare the largest update of the steps shown with the step of the weights' format."""
    network = history.trained[0].network_
    weight_format = network.formats[captions.weight_signals(network)[-1]]
    if history.period != STEP or network.parts.hidden or not isinstance(weight_format, Fixed):
        return ""
    largest = 0.0
    for moment in history.moments:
        snapshot = moment.snapshots[0]
        for unit in snapshot.step.updated:
            if change := snapshot.casts.change("units", unit):
                largest = max(largest, np.abs(change.update).max())
    step = weight_format.step
    if not (weight_format.rounding.startswith("nearest") and 0 < largest <= step / 2):
        return ""
    return (
        f"Neighbouring values of a weight are {step:g} apart, so an update must reach "
        f"{step / 2:g} to move it. The largest update on this page is {largest:.3g}."
    )


def about_learning(history: History) -> list[str]:
    """Tell how many units the run made, and what it lost to rounding and overflows."""
    model = history.trained[0]
    network, words, sentences = model.network_, vocabulary_of(model), []
    if network.parts.grows:
        own, *twin = (len(each.network_.parts.units.weights) for each in history.trained)
        in_float = f", and float64 with {twin[0]:,}" if twin else ""
        sentences.append(f"The model ends with {counted(own, words.unit, words.units)}{in_float}.")
    if not network.datapath.is_counted:
        return sentences
    if not has_never_moved(history):
        sentences.append(_lost_updates(network))
    overflows = captions.overflow_list(network.datapath.counts("overflows"))
    if overflows:
        sentences.append(f"Values overflowed, as their formats could not hold them: {overflows}.")
    return [sentence for sentence in sentences if sentence]


def _lost_updates(network: Network) -> str:
    """Tell how many updates of the weights were rounded away in the whole run."""
    lost = captions.weight_total(network, network.datapath.counts("lost_updates"))
    if not lost:
        return ""
    text = f"Rounding lost {counted(lost, 'update')} that should have changed a weight"
    # A device's own writes count as changes too.
    if isinstance(network.parts.device, IdealWeights) and not network.parts.grows:
        changes = captions.weight_total(network, network.datapath.counts("changes"))
        text += f", while {changes:,} took effect"
    formats = [network.formats[signal] for signal in captions.weight_signals(network)]
    if all(weight_format.rounding in GENERATORS for weight_format in formats):
        return f"{text}. On average, stochastic rounding makes up for them by enlarging others."
    return f"{text}."
