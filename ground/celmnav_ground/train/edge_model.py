"""Fitting the small network that corrects the limb's edge points."""

import numpy as np
from numpy.typing import NDArray

from celmnav.pipeline.limb.workspace import EDGE_UNITS
from celmnav_ground.train.perceptron import fit_perceptron
from celmnav_ground.train.windows import Floats

_PASSES = 20
_BATCH = 256
_FREEDOM = 3.0  # of the Student's t: shadows and clutter give heavy tails
_LEAST_SIGMA_PX = 0.02


def fit_edge_model(features: Floats, offsets_px: Floats, seed: int) -> dict[str, Floats]:
    """Weights, with the bias as last column, from a plane's features to its offset and the log of that's sigma."""

    def slope(outputs: Floats, rows: NDArray[np.int64]) -> Floats:
        error, own = outputs[:, 0] - offsets_px[rows], np.exp(2 * np.minimum(outputs[:, 1], 5))
        variance = own + _LEAST_SIGMA_PX**2
        pull = (_FREEDOM + 1) / (_FREEDOM * variance + error**2)
        return np.column_stack([pull * error, (1 - pull * error**2) * own / variance])

    sizes, rng = (EDGE_UNITS, EDGE_UNITS, 2), np.random.default_rng(seed)
    steps = min(max(_PASSES * len(features) // _BATCH, 1000), 15_000)
    weights = fit_perceptron(features, sizes, slope, rng, steps=steps, batch=_BATCH, rate=0.006, decay=0.03)
    return {f"weights_{index}": np.ascontiguousarray(layer.T) for index, layer in enumerate(weights, 1)}
