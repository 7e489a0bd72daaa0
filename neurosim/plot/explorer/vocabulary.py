"""The words in which the page speaks of each learner and of its signals."""

from typing import NamedTuple

from neurosim.formats.names import role_of
from neurosim.learners.base import Learner


class Vocabulary(NamedTuple):
    """How the page speaks of one learner.

    Attributes
    ----------
    about : str
        A few sentences on what the learner does.
    unit, units : str
        What one of its units is called, and several.
    output : str
        What a unit's output is called.
    contest : str
        A sentence on how the outputs decide the answer.
    """

    about: str
    unit: str = "unit"
    units: str = "units"
    output: str = "output"
    contest: str = "The unit with the highest output wins."


ART_LEARNERS = "FuzzyART", "FuzzyARTMAP"

_BY_OWN_LOGIC = "The learner's decision logic picks the winner from the outputs."
_NO_CONTEST = "The output is the answer."
_ART_CONTEST = (
    "A category's overlap with the sample is the sum of min(input, weight), and its choice is that "
    "overlap divided by the sum of its weights. The category with the highest choice wins. In "
    "training, the winner must also reach the least overlap, which the vigilance sets{}. If no "
    "category does, a new one is created while there is room."
)
_BACK_PROPAGATION = (
    "The error at the output then flows back through the hidden layers, which is called "
    "back-propagation. It gives each unit a delta, its share of the error, by which the unit "
    "changes its weights."
)

_BUILT_IN = {
    "Perceptron": Vocabulary(
        "A perceptron has a unit for each class, or a single unit for two classes. A unit "
        "multiplies the inputs by its weights and adds them up, and it fires if the sum is above "
        "a threshold. Among several units, the highest sum gives the answer. A unit that should "
        "have fired gets a share of the sample added to its weights, and a unit that should have "
        "stayed silent gets a share subtracted.",
        contest="The unit with the highest sum wins.",
        output="sum",
    ),
    "SingleLayerNet": Vocabulary(
        "A single-layer net has a unit for each class, or a single unit for two classes. A unit "
        "makes its output from a weighted sum of the inputs. The delta rule moves the weights of "
        "every unit so that its output comes nearer to its target, even if the answer was right."
    ),
    "MLP": Vocabulary(
        "A multi-layer perceptron (MLP) passes a sample forward through its layers of units, and "
        "the last layer picks the class. Even a right answer has an error, unless it wins by a "
        f"clear margin. {_BACK_PROPAGATION}"
    ),
    "MLPRegressor": Vocabulary(
        "This multi-layer perceptron (MLP) passes a sample forward through its layers of units, "
        f"and the last unit outputs a number that should match the target. {_BACK_PROPAGATION}",
        contest=_NO_CONTEST,
    ),
    "LMS": Vocabulary(
        "A least-mean-squares (LMS) filter is a single unit. Its output is a weighted sum of the "
        "inputs, and should match a target. After each sample, the weights move a little in the "
        "direction that makes the error smaller.",
        contest=_NO_CONTEST,
    ),
    "LVQ": Vocabulary(
        "Learning vector quantization (LVQ) keeps a few prototypes, which are typical samples of "
        "each class. A prototype's coordinates are its weights. The prototype nearest to a sample "
        "wins, and its class is the answer. Learning pulls a nearby prototype towards the sample "
        "if the two have the same class, and pushes it away if they do not.",
        "prototype",
        "prototypes",
        "distance",
        "The prototype with the least distance wins.",
    ),
    "FuzzyART": Vocabulary(
        "Fuzzy ART sorts samples into categories, without labels. Each category is a box, and its "
        "weights are the corners. A sample joins a category that matches it well enough, and the "
        "box grows towards the sample. If no category matches, the sample starts a new one. The "
        "vigilance sets how good a match must be. Each feature x enters twice, as x and as 1 - x.",
        "category",
        "categories",
        "overlap",
        _ART_CONTEST.format(""),
    ),
    "FuzzyARTMAP": Vocabulary(
        "Fuzzy ARTMAP covers each class with categories. Each category is a box, and its weights "
        "are the corners. A training sample joins a category of its own class that matches it "
        "well enough, and the box grows towards the sample. If there is no such category, the "
        "sample starts a new one. Each feature x enters twice, as x and as 1 - x.",
        "category",
        "categories",
        "overlap",
        _ART_CONTEST.format(", and have the sample's class"),
    ),
    "FuzzyCMeans": Vocabulary(
        "Fuzzy c-means finds the centres of clusters, without labels. A centre's coordinates are "
        "its weights. Every row belongs partly to every centre, and most to the nearest. Each "
        "iteration moves each centre to the mean of all rows, weighted by these memberships.",
        "centre",
        "centres",
        "squared distance",
        "The centre with the least distance wins.",
    ),
    "TRACED": Vocabulary(
        "TRACED covers each class with neurons in the shape of ellipsoids, and learns a whole "
        "chunk of rows at a time. Rows update a nearby neuron of their class or create a new one, "
        "and neurons of one class merge when they touch. A sample gets the class of the neuron "
        "with the lowest score, which is below zero inside the ellipsoid.",
        "neuron",
        "neurons",
        "score",
        "The mature neuron with the lowest score wins, unless the two best neurons differ in class "
        "and one of TRACED's rules scores them again.",
    ),
    "MarkI": Vocabulary(
        "The Mark I perceptron feeds the features to association units, which are wired at random "
        "and never learn. They are the inputs that this page draws. Each response unit adds up "
        "the weights of the association units that are active. Learning rewards the right "
        "response unit by raising those weights, and may punish a wrong one by lowering them.",
        "response unit",
        "response units",
        "sum",
        "The response unit with the highest sum wins.",
    ),
    "Novelty": Vocabulary(
        "A novelty detector learns from normal rows alone. It keeps a few prototypes, which are "
        "typical normal samples, and raises an alarm if the nearest one is further away than a "
        "threshold. Learning pulls the nearest prototype towards each sample, and sets the "
        "threshold from the distances seen so far, so early alarms are to be expected. (After "
        "the last step of a fit, the threshold is set once more, which this page does not show.)",
        "prototype",
        "prototypes",
        "squared distance",
        "A sample is novel if its distance to the nearest prototype is above the threshold, or if "
        "a reading is far outside its usual range.",
    ),
}

TREND_RULE = (
    "The trend rule is for classes that drift. Each neuron remembers how it has been moving and "
    "growing. If a sample is outside the two best neurons, and they differ in class, both are "
    "moved and grown one step further along their trends, and scored again."
)

_COMMON_SIGNALS = {
    "input": "the sample, after any scaling",
    "output": "the unit's result",
    "rate": "the learning rate for this step",
    "target": "the right answer",
    "weight": "the new weights",
    "bias": "the constant that the unit adds to its sum",
}
_BUILT_IN_SIGNALS = _COMMON_SIGNALS | {
    "forward_weight": "the weights, as the multipliers see them",
    "difference": "the gap between input and weight",
    "product": "the terms of the unit's sum",
    "accumulator": "the sum, after its last term",
    "activation": "the sum, after the activation function",
    "error": "how far the unit is from what it should give",
    "slope": "how steep the activation function is here",
    "delta": "the error that this unit learns from",
    "gain": "the factor that turns inputs into updates",
    "update": "the change that the rule asks for",
    "batch": "the updates of this batch so far",
    "norm": "the sum of the category's weights, plus a small constant",
    "closeness": "how near this centre is, compared with the nearest",
    "membership": "how much the row belongs to this centre",
    "pull": "the row's weight in the centre's mean",
    "moment": "the sum of pull times input, over the rows so far",
    "mass": "the sum of the pulls so far",
    "reciprocal": "one over the total",
    "exponential": "the class's term of the softmax",
    "offset": "the sample less the neuron's centre",
    "projection": "the offset along an axis of the ellipsoid",
    "along": "the sum behind one projection",
    "extent": "the ellipsoid's width on an axis",
    "ratio_sum": "the sum of the ratios, squared by default",
    "stretch": "how many times further out the sample is than the boundary",
    "offset_sum": "the sum of the offsets, squared by default",
    "length": "the sample's distance from the centre",
    "total": "the sum over all units",
    "ratio": "the projection, divided by the width on that axis",
    "score": "at most zero if the sample is inside the ellipsoid",
}


def built_in_name(model: Learner) -> str:
    """Return the name of a built-in learner's class, or an empty name for a user's own class."""
    kind = type(model)
    return kind.__name__ if kind.__module__.startswith("neurosim.") else ""


def vocabulary_of(model: Learner) -> Vocabulary:
    """Return the words for a fitted model. A user's own learner gets general ones."""
    words = _BUILT_IN.get(built_in_name(model))
    if words is None:
        about = (
            f"{type(model).__name__} is a network of units. Each unit compares a sample with its "
            "weights to give an output, the outputs decide the answer, and a learning rule then "
            "updates the weights."
        )
        if getattr(model.network_.parts.decision, "least_wins", False):
            return Vocabulary(about, contest="A lower output is a better match.")
        return Vocabulary(about, contest=_BY_OWN_LOGIC)
    if getattr(model, "average", False):
        averaging = "After training, this perceptron answers with the mean of its past weights."
        return words._replace(about=f"{words.about} {averaging}")
    if words.output == "distance" and model.metric == "euclidean":
        return words._replace(output="squared distance")
    return words


def meaning_of(signal: str, model: Learner) -> str:
    """Return a few words on what a signal holds, or none if that is not known."""
    if signal == "input" and built_in_name(model) == "MarkI":
        return "1 for each association unit that is active"
    if signal == "total" and built_in_name(model) == "Perceptron":
        return "the sum of the past weights"
    if signal == "product" and vocabulary_of(model).output == "squared distance":
        return "the difference, squared"
    if signal == "rate" and getattr(model, "schedule", "constant") != "constant":
        return "the learning rate, which falls as training goes on"
    if role_of(signal) == "share":
        is_hidden = signal != "share"
        return "the error sent back by the unit shown of the next layer" if is_hidden else ""
    if role_of(signal) == "error" and signal != "error":
        return "the sum of the shares from all units of the next layer"
    meanings = _BUILT_IN_SIGNALS if built_in_name(model) else _COMMON_SIGNALS
    return meanings.get(role_of(signal), "")
