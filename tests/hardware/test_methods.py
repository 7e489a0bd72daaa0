"""What the exports make of a method that hardware cannot follow."""

from typing import NamedTuple

import numpy as np
import pytest
from exports import SOM
from support import split

import neurosim as ns

X = split("iris")[0]


class Floats(NamedTuple):
    def learn(self, path, units, x, winner, target, r):
        return units.outputs[winner] * 0.5 > 1


class Library(NamedTuple):
    def learn(self, path, units, x, winner, target, r):
        return np.argmax(units.outputs) == winner


class Lists(NamedTuple):
    def learn(self, path, units, x, winner, target, r):
        return winner in [1, 2]


class AllThree(NamedTuple):
    def learn(self, path, units, x, winner, target, r):
        is_far = units.outputs[winner] * 0.5 > 1
        return is_far or np.argmax(units.outputs) == winner or winner in [1, 2]


def with_rule(rule, **parameters):
    class Own(SOM):
        def wire(self, samples, targets, random):
            return super().wire(samples, targets, random)._replace(rule=rule())

    return Own(random_state=0, **parameters).fit(X)


def test_a_method_that_hardware_cannot_follow_still_simulates():
    model = with_rule(AllThree, precision={"input": "u8/5", "weight": "u8/5"}, epochs=1)
    assert len(set(model.predict(X))) > 1


@pytest.mark.parametrize(
    ("rule", "cause"), [(Floats, "not on a float"), (Library, "no argmax"), (Lists, "counterpart")]
)
def test_such_a_method_is_refused_with_its_line(rule, cause, tmp_path):
    model = with_rule(rule, precision={"input": "u8/5", "weight": "u8/5"}, epochs=0)
    place = f'test_methods.py", line {rule.learn.__code__.co_firstlineno + 1}, in learn'
    for export in ns.export_c, ns.export_verilog:
        with pytest.raises(ValueError, match=f"{place}: .*{cause}"):
            export(model, tmp_path)
    header, _ = ns.export_c(model, tmp_path, learn=False)
    assert "model_predict(" in header.read_text()
