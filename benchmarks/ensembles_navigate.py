"""The comparison of the H-ELM-E paper, for navigation with the Sun alone known. Prints a table of docs/ensembles.md.

    python benchmarks/ensembles_navigate.py ../shared/data/shapes/67p.ply

The frames are rendered once. Each seed draws new augmentations, random kernels and hidden layers.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from celmnav_ground.descriptors import DESCRIPTORS
from celmnav_ground.elm.ensemble import fit_ensemble
from celmnav_ground.train import helme
from celmnav_ground.train.components import COMPONENTS
from celmnav_ground.train.helme_inputs import Described, evaluate, first_inputs
from celmnav_ground.train.jobs import silent
from celmnav_ground.train.run import training_data
from ensembles_table import Table, timed

Predictor = Callable[[Described], NDArray]  # gives the label of the range
ERROR = "mean range error, %"


def alone(descriptor: int, rows: Described) -> NDArray:
    return evaluate(partial(first_inputs, descriptor=descriptor), components=rows.components, side=rows.side)


def early(rows: Described) -> NDArray:
    """Every descriptor, spreading together as one does alone, and the same side inputs."""
    joined = rows.components.reshape(len(rows.side), -1) / len(DESCRIPTORS) ** 0.5
    return np.hstack([joined, alone(0, rows)[:, COMPONENTS:]])


def fit_flat(read: Callable[[Described], NDArray], members: int, examples: helme.Examples) -> Predictor:
    rows, rng = examples.rows, np.random.default_rng(examples.seed)
    recipe = replace(helme.sized(helme.FIRST, len(rows.side)), members=members)
    ensemble, _ = fit_ensemble(read(rows), rows.labels[:, 2:], recipe, None, examples.fold_of_row, rng)
    return lambda rows: ensemble(read(rows))[:, 0]


def fit_svr(examples: helme.Examples) -> Predictor:
    svr = SVR(C=0.3, epsilon=0.02, gamma=helme.FIRST.gain**2 / 2).fit(early(examples.rows), examples.rows.labels[:, 2])
    return lambda rows: svr.predict(early(rows))


def fit_hierarchy(examples: helme.Examples) -> Predictor:
    first = helme.FirstLevel.fit(examples, silent)
    second, _ = helme.fit_labels(examples, first, known=0)
    return lambda rows: second(helme.upper_inputs(examples, "labels", rows, first(rows), known=0))[:, 2]


def methods() -> dict[str, Callable[[helme.Examples], Predictor]]:
    readers = {name: partial(alone, place) for place, name in enumerate(DESCRIPTORS)}
    sizes = {"ELM": 1, "ensemble": helme.FIRST.members}
    return {
        **{f"{name}, {kind}": partial(fit_flat, readers[name], sizes[kind]) for kind in sizes for name in readers},
        **{f"early fusion, {kind}": partial(fit_flat, early, members) for kind, members in sizes.items()},
        "early fusion, SVR": fit_svr,
        "H-ELM-E": fit_hierarchy,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shape", type=Path)
    parser.add_argument("--frames", type=int, default=8000, help="to train on")
    parser.add_argument("--seeds", type=int, default=5)
    arguments, table = parser.parse_args(), Table()
    with threadpool_limits(1):
        data = training_data(arguments.shape, frames=arguments.frames)
        for seed in range(arguments.seeds):
            examples = helme.Examples.of(data, seed)
            held_out = examples.describe(data.validation.batches())
            for method, fit in methods().items():
                predict, training_s = timed(fit, examples)
                predicted, predicting_s = timed(predict, held_out)
                error = 100 * np.abs(np.expm1(predicted - held_out.labels[:, 2])).mean()
                each_ms = 1000 * predicting_s / len(predicted)
                table.add(method, {ERROR: error, "training, CPU s": training_s, "prediction, CPU ms": each_ms})
    print(f"{len(data.training)} training and {len(data.validation)} held-out windows\n\n{table.markdown(2)}\n")
    for kind in ("ELM", "ensemble"):
        best = np.min([table.values[f"{name}, {kind}"][ERROR] for name in DESCRIPTORS], axis=0)
        gains = 100 * (1 - table.values["H-ELM-E"][ERROR] / best)
        print(f"H-ELM-E is {gains.mean():.1f} % below the best single {kind} ({gains.min():.1f} to {gains.max():.1f})")


if __name__ == "__main__":
    main()
