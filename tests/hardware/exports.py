"""Random models for the exports, and running their self-tests."""

import re
import runpy
import subprocess
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from sklearn.base import ClusterMixin
from strategies import formats, precisions
from support import ROOT

import neurosim as ns
from neurosim import network as nw
from neurosim.network.signals import difference, input_, output, rate, update, weight
from neurosim.parts.attract_repel import RULES
from neurosim.parts.least_mean_squares import FILTER_RULES

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
STRICT += ["-Wconversion", "-Wsign-conversion", "-Wshadow"]
SANITIZE = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
COMMON = ["product", "accumulator", "output", "update"]
GLVQ = runpy.run_path(str(ROOT / "examples/generalised_lvq.py"))["GLVQ"]
SOM = runpy.run_path(str(ROOT / "examples/self_organising_map.py"))["SelfOrganisingMap"]
size, level = nw.Signal("size"), nw.Signal("level")


@nw.equation(output, input_.row)
def measure(d, x):
    return size(nw.root(d + nw.greatest(abs(x))))


@nw.equation(weight.row, size, rate, input_.row)
def stir(w, s, r, x):
    e = difference(x - w)
    h = level(nw.choose(e > 0, nw.exp2(0.25 * nw.log2(s) - 1), e / (s + 0.5)))
    w[:] = weight(w + update(r * h))


class Stir(NamedTuple):
    """Every operation of equations, and control that no built-in part has."""

    wins: np.ndarray

    def learn(self, path, units, x, winner, target, r):
        self.wins[winner] += 1
        turns = 0
        while turns < self.wins[winner] % 3:
            turns += 1
            if (winner - turns) // 2 == 1:
                break
        stir(path, units.weights[winner - 1], measure(path, units.outputs[turns], x), r, x)
        return True


class Stirred(SOM, ClusterMixin):
    def wire(self, samples, targets, random):
        return super().wire(samples, targets, random)._replace(rule=Stir(np.zeros(3, np.int64)))


LEARNERS = {name: getattr(ns, name) for name in ns.LEARNERS.values() if name != "TRACED"}
OWN_LEARNERS = {"GLVQ": GLVQ, "SOM": SOM, "Stirred": Stirred}
LEARNERS |= OWN_LEARNERS
ONLINE = [name for name in LEARNERS if name != "FuzzyCMeans"]


def small(name, **parameters):
    """Return an unfitted learner that is small and quick to train."""
    model = LEARNERS[name](random_state=1)
    short = dict(epochs=1, max_iter=2, shuffle=False, device=None, n_association=9, retina=(4, 4))
    usual = {name: value for name, value in short.items() if name in model.get_params()}
    return model.set_params(**usual | parameters)


@st.composite
def models(draw, learner):
    """Draw an unfitted learner with random settings and formats."""
    model, stored, others = small(learner), ["input", "weight"], [*COMMON]

    def vary(**options):
        model.set_params(**{n: draw(st.sampled_from(values)) for n, values in options.items()})

    if learner == "FuzzyCMeans":
        vary(m=[2, 1.5], n_clusters=[2])
        precision = draw(precisions(stored, ["output", "closeness", "membership", "reciprocal"]))
        return model.set_params(precision={n: f for n, f in precision.items() if n != "rate"})
    vary(learning_rate=[0.3])
    if learner.startswith("FuzzyART"):
        vary(vigilance=[0.5, 0.9], learning_rate=[1, 0.4], max_categories=[None, 3])
        vary(**{"epsilon": [0.001, -0.1]} if learner == "FuzzyARTMAP" else {})
        precision = draw(precisions([], ["accumulator", "output", "norm", "choice", "update"]))
        bits = draw(st.sampled_from([(2, 8), (2, 32)]))
        precision |= {name: draw(formats(bits, (0, 2))) for name in stored}
        return model.set_params(precision=precision, scale=(-1.5, 1.5))
    if learner == "Perceptron":
        vary(margin=[None, 0.3], threshold=[0, -0.2], fit_intercept=[True, False])
        vary(average=[False, False, True])
        others += ["bias"]
    elif learner == "SingleLayerNet":
        vary(activation=["sigmoid", "plan", "linear"], batch_size=[1, 3], init=["random"])
        vary(table_size=[8, 256], fit_intercept=[True, False])
        others += ["bias", "activation", "error", "slope", "delta", "gain", "batch"]
    elif learner == "LVQ":
        vary(rule=RULES, metric=["euclidean", "manhattan"], window=[0.6], reserve=[None, [7]])
        others += ["difference", "window"]
    elif learner == "Novelty":
        vary(false_alarms=[0.01, 0.3], prototypes=[1, 3], epochs=[0, 1])
        others += ["difference"]
    elif learner == "LMS":
        vary(rule=FILTER_RULES, leak=[0, 0.2], fit_intercept=[True, False])
        stored, others = (
            [*stored, "target"],
            [*others, "bias", "error", "gain", "energy", "leakage"],
        )
    elif learner in OWN_LEARNERS:
        model.set_params(epochs=0)  # Training would compile a loop for each width of codes.
    elif learner.startswith("MLP"):
        return draw(layered_models(model))
    elif learner == "MarkI":
        vary(reinforcement=["alpha", "gamma"], training=["error-correction", "forced"])
        stored = ["weight"]
    return model.set_params(precision=draw(precisions(stored, others)))


@st.composite
def layered_models(draw, model):
    """Vary a net's shape and frozen layers, and name formats by role and in single layers."""
    hidden = tuple(draw(st.lists(st.sampled_from([1, 2, 3, 8, 9]), min_size=1, max_size=3)))
    frozen = draw(st.sampled_from([0, *range(len(hidden) + 1)]))
    activation = draw(st.sampled_from(["relu", "relu", "sigmoid", "plan"]))
    model.set_params(hidden=hidden, frozen=frozen, activation=activation, learning_rate=0.1)
    model.set_params(epochs=0)  # Training would compile a loop for each mix of types.
    stored = ["input", "weight", "activation"]
    others = [*COMMON, "bias", "forward_weight", "share", "error", "delta", "gain"]
    others += ["last.weight", "hidden1.weight", f"hidden{len(hidden)}.activation"]
    if isinstance(model, ns.MLPRegressor):
        model.set_params(target_scale=draw(st.sampled_from([1, 4])))
        stored += ["target"]
    else:
        model.set_params(loss=draw(st.sampled_from(["hinge", "log", "squared"])))
        others += ["exponential", "reciprocal"] if model.loss == "log" else []
    return model.set_params(precision=draw(precisions(stored, others)))


def run(folder, *command):
    """Return what a program prints, which must succeed without a word on standard error."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr or done.stdout
    return done.stdout


def c_output(folder, main, given=""):
    """Build a program with the export in a folder, and return what it prints for some input."""
    (folder / "main.c").write_text(f'#include <stdio.h>\n#include "model.h"\n{main}\n')
    run(folder, "gcc", *STRICT, *SANITIZE, "model.c", "main.c")
    done = subprocess.run("./a.out", cwd=folder, input=given, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def as_text(rows):
    """Return numbers as a C program reads them with scanf."""
    return " ".join(map(str, np.ravel(rows).tolist()))


def example_in(header):
    """Return the two pieces of C at the top of a header: for start-up, and for each sample."""
    paragraphs = header.read_text().partition(" * How to use it\n")[2].split("\n *\n")
    return [re.sub(r"(?m)^ \*", "", paragraph) for paragraph in paragraphs[:2]]


def dump_from_c(model, folder, test):
    """Return the plain bytes of a model's state in C, after it has learned some rows."""
    *_, main = ns.export_c(model, folder, test=test)
    dump = 'FILE *file = fopen("state", "wb"); fwrite(&model, sizeof model, 1, file); fclose(file);'
    main.write_text(main.read_text().replace('puts("PASS");', f'{dump} puts("PASS");'))
    assert c_verdict(folder) == "PASS"
    return (folder / "state").read_bytes()


def c_verdict(folder):
    """Return what the self-test of the C in a folder prints."""
    run(folder, "gcc", *STRICT, *SANITIZE, "model.c", "model_test.c")
    done = subprocess.run(["./a.out"], cwd=folder, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()


def icarus_verdict(folder, *sources):
    """Return the last line that the testbench of the core in a folder prints."""
    run(folder, "iverilog", "-g2005", *(sources or ["model.v"]), "model_tb.v")
    return run(folder, "vvp", "a.out").splitlines()[-1]
