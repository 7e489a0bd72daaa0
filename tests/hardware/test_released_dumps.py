import json

import pytest
from saved.dumps import FOLDER, MODELS, X
from support import quiet

import neurosim as ns

STATES = json.loads((FOLDER / "states.json").read_text())


@pytest.mark.parametrize("kind", ["dump", "words"])
@pytest.mark.parametrize("name", MODELS)
def test_a_state_from_an_export_of_a_release_is_read(name, kind):
    model, state = ns.load(FOLDER / f"{name}.npz"), STATES[name]
    given = bytes.fromhex(state["dump"]) if kind == "dump" else dict(state["words"])
    learned = ns.with_state(model, given)
    assert learned.network_.parts.units.weights.tolist() == state["weights"]
    assert model.network_.parts.units.weights.tolist() != state["weights"]
    assert ns.state_words(learned, exported=model) == dict(state["words"])
    with quiet():
        assert learned.predict(X).tolist() == state["answers"]
