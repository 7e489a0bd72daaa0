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


@pytest.mark.parametrize(
    ("rule", "cause"), [(Floats, "not on a float"), (Library, "no argmax"), (Lists, "counterpart")]
)
def test_a_method_outside_the_subset_simulates_and_is_refused_with_its_line(rule, cause, tmp_path):
    class Own(SOM):
        def wire(self, samples, targets, random):
            return super().wire(samples, targets, random)._replace(rule=rule())

    model = Own(precision=8, epochs=1, random_state=0).fit(X)
    assert len(set(model.predict(X))) > 1
    line = rule.learn.__code__.co_firstlineno + 1
    for export in ns.export_c, ns.export_verilog:
        with pytest.raises(
            ValueError, match=rf'test_methods.py", line {line}, in learn: .*{cause}'
        ):
            export(model, tmp_path)
    assert ns.export_c(model, tmp_path, learn=False)
