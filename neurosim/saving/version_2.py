"""Converting a file of format version 2, which lacked some parameters, and regressors."""

from neurosim.saving.archive import Arrays, Document

_SCHEDULE = {"schedule": "constant", "decay": 0.9, "min_learning_rate": 0.0}
_NEW_PARAMETERS: dict[str, Document] = {
    "Perceptron": _SCHEDULE | {"average": False},
    "SingleLayerNet": _SCHEDULE,
    "LVQ": {"reserve": None},
    "FuzzyARTMAP": {"reserve": None},
}


def to_version_3(document: Document, arrays: Arrays) -> tuple[Document, Arrays]:
    """Return the document and the arrays of version 3, for those of version 2."""
    new = _NEW_PARAMETERS.get(document["learner"], {})
    converted = {name: document[name] | new for name in ("parameters", "training_parameters")}
    kept = {name: value for name, value in document["attributes"].items() if name != "awaited_"}
    return document | converted | {"attributes": kept, "target_range": None}, arrays
