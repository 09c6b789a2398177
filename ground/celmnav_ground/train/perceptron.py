"""Small ReLU networks trained by Adam in NumPy, so that every method can have them without TensorFlow."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from celmnav_ground.train.windows import Floats

Slope = Callable[[Floats, NDArray[np.int64]], Floats]  # of the loss, given the outputs for these rows
_WARM_STEPS = 200
_NO_DENORMALS = np.float32(1e-12)  # a dead unit's averages would decay into them, which is many times slower


def fit_perceptron(
    features: Floats,
    sizes: Sequence[int],
    slope: Slope,
    rng: np.random.Generator,
    *,
    steps: int,
    batch: int,
    rate: float,
    decay: float,
) -> list[Floats]:
    """For layers of these sizes, weights with the bias as last row. The last layer is linear."""
    sample = features[:: len(features) // 20_000 + 1]
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 0.01
    shapes = pairwise((features.shape[1], *sizes))
    weights = [rng.normal(0, before**-0.5, (before + 1, after)).astype(np.float32) for before, after in shapes]
    weights[-1] *= 0.1
    momenta, energies = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    for step in range(steps):
        rows = rng.integers(len(features), size=batch)
        values = [(features[rows] - mean) / spread]
        for index, layer in enumerate(weights):
            value = values[-1] @ layer[:-1] + layer[-1]
            values.append(np.maximum(value, 0, out=value) if index < len(weights) - 1 else value)
        gradient, pace = slope(values[-1], rows), rate * min((step + 1) / _WARM_STEPS, 1 - step / steps)
        for index in reversed(range(len(weights))):
            change = np.vstack([values[index].T @ gradient, gradient.sum(axis=0)]) + _NO_DENORMALS
            if index:
                gradient = gradient @ weights[index][:-1].T * (values[index] > 0)
            momenta[index] += 0.1 * (change - momenta[index])
            energies[index] += 0.01 * (change**2 - energies[index])
            weights[index] -= pace * (momenta[index] / (np.sqrt(energies[index]) + 1e-6) + decay * weights[index])
    weights[0][-1] -= (mean / spread) @ weights[0][:-1]
    weights[0][:-1] /= spread[:, None]
    return weights
