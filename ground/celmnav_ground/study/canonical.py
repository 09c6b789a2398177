"""The flight pipeline's canonical window on the study's frames, with least squares alone."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celmnav.errors import InputError
from celmnav.model import SIDE_INPUTS
from celmnav_ground.elm.ridge import ridge_path
from celmnav_ground.graph import Runner
from celmnav_ground.layers import Flatten
from celmnav_ground.render.scenes import Pose
from celmnav_ground.shapes.shape import Shape, unit
from celmnav_ground.study.cloud import AZIMUTH_DEG, CAMERA, RANGE_KM
from celmnav_ground.study.frames import Dataset, Floats, Frames
from celmnav_ground.study.store import Arrays
from celmnav_ground.train.finish import finish_model
from celmnav_ground.train.front import Fitted, front
from celmnav_ground.train.gaussians import gaussian_units
from celmnav_ground.train.rendered import body_of
from celmnav_ground.train.windows import EXAMPLE, Batch, TrainingData, WindowMaker, WindowSet

UNITS = 4096  # as many as the paper's deepest CELM has features
SHARPNESS = 3.0  # one look and no augmentation leave less to smooth over
CS = (1e1, 1e2, 1e3, 1e4, 1e5)


class CanonicalView:
    """Cuts a frame's canonical window, and notes the virtual camera that its labels refer to."""

    def __init__(self, shape: Shape) -> None:
        self._maker = WindowMaker(body_of(shape), CAMERA)

    def of(self, frame: NDArray, pose: Pose) -> dict[str, Any]:
        example, work = self._maker.cut(frame, *pose), self._maker.cutter.workspace[0]
        if example is None:
            return {"accepted": False, "examples": np.zeros((), EXAMPLE), "half_width": 0.0, "axes": np.zeros((3, 3))}
        axes = work["virtual_from_cam"].copy()
        return {"accepted": True, "examples": example[0], "half_width": float(work["half_width"]), "axes": axes}


def _positions_cam_km(labels: NDArray, view: Arrays, radius_km: float) -> Floats:
    half_width = view["half_width"][:, None]
    sight = unit(np.hstack([labels[:, :2] * half_width, np.ones_like(half_width)]))
    return np.einsum("nij,ni->nj", view["axes"], -sight * np.exp(labels[:, 2:]) * radius_km / half_width)


def _part(dataset: Dataset, start: int, frames: Frames) -> tuple[Arrays, Frames]:
    """The frames of one split that the canonical policy accepts."""
    view = {name: array[start : start + len(frames)] for name, array in dataset.canonical.items()}
    return {name: array[view["accepted"]] for name, array in view.items()}, frames[view["accepted"]]


def fit_canonical(dataset: Dataset, shape: Shape, known: int, seed: int, sharpness: float) -> dict[str, Any]:
    """The Gaussian units of `celmnav train` and one head, without the augmentation that real frames need.

    Gives the exported `model`, and its `position_cam_km` on the test frames that it `accepted`.
    """
    start_s, first_test = time.process_time(), len(dataset.train) + len(dataset.validation)
    train, _ = _part(dataset, 0, dataset.train)
    validation, validation_frames = _part(dataset, len(dataset.train), dataset.validation)
    test, _ = _part(dataset, first_test, dataset.test)
    if not min(len(view["accepted"]) for view in (train, validation, test)):
        raise InputError(shape.name, "the canonical window refuses its frames", "set canonical to false")
    data = TrainingData(body_of(shape), WindowSet(), WindowSet(), WindowSet(), RANGE_KM, (0.0, AZIMUTH_DEG), known)
    data.training.extend(train["examples"])
    data.validation.extend(validation["examples"])

    start = front(known)
    graph, units = start.graph, min(UNITS, len(data.training))
    picture = Flatten().to_onnx(graph, start.picture)
    hidden = gaussian_units(start, picture, data, units, np.random.default_rng(seed), sharpness)
    runner = Runner(graph.build({"hidden": hidden}))
    fitting, checking = Batch.of(train["examples"]), Batch.of(validation["examples"])
    # Clean frames want a C so large that float32 sums would drown it.
    heads = ridge_path(runner(**fitting.inputs)["hidden"].astype(float), fitting.labels, CS)
    features = runner(**checking.inputs)["hidden"]
    outputs = [features @ beta.astype(np.float32) + bias for beta, bias in heads]
    errors = [validation_frames.errors(_positions_cam_km(out, validation, shape.radius_km)).mean() for out in outputs]
    best, training_s = int(np.argmin(errors)), time.process_time() - start_s

    log_sigmas = np.log(np.square(outputs[best] - checking.labels).mean(axis=0)) / 2
    named = {
        "labels": graph.op("Gemm", hidden, *heads[best]),
        "log_sigmas": graph.op("Gemm", "side", np.zeros((SIDE_INPUTS, 3)), log_sigmas),
        "novelty": graph.op("Neg", graph.op("ReduceMax", hidden, axes=[1])),  # far from every training frame
    }
    model = finish_model(Fitted(graph, named), data, shape_sigma=0.0, provenance={"method": "elm"}, seed=seed)
    labels = Runner(model.data)(**Batch.of(test["examples"]).inputs)["labels"]
    return {
        "model": np.frombuffer(model.data, np.uint8),
        "position_cam_km": _positions_cam_km(labels, test, shape.radius_km),
        "accepted": dataset.canonical["accepted"][first_test:],
        "error": errors[best],
        "training_cpu_s": training_s,
    }
