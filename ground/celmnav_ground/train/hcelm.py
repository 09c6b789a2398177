"""The hybrid: a trained CNN's layers, frozen, under least-squares heads."""

import numpy as np

from celmnav_ground.layers import Dense
from celmnav_ground.train import cnn, cnn_layers
from celmnav_ground.train.front import Fitted, front
from celmnav_ground.train.heads import fit_heads
from celmnav_ground.train.jobs import Report
from celmnav_ground.train.windows import TrainingData

FRAMES = cnn.FRAMES
_UNITS = 256
_MAX_ROWS = 80_000


def fit(data: TrainingData, seed: int, report: Report, steps: int | None = None) -> Fitted:
    start, rng = front(data.known), np.random.default_rng(seed)
    learnt = cnn_layers.hidden_to_onnx(start, cnn.train_parts(data, seed, report, steps))
    weights = rng.normal(0, 0.5 / np.sqrt(cnn_layers.WIDTH), (cnn_layers.WIDTH, _UNITS))
    random = Dense(weights, rng.normal(0, 0.5, _UNITS), "relu").to_onnx(start.graph, learnt)
    hidden = start.graph.op("Concat", learnt, random, axis=1)
    rows = min(max(len(data.training), 10 * _UNITS), _MAX_ROWS)
    return fit_heads(start, hidden, data, rows, seed, report)._replace(evidence=learnt)
