"""Related rows stay on one side of every split."""

import numpy as np
import pytest
from scipy import stats
from sklearn import datasets
from sklearn.model_selection import train_test_split

import neurosim as ns
from neurosim.study.experiment import Experiment, Rows

LVQ = ns.LVQ(scale="minmax", epochs=2)


def people(count=6, rows=30, seed=0):
    """Return rows of three classes, in which each person has an offset of their own."""
    random = np.random.default_rng(seed)
    groups, y = np.repeat(np.arange(count), 3 * rows), np.tile(np.repeat([0, 1, 2], rows), count)
    X = np.eye(3)[y] + random.normal(0, 0.4, (count, 3))[groups]
    return X + random.normal(0, 0.3, X.shape), y, groups


def own_windows(length=40, hop=4):
    """Return features of overlapping windows of pure noise, with a label for each third."""
    readings = np.random.default_rng(0).normal(size=(6000, 3))
    starts = np.arange(0, len(readings) - length, hop)
    windows = np.stack([readings[start : start + length] for start in starts])
    return np.hstack([windows.mean(axis=1), windows.std(axis=1)]), starts // 2000, starts


def with_row_numbers(X):
    return np.column_stack([X, np.arange(len(X))])


@pytest.mark.parametrize("rows", Rows)
def test_no_group_is_on_both_sides_of_any_split(rows):
    X, y, groups = people()
    experiment = Experiment(LVQ, with_row_numbers(X), y, groups).on(rows)
    for seed in range(5):
        train, test = (groups[side[:, -1].astype(int)] for side in experiment.split(seed)[:2])
        assert min(len(train), len(test)) > 0
        assert not set(train) & set(test)


def test_groups_of_one_class_each_leave_every_class_on_both_sides():
    groups = np.repeat(np.arange(40), 3)
    y = groups // 2
    experiment = Experiment(LVQ, np.random.default_rng(0).random((120, 2)), y, groups)
    for seed in range(5):
        assert [set(y[side]) for side in experiment.rows_of(seed)] == [set(y), set(y)]


def test_a_subset_keeps_its_groups_apart():
    X, y, groups = people()
    whole = Experiment(LVQ, X, y, groups)
    seen, _ = whole.rows_of(0)
    train, test = whole.subset(seen, test_size=0.25).rows_of(1)
    assert len(set(groups[seen][test])) == 1
    assert not set(groups[seen][train]) & set(groups[seen][test])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda groups, y: groups[1:], "each of the 540 rows, not 539 values"),
        (lambda groups, y: "subject", "each of the 540 rows, not 'subject'"),
        (lambda groups, y: np.where(groups == 1, np.nan, groups), "no value for row 90"),
        (lambda groups, y: ["a", np.nan, *map(str, groups[2:])], "no value for row 1"),
        (lambda groups, y: groups % 2, "at least 3 groups"),
        (lambda groups, y: np.where(y == 2, 4, groups), "group 4 holds all rows of class 2"),
    ],
)
def test_bad_groups_are_refused(change, message):
    X, y, groups = people()
    with pytest.raises(ValueError, match=message):
        Experiment(LVQ, X, y, change(groups, y))


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer"])
def test_tables_of_independent_rows_are_split_at_random(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    expected = train_test_split(np.arange(len(X)), test_size=0.3, stratify=y, random_state=3)
    assert np.array_equal(Experiment(LVQ, X, y).rows_of(3)[1], expected[1])
    assert not Experiment(ns.FuzzyART(), X).is_ordered


def test_sorting_by_a_feature_or_a_target_makes_no_recording():
    X, y = datasets.load_iris(return_X_y=True)
    order = np.argsort(X[:, 2])
    assert not Experiment(LVQ, X[order], y[order]).is_ordered
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X = X[np.argsort(X.sum(axis=1))]
    assert not Experiment(ns.LMS(), X, X.sum(axis=1)).is_ordered


def test_a_users_own_windows_share_no_reading_across_a_split():
    X, y, starts = own_windows()
    experiment = Experiment(LVQ, X, y)
    for seed in range(5):
        train, test = experiment.rows_of(seed)
        assert np.abs(starts[train][:, None] - starts[test]).min() >= 40
        assert np.bincount(y[test]) / np.bincount(y) == pytest.approx([0.3] * 3, abs=0.01)


def test_noise_cannot_be_learned_from_overlapping_windows():
    X, y, _ = own_windows()
    model = ns.FuzzyARTMAP(scale="minmax", vigilance=0.9)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    assert model.fit(X_train, y_train).score(X_test, y_test) > 0.6
    assert np.mean([Experiment(model, X, y).twin(seed).score for seed in range(5)]) < 0.42


def test_recordings_whose_rows_take_turns_are_found():
    walks = np.random.default_rng(0).normal(size=(500, 4, 3)).cumsum(axis=0)
    assert Experiment(LVQ, walks.reshape(-1, 3), np.tile(np.arange(4), 500)).is_ordered


def test_a_copy_of_a_delay_line_is_split_like_the_line():
    signal = np.random.default_rng(0).normal(size=1000)
    X = ns.delay_line(signal, 8)
    line, copied = (Experiment(ns.LMS(), rows, signal).rows_of(1) for rows in (X, X.copy()))
    assert all(map(np.array_equal, line, copied))
    assert (np.diff(copied[0]) == 1).all()
    assert copied[1][0] - copied[0][-1] >= 8


def test_the_interval_is_students_over_the_held_out_groups():
    X, y, groups = people(count=20)
    experiment = Experiment(LVQ, X, y, groups)
    trial, held = experiment.twin(0), experiment.rows_of(0)[1]
    right = trial.predictions == y[held]
    each = [right[groups[held] == group].mean() for group in set(groups[held])]
    expected = np.clip(stats.ttest_1samp(each, 0).confidence_interval(), 0, 1)
    assert experiment.interval(trial) == pytest.approx(expected)
