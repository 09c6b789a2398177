"""`train --method helme` against `celm`, and against its own descriptors, on the same frames.

python benchmarks/ensembles_against_celm.py ../shared/data/shapes/67p.ply
"""

import argparse
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from celmnav_ground.descriptors import DESCRIPTORS
from celmnav_ground.graph import Runner
from celmnav_ground.train import celm, helme
from celmnav_ground.train.augment import contradictions
from celmnav_ground.train.front import Fitted
from celmnav_ground.train.jobs import silent
from celmnav_ground.train.judge import with_novelty
from celmnav_ground.train.run import training_data
from celmnav_ground.train.windows import KNOWN, Batch, TrainingData
from ensembles_table import timed

FALSE_ALARMS = 0.015  # the share of held-out frames above the novelty at which the methods are compared


def range_error_percent(labels: NDArray, truth: NDArray) -> str:
    return f"{100 * np.abs(np.expm1(labels[:, 2] - truth[:, 2])).mean():.2f}"


def show(method: str, fitted: Fitted, seconds: float, data: TrainingData) -> None:
    fitted = with_novelty(fitted, data, 0, silent)
    graph, held_out = fitted.graph.build(fitted.outputs), Batch.of(data.validation.read())
    runner, errors, caught = Runner(graph), [], []
    for known in range(len(KNOWN)):
        right, rng = runner(**held_out.knowing(known).inputs), np.random.default_rng(known)
        wrong = [runner(**contradictions(data, rng, np.full(100, known)).inputs)["novelty"] for _ in range(10)]
        errors.append(range_error_percent(right["labels"], held_out.labels))
        caught.append(f"{100 * np.mean(wrong > np.quantile(right['novelty'], 1 - FALSE_ALARMS)):.0f}")
    print(
        f"| {method} | {' / '.join(errors)} | {' / '.join(caught)} | {seconds:.0f} | {len(graph) / 1e6:.1f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shape", type=Path)
    parser.add_argument("--frames", type=int, default=20_000, help="to train on")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        data = training_data(arguments.shape, frames=arguments.frames, seed=arguments.seed)
        print(
            f"{len(data.training)} training and {len(data.validation)} held-out windows; known: {' / '.join(KNOWN)}\n"
        )
        print("| method | mean range error, % | contradictions refused, % | training, CPU s | graph, MB |")
        print("| --- " * 5 + "|")
        start = time.process_time()
        examples = helme.Examples.of(data, arguments.seed)
        first = helme.FirstLevel.fit(examples, silent)
        show("helme", helme.finish(examples, first, data, silent), time.process_time() - start, data)
        show("celm", *timed(celm.fit, data, arguments.seed, silent), data)
        held_out = examples.describe(data.validation.batches())
        print()
        for name, scores in zip(DESCRIPTORS, first(held_out).swapaxes(0, 1), strict=True):
            print(f"{name} alone, {KNOWN[0]}: {range_error_percent(scores, held_out.labels)} %")


if __name__ == "__main__":
    main()
