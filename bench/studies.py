"""Measure the studies: ``python bench/studies.py [FOLDER]``. This one uses all cores."""

import itertools
import sys
import time
from functools import partial

import tables
from sklearn.datasets import load_digits, load_wine
from timing import race

import neurosim as ns
from neurosim.study.evaluator import evaluating
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows
from neurosim.study.minimize.search import Search
from neurosim.study.runs import Setup

X, y = load_digits(return_X_y=True)
LVQ, PERCEPTRON = ns.LVQ(scale="minmax"), ns.Perceptron(scale="minmax")


def timed(run, *arguments, **options):
    start = time.perf_counter()
    return run(*arguments, **options), time.perf_counter() - start


def cores():
    sets = tables.load(*sys.argv[1:2])
    for name in (name for name in sets if name.startswith(("sonar", "digits", "pendigits"))):
        for seeds in (5, 50)[: 1 + name.startswith("sonar")]:
            sweep = partial(
                ns.sweep, LVQ, *sets[name], precisions=range(2, 17), seeds=seeds, tune=False
            )
            calls = {n: partial(sweep, n_jobs=n) for n in (1, 2)}
            one, two = (each.cost for each in race(calls, time.perf_counter).values())
            print(
                f"{15 * seeds} runs on {name}: {one / 15 / seeds * 1e3:.1f} ms each on one core, "
                f"and {one / two:.2f}× as fast on two"
            )


def searches():
    ns.sweep(PERCEPTRON, X, y, precisions=[8, 16], seeds=1)
    for model in LVQ, PERCEPTRON:
        result, seconds = timed(ns.minimize_bits, model, X, y)
        answers = result.learning, result.as_set, result.inference
        savings = (1 - a.cost / a.uniform_cost for a in answers)
        print(
            "minimize_bits, {} on digits: {:.0f} s; {:.0%} below the best uniform width for "
            "learning, {:.0%} at the rate as set, {:.0%} for inference".format(
                type(model).__name__, seconds, *savings
            )
        )


def against_exhaustive_search():
    """Leave two signals free, and try their formats, the cheapest first, until one holds."""
    model, wine = ns.LVQ(scale="minmax", prototypes_per_class=1), load_wine(return_X_y=True)
    pin = dict(
        difference="s12/10",
        product="u22/20",
        accumulator="u26/20",
        output="u26/20",
        rate="u8/12",
        update="s18/22",
    )
    answer = ns.minimize_bits(model, *wine, pin=pin).learning
    modes = "nearest_even", "floor", "stochastic"
    inputs = [f"u{bits}/{bits}:{mode}" for bits in range(1, 10) for mode in modes[:2]]
    weights = [f"u{bits}/{bits}:{mode}" for bits in range(1, 11) for mode in modes]
    blueprint = model.fit(*wine).network_.blueprint
    with evaluating(Experiment(model, *wine), SeedPlan(5, start=1000), None) as evaluator:
        search = Search(evaluator, "learning", ns.Cost(), modes, pin, blueprint)
        pairs = itertools.product(inputs, weights)
        tried = evaluator.evaluate([Setup({"input": i, "weight": w} | pin) for i, w in pairs])
        hopeful = sorted((each.setup for each in tried if each.loss.mean < 0.06), key=search.cost)
        judge = evaluator.on(Rows.JUDGING, SeedPlan(160, start=1005)).judge
        least = search.cost(next(each for each in hopeful if judge(each).loss.high <= 0.01))
    print(
        f"LVQ on wine: the cheapest of all {len(tried)} datapaths that holds costs "
        f"{least:,.0f}; the search tried {len(answer.table)}, and confirmed "
        f"{answer.cost:,.0f}"
    )


if __name__ == "__main__":
    for measure in cores, searches, against_exhaustive_search:
        measure()
