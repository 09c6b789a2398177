"""The novelty: a small network that tells this body's windows from other bodies, wrong Suns and wrong spins."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from celmnav_ground.graph import Graph, Runner
from celmnav_ground.layers import Dense, to_onnx
from celmnav_ground.train.augment import augmented, contradictions
from celmnav_ground.train.components import add_components
from celmnav_ground.train.front import Fitted
from celmnav_ground.train.jobs import Report, in_order
from celmnav_ground.train.perceptron import fit_perceptron
from celmnav_ground.train.windows import Floats, TrainingData, attitude_code, side_mask

_UNITS = (160, 160)
_PAIRS_PER_FRAME, _MAX_PAIRS, _JOB_PAIRS = 2, 160_000, 512
_SAMPLE = 3072
_BATCH, _PASSES = 512, 10
_RATE, _DECAY = 0.003, 0.1
_ATTITUDE_WEIGHT = 0.3


def _inputs(graph: Graph, evidence: str | None, data: TrainingData, seed: int) -> str:
    if evidence is None:
        sample = augmented(data.training.read(0, _SAMPLE), np.random.default_rng(seed))
        evidence = graph.op("Flatten", add_components(graph, sample, seed))
    return graph.op("Concat", evidence, graph.op("Mul", "side", side_mask(data.known)), axis=1)


def _examples(runner: Runner, data: TrainingData, seed: int, report: Report) -> tuple[Floats, Floats]:
    """The inputs of sound windows and of contradictions in turn, and the sound ones' attitude."""
    starts = range(0, min(_PAIRS_PER_FRAME * len(data.training), _MAX_PAIRS), _JOB_PAIRS)

    def work(start: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([seed, len(starts), start])
        known = np.minimum(rng.choice(3, _JOB_PAIRS, p=(0.5, 0.33, 0.17)), data.known)
        sound = augmented(data.training.read(start, _JOB_PAIRS), rng)
        pair = [runner(**batch.inputs)["inputs"] for batch in (sound.knowing(known), contradictions(data, rng, known))]
        return np.stack(pair, axis=1).reshape(2 * _JOB_PAIRS, -1), attitude_code(sound.side)

    parts = []
    for part in in_order(work, starts):
        parts.append(part)
        report("learning to doubt", len(parts), len(starts) + 1)
    inputs, attitudes = map(np.concatenate, zip(*parts, strict=True))
    return inputs, attitudes


def with_novelty(fitted: Fitted, data: TrainingData, seed: int, report: Report) -> Fitted:
    """Add the output `novelty`: the log of the odds that a window contradicts the model."""
    graph = fitted.graph
    given = _inputs(graph, fitted.evidence, data, seed)
    inputs, attitudes = _examples(Runner(graph.build({"inputs": given}), batch=16), data, seed, report)

    def slope(outputs: Floats, rows: NDArray[np.int64]) -> Floats:
        # Guessing the attitude too teaches it the body's shape, which a yes or no alone does slowly.
        wrong = (rows % 2).astype(np.float32)[:, None]
        attitude = _ATTITUDE_WEIGHT * (1 - wrong) * (outputs[:, 1:] - attitudes[rows // 2])
        return np.hstack([expit(outputs[:, :1]) - wrong, attitude])

    sizes, steps = (*_UNITS, 1 + attitudes.shape[1]), max(_PASSES * len(inputs) // _BATCH, 300)
    *hidden, last = fit_perceptron(
        inputs, sizes, slope, np.random.default_rng(seed), steps=steps, batch=_BATCH, rate=_RATE, decay=_DECAY
    )
    report("learning to doubt", 1, 1)
    layers = [Dense(layer[:-1].astype(np.float16), layer[-1], "relu") for layer in hidden]
    novelty = to_onnx(graph, given, [*layers, Dense(last[:-1, :1], last[-1, :1])])
    return fitted._replace(outputs={**fitted.outputs, "novelty": novelty})
