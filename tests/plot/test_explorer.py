"""What the explorer says of a run, against the simulator and against the model in slow.py."""

import re
from collections import Counter

import numpy as np
import pytest
import slow
from numpy.testing import assert_allclose
from pages import explored, numbers, signal_row, write_page
from sklearn.base import clone, is_classifier
from support import command, quiet, runs_in, split

import neurosim as ns
from neurosim.plot import explorer

X, X_TEST, Y, Y_TEST = split("iris")
FEW = ((X - X.min(axis=0)) / np.ptp(X, axis=0))[:16]
FEW_Y = Y[:16]
IN_ORDER = {"epochs": 1, "shuffle": False, "random_state": 0}


def captions(run, side=0):
    return [frame["sides"][side]["caption"] for frame in run["frames"]]


def number_in(text, pattern):
    """Return the number that a pattern's group matches, or zero."""
    found = re.search(pattern, text)
    return float(found[1].replace(",", "")) if found else 0


def row_by_row(model, rows, labels):
    """Yield a model before and after it learns each row, in the formats of a fit on all rows."""
    with quiet():
        formats = model.precision and clone(model).fit(rows, labels).precision_
        before = clone(model).set_params(precision=formats, epochs=0).fit(rows, labels)
    for row in range(len(rows)):
        with quiet():
            after = before.with_network(before.network_.copy())
            after.partial_fit(rows[[row]], labels[[row]])
        yield before, after
        before = after


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_every_learner_has_a_page_in_its_own_words_with_the_simulators_scores(learner):
    model = getattr(ns, learner)(precision=8, scale="minmax", random_state=0)
    if "epochs" in model.get_params():
        model.epochs = 2
    run = explored(model, X, Y, frames=2)
    assert "is a network of units" not in run["story"]["learner"]
    assert all(captions(run) + captions(run, side=1))
    if is_classifier(model) and run["period"] == "step":
        with quiet():
            own, twin = [model.set_params(precision=p).fit(X, Y).score(X, Y) for p in (8, None)]
        assert f"is {own:.1%}, against {twin:.1%} in float64" in run["story"]["outcome"]


def test_a_run_in_which_no_weight_moves_says_so_and_why():
    model = ns.LVQ(precision=4, scale="minmax", epochs=2, random_state=0)
    run = explored(model, X, Y)
    with quiet():
        start = clone(model).set_params(epochs=0).fit(X, Y).prototypes_
        assert (model.fit(X, Y).prototypes_ == start).all()
    stall = run["story"]["stall"]
    assert f"lost {model.signals_.lost_updates['weight']:,} updates" in stall
    assert "are 0.0625 apart, so an update must reach 0.03125" in stall
    updates = [float(row["update"]) for f in run["frames"] for row in f["sides"][0]["weights"][0]]
    assert stall.count(f"page is {np.abs(updates).max():.3g}.") == 1
    assert all("No weight changes" in caption for caption in captions(run))
    fates = [
        {f for frame in run["frames"] for f in frame["sides"][side]["layers"][0]["fates"]}
        for side in (0, 1)
    ]
    assert fates == [{"", "lost"}, {"", "changed"}]
    assert not explored(model.set_params(precision=8), X, Y, frames=2)["story"]["stall"]


def test_updates_that_vanish_before_the_weights_are_traced_to_their_signal():
    model = ns.LVQ(precision={"stored": 8, "update": "s4/3"}, init=np.full((3, 4), 0.5))
    model.set_params(init_labels=[0, 1, 2], **IN_ORDER)
    run = explored(model, FEW, FEW_Y, frames=2)
    assert "became zero in update" in run["story"]["stall"]
    assert "rounded to zero in update" in captions(run)[0]
    cells = signal_row(run["frames"][0]["sides"][0], "update", learning=True)["cells"]
    assert "rounded to 0" in [cell.get("mark") for cell in cells]


class NotingChip(slow.Chip):
    """Notes each cast's signal, any value that it replaces, its exact value, result and mark."""

    def __init__(self, formats):
        super().__init__(formats, seed=0)
        self.notes = []

    def cast(self, name, number, counts, old=None):
        own = Counter()
        result = super().cast(name, number, own, old)
        counts.update(own)
        mark = ""
        if own[name, "overflows"] or own[name, "near_misses"]:
            mark = "wrapped" if self.formats[name].overflow == "wrap" else "clipped"
        elif own[name, "lost_updates"]:
            mark = "lost"
        elif own[name, "underflows"] and old is None:
            mark = "rounded to 0"
        values = [None if each is None else float(each.value) for each in (old, number, result)]
        self.notes.append((name, *values, mark))
        return result


@pytest.mark.parametrize(
    ("weight", "overflow_mark"),
    [("u4/4", "clipped"), ("u4/4:floor:wrap", "wrapped"), ("u4/4:stochastic", "clipped")],
)
def test_the_weights_marks_and_captions_are_those_of_the_slow_model(weight, overflow_mark):
    init, labels = np.array([[0.1, 0.9, 0.1, 0], [0.5] * 4, [0.9, 0.1, 0.9, 0.9]]), [1, 2, 0]
    precision = {"input": "u4/4", "weight": weight, "product": "u4/6"}
    model = ns.LVQ(init=init, init_labels=labels, learning_rate=0.25, schedule="constant")
    model.set_params(precision=precision, **IN_ORDER)
    frames = explored(model, FEW, FEW_Y, frames=len(FEW))["frames"]
    with quiet():
        chip = NotingChip(model.fit(FEW, FEW_Y).precision_)
    slow.lvq(chip, FEW, FEW_Y, init, labels, [0.25] * len(FEW), "lvq1", "euclidean", 0, 0)

    def noted(signal, *shape):
        notes = [note[1:] for note in chip.notes if note[0] == signal]
        return np.array(notes[-np.prod(shape) * len(FEW) :], object).reshape(len(FEW), *shape, 4)

    seen = Counter()
    steps = noted("input", 4), noted("product", 3, 4), noted("output", 3), noted("weight", 4)
    for frame, label, inputs, products, outputs, weights in zip(frames, FEW_Y, *steps, strict=True):
        side, winner = frame["sides"][0], int(np.argmin(outputs[:, 2]))
        before, exact, after, marks = weights.T.tolist()
        [rows] = side["weights"]
        assert numbers(row["before"] for row in rows) == before
        assert_allclose([float(row["update"]) for row in rows], np.subtract(exact, before), 1e-5)
        assert numbers(row["after"] for row in rows) == after
        assert [int(row["after"]["bits"][1:], 2) / 16 for row in rows] == after
        for row, mark, old, wanted, new in zip(rows, marks, before, exact, after, strict=True):
            # Stochastic rounding may go past the limit, which looks just as a lost update does.
            is_ambiguous = "stochastic" in weight and 0 < abs(wanted - new) < 1 / 16
            assert row["mark"] == mark or (is_ambiguous and mark == "clipped"), (old, wanted)
        for signal, casts in ("input", inputs), ("product", products[winner]):
            assert [c.get("mark", "") for c in signal_row(side, signal)["cells"]] == [*casts[:, 3]]
            seen.update((signal, mark) for mark in casts[:, 3])
        seen.update(("weight", row["mark"]) for row in rows)
        caption, is_right = side["caption"], labels[winner] == label
        assert caption.startswith(f"Prototype {winner} is nearest and wins.")
        assert f"“{labels[winner]}”, which is {'right' if is_right else 'wrong'}" in caption
        assert f"{'pulls' if is_right else 'pushes'} prototype {winner}" in caption
        assert number_in(caption, r"changes (\d+) weight") == np.not_equal(before, after).sum()
    assert seen.keys() >= {("product", "clipped"), ("product", "rounded to 0")}
    assert seen.keys() >= {("weight", "lost"), ("weight", overflow_mark)}
    lost = [number_in(f["sides"][0]["caption"], r"loses (\d+) update") for f in frames]
    assert sum(lost) == chip.counts["weight", "lost_updates"]


@pytest.mark.parametrize("precision", ["s6/3", "float16"])
def test_the_counts_add_up_to_the_counters(precision):
    formats = {"input": "u4/2", "weight": precision, "accumulator": "s4/2"}
    model = ns.Perceptron(precision=formats if "/" in precision else precision, **IN_ORDER)
    model.learning_rate = 0.04 if "/" in precision else 1e-4
    model.init = np.full((3, 4), 0.5)
    run = explored(model, X[:12], Y[:12], frames=12)
    rows = [row for frame in run["frames"] for row in frame["sides"][0]["signals"]]
    with quiet():
        counters = model.fit(X[:12], Y[:12]).signals_
    assert counters.lost_updates["weight"] > 0
    for signal in counters.index.drop("rate"):
        for counter in "overflows", "lost_updates":
            counted = sum(row.get(counter, 0) for row in rows if row["signal"] == signal)
            assert counted == counters[counter][signal], (signal, counter)
    marks = {(row["signal"], cell.get("mark")) for row in rows for cell in row["cells"]}
    assert ("weight", "lost") in marks
    assert (("accumulator", "hit the limit") in marks) == ("/" in precision)


@pytest.mark.parametrize(
    "model",
    [ns.Perceptron(), ns.SingleLayerNet(), ns.MLP(hidden=4, schedule="constant"), ns.MarkI()],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("labels", [FEW_Y, FEW_Y == 1], ids=["three classes", "two classes"])
def test_a_caption_gives_the_answer_before_the_step_and_the_weights_changed(model, labels):
    model = clone(model).set_params(precision=8, **IN_ORDER)
    run = explored(model, FEW[:8], labels[:8], frames=8)
    for row, (before, after) in enumerate(row_by_row(model, FEW[:8], labels[:8])):
        caption, [answer] = captions(run)[row], before.predict(FEW[[row]])
        assert f"“{answer}”, which is {'right' if answer == labels[row] else 'wrong'}" in caption
        pairs = zip(before.network_.tables(), after.network_.tables(), strict=True)
        changed = sum(np.count_nonzero(old.value != new.value) for old, new in pairs)
        assert number_in(caption, r"changes ([\d,]+) weight") == changed
        wins = run["frames"][row]["sides"][0]["layers"][-1]["wins"]
        assert wins == ([answer] if len(wins) == 1 else [c == answer for c in before.classes_])


def test_a_filters_caption_gives_its_output():
    model, targets = ns.LMS(precision=10, **IN_ORDER), FEW[:, 0] - FEW[:, 1]
    run = explored(model, FEW, targets, frames=len(FEW))
    with quiet():
        outputs = model.fit(FEW, targets).outputs_
    for caption, output, target in zip(captions(run), outputs, targets, strict=True):
        assert f"is {output:.4g}, which misses the target by {abs(target - output):.3g}" in caption


@pytest.mark.parametrize("learner", [ns.FuzzyART, ns.FuzzyARTMAP])
def test_categories_are_counted_as_they_are_created(learner):
    model = learner(vigilance=0.8, precision="u6/6", scale=(0, 1), **IN_ORDER)
    run, stream, count = explored(model, FEW, FEW_Y, frames=len(FEW)), clone(model), 0
    for row, frame in enumerate(run["frames"]):
        side = frame["sides"][0]
        if count and learner is ns.FuzzyARTMAP:
            assert f"would be “{stream.predict(FEW[[row]])[0]}”" in side["caption"]
        with quiet():
            stream.partial_fit(FEW[[row]], FEW_Y[[row]], [0, 1, 2])
        assert (f"category {count} is created" in side["caption"]) == (len(stream.weights_) > count)
        count = len(stream.weights_)
        assert (
            number_in(side["caption"], r"has (\d+) categor") == count == len(side["map"]["units"])
        )
    assert 2 < count < len(FEW)
    assert f"ends with {count} categories" in run["story"]["outcome"]


def test_centres_move_from_their_start():
    start = FEW[:3]
    model = ns.FuzzyCMeans(3, init=start, max_iter=3)
    run = explored(model, FEW)
    path = np.array([start, *model.fit(FEW).center_history_])
    for done, frame in enumerate(run["frames"], 1):
        side, moves = frame["sides"][0], np.linalg.norm(path[done] - path[done - 1], axis=1)
        assert f"Centre {moves.argmax()} moves furthest, by {moves.max():.3g}." in side["caption"]
        assert f"is {model.objective_history_[done - 1]:.5g}." in side["caption"]
        assert [len(unit["path"]) for unit in side["map"]["units"]] == [done + 1] * 3


def test_a_detector_learns_the_normal_rows_and_tells_of_its_alarms():
    model, labels = ns.Novelty(prototypes=3, precision=8, **IN_ORDER), np.arange(len(FEW)) < 10
    run = explored(model, FEW, labels, frames=10)
    assert [frame["row"] for frame in run["frames"]] == list(range(10))
    with quiet():
        alarms = model.fit(FEW[:10]).errors_[0]
    assert sum("false alarm" in caption for caption in captions(run)) == alarms > 0
    for frame in run["frames"]:
        side = frame["sides"][0]
        nearest = int(number_in(side["caption"], r"Prototype (\d) is nearest"))
        assert f"pulls prototype {nearest}" in side["caption"]
        assert side["layers"][0]["wins"].index(True) == nearest


def test_the_parting_is_the_one_that_compare_finds_with_both_winners_outputs():
    model = ns.LVQ(precision="u5/5", scale="minmax", epochs=1, random_state=0)
    run = explored(model, X, Y, frames=2, test=(X_TEST, Y_TEST))
    found = ns.compare(model, X, Y, test=(X_TEST, Y_TEST), seeds=1, n_jobs=1).parting
    frame, steps = run["frames"][run["parting"]["frame"]], (found.model, found.twin)
    assert (frame["time"], frame["row"]) == (found.step + 1, found.row)
    units = sorted(step.winner for step in steps)
    for row, unit in zip(run["parting"]["rows"], units, strict=True):
        assert row["name"] == f"prototype {unit}"
        assert_allclose(numbers(row["cells"]), [step["output"][unit] for step in steps], 1e-5)
        assert [cell["wins"] for cell in row["cells"]] == [step.winner == unit for step in steps]
    assert ("tied" in run["parting"]["why"]) == (np.ptp(found.model["output"][units]) == 0)


def test_a_stream_has_the_scores_and_events_of_test_then_train():
    stream, model = ns.make_stream("past", chunks=12, random_state=0), ns.TRACED(method="outside")
    run = explored(model, *stream, frames=12)
    assert "trend rule is for classes that drift" in run["story"]["learner"]
    for curve, method in zip(run["curves"], ("outside", "none"), strict=True):
        chunks = ns.test_then_train(model.set_params(method=method), *stream)
        assert curve["scores"] == pytest.approx(chunks["score"].tolist())
    events = chunks[["created", "updated", "merged"]].to_numpy().tolist()
    for caption, counts in zip(captions(run)[1:], events, strict=False):
        assert "{} created, {} updated, {} merged".format(*counts) in caption
    gains = [number_in(c, r"mends (\d+)") - number_in(c, r"spoils (\d+)") for c in captions(run)]
    assert any(gains)
    assert_allclose(gains, 50 * np.subtract(*(curve["scores"] for curve in run["curves"])))
    last, colors = run["frames"][-1]["sides"][0], [color for _, color in run["map"]["legend"]]
    for unit, name in zip(last["map"]["units"], last["layers"][0]["names"], strict=True):
        assert unit["color"] == colors[int(name[-1])]


def test_a_page_that_would_be_too_large_has_fewer_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_BYTES", 90_000)
    page = write_page(tmp_path / "page.html", ns.LVQ(precision=8, epochs=1), X, Y, frames=12)
    assert page.stat().st_size < 90_000
    assert 1 < len(runs_in(page)[""]["frames"]) < 12


def test_the_command_replaces_only_its_own_page(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_FRAMES", 2)
    arguments = "explore", "iris", "--model", "lvq", "--precision", 8, "--out"
    assert [command(*arguments, tmp_path).exit_code for _ in range(2)] == [0, 0]
    assert runs_in(tmp_path / "explore.html")[""]["layers"][0]["inputs"][0].startswith("sepal")
    (mine := tmp_path / "mine.html").write_text("<!DOCTYPE html>")
    assert command(*arguments, mine).exit_code == 1
