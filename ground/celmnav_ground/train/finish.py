"""From any method's graph to a calibrated, sealed model."""

from importlib.metadata import version
from typing import Any

import numpy as np

from celmnav.model import Model
from celmnav.settings import DEFAULT_SHAPE_SIGMA
from celmnav_ground.render.scenes import Envelope
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.train.calibrate import calibrate_limb, calibrate_network
from celmnav_ground.train.front import Fitted
from celmnav_ground.train.jobs import Report, silent
from celmnav_ground.train.judge import with_novelty
from celmnav_ground.train.limb_entry import limb_entry
from celmnav_ground.train.rendered import NEAREST_RADII
from celmnav_ground.train.windows import TrainingData

LIMB_FRAMES = 7000
_SHARPNESS_QUANTILE = 0.002


def finish_model(
    fitted: Fitted,
    data: TrainingData,
    shape: Shape | None = None,
    *,
    shape_sigma: float = DEFAULT_SHAPE_SIGMA,
    provenance: dict[str, Any] | None = None,
    seed: int = 0,
    limb_frames: int = LIMB_FRAMES,
    report: Report = silent,
) -> Model:
    """Calibrate on the validation windows and, given the mesh, add the limb. Nothing depends on the date or a path."""
    if "novelty" not in fitted.outputs:
        fitted = with_novelty(fitted, data, seed, report)
    calibration, scores = calibrate_network(fitted, data)
    sharpness = data.training.read(0, min(len(data.training), 8192))["sharpness"]
    metadata: dict[str, Any] = {
        "policy": "canonical",
        "labelling": "offset_log_range",
        "body": {
            "name": data.body.name,
            "radius_km": data.body.radius_km,
            "bounding_radius_km": data.body.bounding_radius_km,
            "shape_sigma": shape_sigma,
            "removed_offset_km": shape.removed_offset_km.tolist() if shape else None,
        },
        "envelope": {
            "range_km": data.range_km,
            "phase_deg": data.phase_deg,
            "min_sharpness": 0.95 * float(np.quantile(sharpness, _SHARPNESS_QUANTILE)),
        },
        "calibration": calibration,
        "provenance": {
            "method": "custom",
            **(provenance or {}),
            "seed": seed,
            "training_frames": len(data.training),
            "validation_frames": len(data.validation),
            "validation_range_error_percent": scores,
            "versions": {name: version(name) for name in ("celmnav", "numpy", "numba", "onnx")},
        },
    }
    if shape is not None:
        near_km, far_km = (max(km, NEAREST_RADII * shape.bounding_radius_km) for km in data.range_km)
        envelope = Envelope((near_km, far_km), data.phase_deg)
        metadata["limb"] = limb_entry(shape, envelope, limb_frames, seed, report)
        uncalibrated = fitted.graph.model(fitted.outputs, metadata)
        metadata["limb"]["variance_scale"] = calibrate_limb(
            uncalibrated, shape, envelope, limb_frames // 5, seed, report
        )
    return fitted.graph.model(fitted.outputs, metadata)
