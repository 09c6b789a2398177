"""Making the covariances and the novelty's limit true on held-out data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from celmnav.model import Model
from celmnav.pipeline.canonical.policy import CanonicalPolicy
from celmnav.pipeline.network import Network
from celmnav.pipeline.state import OK, POLE, POLE_AND_PHASE
from celmnav.settings import Settings
from celmnav_ground.graph import Runner
from celmnav_ground.render.scenes import Envelope
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.train.front import Fitted
from celmnav_ground.train.jobs import Report
from celmnav_ground.train.limb_entry import over_large_shots
from celmnav_ground.train.rendered import LARGEST_CAMERA, body_of
from celmnav_ground.train.shots import Shot
from celmnav_ground.train.windows import KNOWN, TrainingData, WindowMaker

COVERAGE = 0.95
_CHI2 = stats.chi2.ppf(COVERAGE, 3)
# Of sound frames, for each state of knowledge. Some views of any body look like another body, above all without a pole.
_DOUBTED_SHARES, _REFUSED_SHARES = (0.35, 0.1, 0.1), (0.01, 0.005, 0.003)
_LEAST_COUNT = 5


def _scale_to_cover(errors: NDArray[Any], covariances: NDArray[Any]) -> float:
    """What the covariances must be multiplied by for the ellipsoids to hold their share of the errors."""
    distances = np.einsum("ni,ni->n", errors, np.linalg.solve(covariances, errors[..., None])[..., 0])
    return float(np.quantile(distances, COVERAGE) / _CHI2)


def novelty_limits(novelty: NDArray[Any], known: int) -> list[float]:
    """Where doubt begins, and refusal. With too few frames to count so far out, an exponential tail is assumed."""
    counted = max(_REFUSED_SHARES[known], min(_LEAST_COUNT / len(novelty), 0.25))
    doubted, reached, quarter = np.quantile(novelty, [1 - _DOUBTED_SHARES[known], 1 - counted, 0.75]).tolist()
    scale = float(np.mean(novelty[novelty >= quarter])) - quarter
    return [doubted, max(reached + scale * math.log(counted / _REFUSED_SHARES[known]), doubted) + 1e-6]


def calibrate_network(fitted: Fitted, data: TrainingData) -> tuple[dict[str, Any], dict[str, float]]:
    """A model's `calibration` entry, and its mean range error in % for each state of knowledge."""
    runner = Runner(fitted.graph.build(fitted.outputs))
    correlations, limits, scores = [], [], {}
    for known, name in enumerate(KNOWN):
        results = [
            runner(**batch.knowing(known).inputs) | {"true": batch.labels} for batch in data.validation.batches()
        ]
        out = {key: np.vstack([result[key] for result in results]).astype(float) for key in results[0]}
        limits.append(novelty_limits(out["novelty"][:, 0], min(known, data.known)))
        errors = out["labels"] - out["true"]
        scaled = errors / np.exp(out["log_sigmas"])
        # The correlation is taken without the far tail, which would decide it alone.
        reach = np.quantile(np.abs(scaled), 0.98, axis=0)
        moments = (clipped := np.clip(scaled, -reach, reach)).T @ clipped / len(clipped)
        correlations.append((moments * _scale_to_cover(scaled, moments[None])).tolist())
        scores[name] = round(100 * float(np.abs(errors[:, 2]).mean()), 3)
    return {"error_correlation": correlations, "novelty_limits": limits}, scores


def _limb_reader(model: Model, shape: Shape) -> Callable[[Shot], list[NDArray[Any]] | None]:
    maker = WindowMaker(body_of(shape), LARGEST_CAMERA)
    policy = maker.cutter = CanonicalPolicy(model, maker.state, Settings())
    network = Network(model, "cpu", policy.window, policy.side)
    assert policy.limb
    state, limb = maker.state[0], policy.limb.workspace[0]

    def read(shot: Shot) -> list[NDArray[Any]] | None:
        """For the pole and for the whole attitude, the limb's own error above its covariance."""
        example, results = maker.cut(shot.image, *shot.pose, camera=shot.camera), []
        for known in POLE, POLE_AND_PHASE:
            if example is None:
                return None
            state["known"], state["out"]["limb_points"] = known, 0
            policy.sample(maker.frame)
            network.run()
            if policy.solve(maker.frame, network) != OK or not state["out"]["limb_points"]:
                return None
            results.append(np.vstack([limb["labels"] - example["labels"][0], limb["covariance"]]))
        return results

    return read


def calibrate_limb(
    model: Model, shape: Shape, envelope: Envelope, frames: int, seed: int, report: Report
) -> list[float]:
    """The limb's `variance_scale`, from a model whose own is 1."""
    shots = over_large_shots(shape, envelope, frames, seed, True, lambda: _limb_reader(model, shape), report)
    results = np.array(list(shots))
    if len(results) < frames // 4:  # the limb seldom works in this envelope, so trust it little
        return [100.0] * 3
    return [1.0, *(_scale_to_cover(results[:, mode, 0], results[:, mode, 1:]) for mode in range(2))]
