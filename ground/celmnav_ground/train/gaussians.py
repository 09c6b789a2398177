"""A random dense layer of Gaussian units, on the principal components of some features and on the side vector."""

import numpy as np
from scipy import linalg

from celmnav.pipeline.canonical.workspace import HAS_MERIDIAN, HAS_POLE, MERIDIAN_X, POLE_X
from celmnav_ground.graph import Runner
from celmnav_ground.train.augment import augmented
from celmnav_ground.train.front import Front
from celmnav_ground.train.windows import TrainingData

_SAMPLE = 6144
COMPONENTS = 64
WHITENING = 0.35  # 0 leaves the components' scales, 1 makes them equal
WIDTH = 0.3  # the exponent between two typical examples, from their pictures alone
SIDE_WEIGHTS = (0.6, 0.25, 0.12)  # the same for unit distance in phase and size, in the pole and in the meridian


def gaussian_units(
    start: Front, features: str, data: TrainingData, units: int, rng: np.random.Generator, sharpness: float = 1.0
) -> str:
    """Add the layer to the graph. Each unit is centred on a training example, and `sharpness` scales its exponent."""
    graph = start.graph
    runner = Runner(graph.build({"features": features}))
    batches = (augmented(data.training.read(first, 1024), rng) for first in range(0, max(units, _SAMPLE), 1024))
    sample, side = map(np.vstack, zip(*((runner(**b.inputs)["features"], b.side) for b in batches), strict=True))
    mean, size = sample.mean(axis=0), sample.shape[1]
    sample -= mean
    variances, axes = linalg.eigh(sample.T @ sample, subset_by_index=(max(size - COMPONENTS, 0), size - 1))
    axes = axes * np.maximum(variances, 1e-6 * variances[-1]) ** (-WHITENING / 2)
    axes = (axes * np.sqrt(sharpness * WIDTH / 2 / (sample @ axes).var(axis=0).sum())).astype(np.float32)

    # The exponent -|x - c|^2 is 2 x.c - |c|^2 - |x|^2. An unknown axis is zero with a zero flag, and so drops out.
    side_weights = sharpness * np.array(SIDE_WEIGHTS)
    plain = np.sqrt(side_weights[0]) * np.eye(side.shape[1], HAS_POLE) * (1, 1, 0.5, 0.25)
    place = graph.op(
        "Concat", graph.op("Gemm", features, axes, -mean @ axes), graph.op("MatMul", start.side, plain), axis=1
    )
    centres = np.hstack([sample @ axes, side @ plain])[:units]
    of_side = np.zeros((side.shape[1], units))
    for flag, first, weight in (HAS_POLE, POLE_X, side_weights[1]), (HAS_MERIDIAN, MERIDIAN_X, side_weights[2]):
        of_side[flag], of_side[first : first + 3] = -2 * weight, 2 * weight * side[:units, first : first + 3].T
    inputs = graph.op("Concat", place, start.side, graph.op("ReduceSumSquare", place, axes=[1]), axis=1)
    weights = np.vstack([2 * centres.T, of_side, -np.ones(units)]).astype(np.float16)
    return graph.op("Exp", graph.op("Gemm", inputs, weights, -(centres**2).sum(axis=1)))
