"""Least-squares heads on frozen features: for each state of knowledge, the labels and their sigmas."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from celmnav.model import SIDE_INPUTS
from celmnav.pipeline.canonical.workspace import HAS_MERIDIAN, HAS_POLE
from celmnav_ground.elm.ridge import NormalEquations
from celmnav_ground.graph import Graph, Runner
from celmnav_ground.train.augment import augmented
from celmnav_ground.train.front import Fitted, Front
from celmnav_ground.train.jobs import Report, in_order
from celmnav_ground.train.windows import Batch, Floats, TrainingData

CHUNK = 2048
_C_VALUES = (1e3, 1e2, 1e1, 1.0, 0.1, 0.01)
LEAST_ERROR = 0.002  # keeps the logarithm of a lucky residual finite
_OUTPUTS = {"labels": (0, 3), "log_sigmas": (3, 6)}
_STATE_FLAGS = np.zeros((SIDE_INPUTS, 3))
_STATE_FLAGS[HAS_POLE], _STATE_FLAGS[HAS_MERIDIAN] = (-1, 1, 0), (0, -1, 1)


def training_chunks(data: TrainingData, rows: int, seed: int, known: int) -> Iterator[Batch]:
    """`rows` augmented examples, going round the set as often as needed. The same arguments give the same rows."""
    for start in range(0, rows, CHUNK):
        examples = data.training.read(start, min(CHUNK, rows - start))
        yield augmented(examples, np.random.default_rng([seed, known, start])).knowing(known)


def _fit_one(runner: Runner, data: TrainingData, rows: int, seed: int, known: int, tick: Any) -> Floats:
    """One head: a row of weights for each feature, and then the bias."""

    def hidden(batch: Batch) -> Floats:
        tick(len(batch.side))
        return runner(**batch.inputs)["hidden"]

    checks = [(hidden(batch.knowing(known)), batch.labels) for batch in data.validation.batches()]
    equations = NormalEquations(checks[0][0].shape[1], 3)
    for batch in training_chunks(data, rows, seed, known):
        equations.add(hidden(batch), batch.labels)

    def validation_error(c: float) -> float:
        beta, bias = equations.solve(c)
        return sum(np.abs(features @ beta.astype("f4") + bias - labels)[:, 2].sum() for features, labels in checks)

    best_c, best_error = _C_VALUES[0], np.inf
    for c in _C_VALUES:  # the error has one minimum, and each solution is costly
        if (error := validation_error(c)) >= best_error:
            break
        best_c, best_error = c, error
    beta, bias = equations.solve(best_c)

    def log_errors() -> Iterator[tuple[Floats, Floats]]:
        for batch in training_chunks(data, rows, seed, known):
            features = hidden(batch)
            yield features, np.log(np.abs(features @ beta.astype("f4") + bias - batch.labels) + LEAST_ERROR)

    equations.solve(best_c / 300)  # far noisier than the labels, so smoothed far more
    sigma_head = np.vstack(equations.solve_further(log_errors()))
    return np.hstack([np.vstack([beta, bias]), sigma_head]).astype(np.float32)


def split_outputs(graph: Graph, joined: str) -> dict[str, str]:
    """The named outputs, from one value that holds all six numbers."""
    return {name: graph.op("Slice", joined, [start], [stop], [1]) for name, (start, stop) in _OUTPUTS.items()}


def chosen_outputs(graph: Graph, heads: Sequence[Callable[[], str]], side: str) -> dict[str, str]:
    """Each row's outputs from the head for its state of knowledge. A head that no row needs is not run."""
    terms = []
    for known, head in enumerate(heads):
        chosen = graph.op("Gemm", side, _STATE_FLAGS[:, known : known + 1], [float(known == 0)])
        needed = graph.op("Greater", graph.op("ReduceMax", chosen, keepdims=0), 0.5)
        terms.append(graph.op("Mul", graph.either(needed, head, partial(graph.op, "Mul", chosen, np.zeros(6))), chosen))
    return split_outputs(graph, graph.op("Sum", *terms))


def fit_heads(start: Front, hidden: str, data: TrainingData, rows: int, seed: int, report: Report) -> Fitted:
    """Finish a graph whose features are the value `hidden`. C is chosen on validation, and memory is flat in `rows`."""
    graph, done = start.graph, [0]
    runner = Runner(graph.build({"hidden": hidden}))
    total = (data.known + 1) * (2 * rows + len(data.validation))

    def tick(count: int) -> None:
        done[0] += count
        report("solving", min(done[0], total), total)

    heads = list(in_order(lambda known: _fit_one(runner, data, rows, seed, known, tick), range(data.known + 1)))
    report("solving", total, total)
    each = [partial(graph.op, "Gemm", hidden, np.ascontiguousarray(head[:-1].T), head[-1], transB=1) for head in heads]
    return Fitted(graph, chosen_outputs(graph, each, start.side))
