"""A small CNN, trained by gradient descent with Keras on TensorFlow."""

from dataclasses import replace
from typing import Any

import numpy as np

from celmnav.pipeline.canonical.workspace import MERIDIAN_X, POLE_X
from celmnav_ground import layers
from celmnav_ground.graph import Runner
from celmnav_ground.train import cnn_layers
from celmnav_ground.train.augment import augmented, contradictions
from celmnav_ground.train.cnn_layers import Parts
from celmnav_ground.train.front import Fitted, front
from celmnav_ground.train.gradient import Muon, keras, tf
from celmnav_ground.train.heads import split_outputs
from celmnav_ground.train.jobs import Report, in_order
from celmnav_ground.train.windows import Floats, TrainingData

FRAMES = 110_000
STEPS = 5600
BATCH = 512
LEARNING_RATE = 0.012
WEIGHT_DECAY = 0.06
_KNOWN_SHARES = np.array([0.45, 0.37, 0.18])
_WRONG_SHARE = 0.16
_STEPS_PER_JOB = 8
_RUN = 64  # examples read from one place
_LABEL_UNIT = 0.1  # the network's outputs are labels in this unit
_TYPICAL_LOG_SIGMA = -4.0
_LABEL_WEIGHTS = (0.5, 0.5, 1.0)
_AXIS_OUTPUTS = 15
_LOSS_WEIGHTS = {"sigmas": 0.03, "novelty": 0.25, "axes": 0.3}


def _axis_targets(side: Floats) -> Floats:
    """The body's axes, and their products, which survive its symmetries. Learning to guess them teaches its shape."""
    rows, columns = np.triu_indices(3)
    pole, meridian = side[:, POLE_X : POLE_X + 3], side[:, MERIDIAN_X:]
    return np.hstack([pole, pole[:, rows] * pole[:, columns], meridian[:, rows] * meridian[:, columns]])


def _make_batches(data: TrainingData, clipper: Runner, rng: np.random.Generator) -> tuple[Floats, ...]:
    """Picture, side, labels, axes and wrongness, each with an axis of steps in front."""
    count = _STEPS_PER_JOB * BATCH
    right = round(count * (1 - _WRONG_SHARE) / _RUN) * _RUN
    shares = _KNOWN_SHARES[: data.known + 1]
    known = rng.choice(len(shares), count, p=shares / shares.sum())
    starts = rng.integers(len(data.training), size=right // _RUN)
    true = augmented(np.concatenate([data.training.read(int(start), _RUN) for start in starts]), rng)
    both = true.knowing(known[:right]), contradictions(data, rng, known[right:])
    arrays = (
        np.vstack([clipper(**batch.inputs)["picture"] for batch in both]),
        np.vstack([batch.side for batch in both]),
        np.vstack([batch.labels for batch in both]),
        _axis_targets(np.vstack([true.side, both[1].side])),
        (np.arange(count) >= right).astype(np.float32),
    )
    order = rng.permutation(count).reshape(_STEPS_PER_JOB, BATCH)
    return tuple(array[order] for array in arrays)


def _loss(outputs: Any, labels: Any, axes: Any, wrong: Any) -> Any:
    ops = keras.ops
    errors = outputs[:, :3] - labels
    log_sigmas = outputs[:, 3:6] + (_TYPICAL_LOG_SIGMA - np.log(_LABEL_UNIT))
    # The mean absolute error is what is judged. The sigmas follow it, as a Student's t, without steering it.
    accuracy = ops.sum(ops.sqrt(errors**2 + 0.02**2) * _LABEL_WEIGHTS, axis=1)
    honesty = ops.sum(log_sigmas + 4.5 * ops.log1p((ops.stop_gradient(errors) * ops.exp(-log_sigmas)) ** 2 / 8), axis=1)
    pose = ops.sum((outputs[:, 7:] - axes) ** 2, axis=1)
    novelty = ops.softplus(outputs[:, 6] * (1 - 2 * wrong))
    right = accuracy + _LOSS_WEIGHTS["sigmas"] * honesty + _LOSS_WEIGHTS["axes"] * pose
    return ops.mean((1 - wrong) * right + _LOSS_WEIGHTS["novelty"] * novelty)


def keras_network(parts: Parts) -> tuple[Any, dict[str, Any]]:
    """The whole model, from the clipped picture and the side vector, and each part's own."""
    twins = {name: layers.to_keras(chain) for name, chain in parts.items()}
    picture, side = (
        keras.Input((2, cnn_layers.PICTURE_PX, cnn_layers.PICTURE_PX)),
        keras.Input((cnn_layers.SIDE_INPUTS,)),
    )
    hidden = cnn_layers.wire(
        keras.layers.Permute((2, 3, 1))(picture),
        side,
        lambda name, value: twins[name](value),
        lambda kind, a, b: a + b if kind == "Add" else a * b,
    )
    return keras.Model([picture, side], twins["head"](hidden)), twins


def train_parts(data: TrainingData, seed: int, report: Report, steps: int | None = None) -> Parts:
    """The trained layers. The head gives labels and log-sigmas; its other outputs only shape the features."""
    parts = cnn_layers.new_parts(np.random.default_rng(seed), 7 + _AXIS_OUTPUTS)
    model, twins = keras_network(parts)
    jobs = -(-(steps or STEPS) // _STEPS_PER_JOB)
    total, warm = jobs * _STEPS_PER_JOB, min(100, jobs)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, total - warm, 0.003, warmup_target=LEARNING_RATE, warmup_steps=warm
    )
    head = [twins["head"].layers[0].name]
    optimiser = Muon(schedule, weight_decay=WEIGHT_DECAY, exclude_layers=head, ns_steps=4, momentum=0.9)
    optimiser.build(model.trainable_variables)
    mean = data.training.read(0, 2048)["labels"].mean(axis=0)

    @tf.function
    def step(picture: Any, side: Any, labels: Any, axes: Any, wrong: Any) -> None:
        with tf.GradientTape() as tape:
            loss = _loss(model([picture, side]), (labels - mean) / _LABEL_UNIT, axes, wrong)
        optimiser.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    start = front()
    clipper = Runner(start.graph.build({"picture": start.picture}))
    work = in_order(lambda job: _make_batches(data, clipper, np.random.default_rng([seed, job])), range(jobs))
    for done, arrays in enumerate(work, 1):
        for batch in zip(*arrays, strict=True):
            step(*batch)
        report("training", done, jobs)

    parts = {name: layers.from_keras(chain, twins[name]) for name, chain in parts.items()}
    (last,) = parts["head"]
    assert isinstance(last, layers.Dense)
    scale, offset = np.repeat([_LABEL_UNIT, 1], 3), np.array([*mean, *[_TYPICAL_LOG_SIGMA] * 3])
    return {**parts, "head": [replace(last, weights=last.weights[:, :6] * scale, bias=last.bias[:6] * scale + offset)]}


def export(parts: Parts, known: int) -> Fitted:
    start = front(known)
    hidden = cnn_layers.hidden_to_onnx(start, parts)
    return Fitted(start.graph, split_outputs(start.graph, layers.to_onnx(start.graph, hidden, parts["head"])), hidden)


def fit(data: TrainingData, seed: int, report: Report, steps: int | None = None) -> Fitted:
    return export(train_parts(data, seed, report, steps), data.known)
