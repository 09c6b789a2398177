"""What each ensemble of the hierarchical method reads, as graph operations that training runs too."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from celmnav.model import SIDE_INPUTS
from celmnav.pipeline.canonical.workspace import HAS_POLE, MERIDIAN_X, POLE_X
from celmnav_ground.graph import Graph, Runner
from celmnav_ground.train.jobs import in_order
from celmnav_ground.train.windows import Batch, Floats

LABELS = 3
SCORES = LABELS + 24  # the labels, then the attitude's code
_UPPER = np.triu_indices(3)
# How far a unit change of each side input moves an example, where each descriptor spreads by 1.
_SIDE_WEIGHTS = np.zeros(SIDE_INPUTS)
_SIDE_WEIGHTS[:HAS_POLE] = 0.8, 0.8, 0.4, 0.2
_SIDE_WEIGHTS[POLE_X : POLE_X + 3] = _SIDE_WEIGHTS[MERIDIAN_X : MERIDIAN_X + 3] = 1.3


def evaluate(build: Callable[..., str | dict[str, str]], output: str = "", **arrays: NDArray) -> Floats:
    """What `build(graph, **values)` computes for these rows. If it builds several values, `output` names one."""
    graph = Graph(**{name: array.shape[1:] for name, array in arrays.items()})
    built = build(graph, **{name: name for name in arrays})
    result = built[output] if isinstance(built, dict) else built
    return Runner(graph.build({"result": result}), batch=1024)(**arrays)["result"]


@dataclass(frozen=True)
class Described:
    """Examples with their windows reduced to components."""

    components: Floats
    side: Floats
    labels: Floats

    @classmethod
    def of(cls, graph: Graph, components: str, batches: Iterable[Batch]) -> "Described":
        runner = Runner(graph.build({"components": components}), batch=16)
        parts = in_order(lambda batch: (runner(**batch.inputs)["components"], batch.side, batch.labels), batches)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def first_inputs(graph: Graph, components: str, side: str, descriptor: int) -> str:
    """One descriptor, with the phase angle and the size but nothing of the rotation."""
    side = weighted_side(graph, side, HAS_POLE)
    return graph.op("Concat", graph.op("Gather", components, descriptor, axis=1), side, axis=1)


def _middle(graph: Graph, scores: str, side: str, labels: Floats) -> str:
    """From first-level scores (batch, descriptor, score): each one's labels, their mean attitude, and the side."""
    each = graph.op("Sub", graph.op("Slice", scores, [0], [LABELS], [2]), labels.mean(axis=0))
    each = graph.op("Flatten", graph.op("Mul", each, 0.2 / np.maximum(labels.std(axis=0), 0.01)))
    return graph.op(
        "Concat", each, graph.op("Mul", _mean_attitude(graph, scores), 0.4), weighted_side(graph, side), axis=1
    )


def _doubts(graph: Graph, scores: str, side: str) -> str:
    """Signs of a poor fix: the descriptors disagree, their attitude is vague, or the given one is not what they see."""
    scatter = graph.op("Sub", scores, graph.op("ReduceMean", scores, axes=[1]))
    squares = graph.op("ReduceSumSquare", scatter, axes=[1], keepdims=0)
    groups = np.eye(LABELS + 1)[np.minimum(np.arange(SCORES), LABELS)]  # each label, and the whole attitude
    disagreement = graph.op("Log", graph.op("Add", graph.op("MatMul", squares, groups), 1e-5))
    seen = _mean_attitude(graph, scores)
    parts = [graph.op("Mul", graph.op("Add", disagreement, (7.0, 7.0, 7.0, 0.0)), 0.2)]  # about zero
    parts.append(graph.op("Mul", graph.op("ReduceL2", seen, axes=[1]), 0.5))
    for index, first in enumerate((POLE_X, MERIDIAN_X)):
        axis = graph.op("Slice", side, [first], [first + 3], [1])
        products = graph.op("Mul", *(graph.op("Gather", axis, places[:5], axis=1) for places in _UPPER))
        for given, begin, width in (axis, 3 * index, 3), (products, 9 + 5 * index, 5):
            agreement = graph.op("Mul", given, graph.op("Slice", seen, [begin], [begin + width], [1]))
            parts.append(graph.op("ReduceSum", agreement, [1]))
    return graph.op("Concat", *parts, axis=1)


def upper_inputs(graph: Graph, components: str, scores: str, side: str, labels: Floats) -> dict[str, str]:
    """What the second level reads for each output, and the novelty's evidence. Training's `labels` set a scale."""
    middle, doubt = _middle(graph, scores, side, labels), _doubts(graph, scores, side)
    both = graph.op("Concat", middle, doubt, axis=1)
    evidence = graph.op("Concat", both, graph.op("Flatten", components), axis=1)
    return {"labels": middle, "log_sigmas": both, "evidence": evidence}


def _mean_attitude(graph: Graph, scores: str) -> str:
    return graph.op("ReduceMean", graph.op("Slice", scores, [LABELS], [SCORES], [2]), axes=[1], keepdims=0)


def weighted_side(graph: Graph, side: str, entries: int = SIDE_INPUTS) -> str:
    """The first entries of the side vector, in the descriptors' scale and without the flags."""
    return graph.op("MatMul", side, np.diag(_SIDE_WEIGHTS)[:, np.flatnonzero(_SIDE_WEIGHTS[:entries])])
