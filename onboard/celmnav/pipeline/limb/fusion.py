"""The limb's estimate, and its union with the network's. The errors that both share are added later, once."""

import math
from typing import Any

from celmnav.pipeline import geometry
from celmnav.pipeline.canonical.labels import add_doubt, widen
from celmnav.pipeline.jit import helper, kernel
from celmnav.pipeline.limb import fit, planes, search
from celmnav.pipeline.limb.workspace import DIRECTIONS
from celmnav.pipeline.state import INCONSISTENT, LIMB, OK, POLE, Record, Records

_MIN_PLANES = DIRECTIONS // 2
_START_SIGMAS = (0.0, -1.5, 1.5)
_TEMPER = 0.6  # neighbouring planes share their errors, so the costs overstate how much better one phase is
_MISFIT_GAIN = 3.0  # a smooth error of the mesh moves the fit this many times more than it shows in the residuals
_MAX_MISFIT = 0.03  # in body radii
_CONVINCING_RESIDUAL = 0.003
_SURE = 0.25  # the network's doubt
_OUTVOTED_SIGMA = 0.05  # of each label: the limb may have been right
_AGREEMENT_CHI2 = 8.0
_CONTRADICTION_CHI2 = 60.0


@helper
def _distance2(difference: geometry.Vector, first: Any, second: Any, scratch: Any) -> float:
    """Mahalanobis, under the sum of two covariances, whose inverse is left in the scratch."""
    for i in range(3):
        for j in range(3):
            scratch[i, j] = first[i, j] + second[i, j]
    if not geometry.invert_symmetric(scratch):
        return math.inf
    return geometry.dot(difference, geometry.rotate(scratch, difference))


@helper
def _minus(a: Any, b: Any) -> geometry.Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def _starts_in_range(work: Record, limb: Record) -> int:
    """A robust fit has local minima, so it starts both nearer and farther too."""
    for candidate, sigmas in enumerate(_START_SIGMAS):
        limb.starts[candidate], stride = 0.0, sigmas / math.sqrt(work.covariance[2, 2])
        for axis in range(3):
            limb.solutions[candidate, axis] = work.labels[axis] + stride * work.covariance[axis, 2]
            limb.solutions[candidate, 3 + axis] = 0.0
    return len(_START_SIGMAS)


@helper
def _converge(work: Record, limb: Record, candidate: int, free_phase: bool) -> bool:
    sound = True
    for _ in range(3):
        sound = sound and fit.step(work, limb, candidate, free_phase)
    return sound


@helper
def _rank(work: Record, limb: Record, count: int, free_phase: bool) -> int:
    """Fit every start, and weigh it by its residuals and its distance from the network. Returns the best, or -1."""
    best = -1
    for candidate in range(count):
        sound = _converge(work, limb, candidate, free_phase)
        apart = _distance2(
            _minus(limb.solutions[candidate], work.labels), work.covariance, limb.normal_matrix, work.scratch[1]
        )
        limb.costs[candidate] = _TEMPER * limb.costs[candidate] + 4 * math.log(1 + apart / 8) if sound else math.inf
        if sound and (best < 0 or limb.costs[candidate] < limb.costs[best]):
            best = candidate
    for candidate in range(count):
        limb.odds[candidate] = math.exp(limb.costs[best] - limb.costs[candidate])
    return best


@helper
def _blend(s: Record, limb: Record, count: int) -> None:
    """Set the limb's labels and covariance. Rivals that fit almost as well pull the mean and widen it."""
    total, mean = 0.0, (0.0, 0.0, 0.0)
    for candidate in range(count):
        odds, solution = limb.odds[candidate], limb.solutions[candidate]
        if odds > 0:
            total += odds
            mean = mean[0] + odds * solution[0], mean[1] + odds * solution[1], mean[2] + odds * solution[2]
    geometry.store((mean[0] / total, mean[1] / total, mean[2] / total), limb.labels)
    # A mesh that is too large sunward, or elsewhere, moves range and centre together.
    rough, size = (_MISFIT_GAIN * limb.misfit) ** 2, math.exp(-limb.labels[2])
    lean = (0.8 * size, 0.0, 1.0)
    for i in range(3):
        for j in range(3):
            variance = limb.variance_scale[s.known] * limb.normal_matrix[i, j] + rough * lean[i] * lean[j]
            variance += 0.3 * rough * size * size * (i == j and i < 2)
            for candidate in range(count):
                if limb.odds[candidate] > 0:
                    rival = _minus(limb.solutions[candidate], limb.labels)
                    variance += limb.odds[candidate] / total * rival[i] * rival[j]
            limb.covariance[i, j] = variance


@helper
def _solve(s: Record, work: Record, limb: Record) -> bool:
    """The limb's own estimate. False if it has none."""
    free_phase = s.known == POLE
    count = search.find_starts(work, limb) if free_phase else _starts_in_range(work, limb)
    best = _rank(work, limb, count, free_phase)
    if best < 0 or not _converge(work, limb, best, free_phase):
        return False
    s.out.limb_residual_px = fit.measure_misfit(limb, best) * work.half_width / work.pixel_size
    s.out.limb_points = limb.plane_count
    if not s.has_body_attitude:
        s.out.rotation_deg = (s.w_deg + math.degrees(limb.starts[best] - limb.solutions[best, 5])) % 360
    _blend(s, limb, count)
    return True


@helper
def _unite(s: Record, work: Record, limb: Record) -> bool:
    """Fold the limb's estimate into the network's. False, and nothing changes, if they contradict each other."""
    gain = work.scratch[0]
    difference = _minus(limb.labels, work.labels)
    apart = _distance2(difference, work.covariance, limb.covariance, gain)
    if not apart < _CONTRADICTION_CHI2:
        return False
    geometry.multiply(work.covariance, gain, gain)
    if gain[2, 2] > 0.5 or limb.covariance[2, 2] < work.covariance[2, 2]:
        s.out.source = LIMB
    step = geometry.rotate(gain, difference)
    geometry.multiply(gain, limb.covariance, work.scratch[1])
    # If they disagree, one of them is overconfident, and it may be either.
    discord = min(max(apart / _AGREEMENT_CHI2 - 1, 0.0), 1.0) / 2
    for i in range(3):
        work.labels[i] += step[i]
        for j in range(3):
            work.covariance[i, j] = (work.scratch[1, i, j] + work.scratch[1, j, i]) / 2
            work.covariance[i, j] += discord**2 * difference[i] * difference[j]
    return True


@kernel
def refine(state: Records, workspace: Records, limb_workspace: Records) -> int:
    """Improve the network's estimate by the described edge points, and judge the two together."""
    s, work, limb = state[0], workspace[0], limb_workspace[0]
    planes.make_planes(work, limb)
    geometry.transpose(work.virtual_from_cam, limb.body_from_virtual)
    geometry.multiply(s.body_from_cam, limb.body_from_virtual, limb.body_from_virtual)
    if limb.plane_count < _MIN_PLANES or not _solve(s, work, limb):
        return INCONSISTENT if s.out.novelty > 0 else OK
    # Against the network's doubt, only a limb that is both sharp and well fitted can vouch for the frame, and
    # less so when it could choose its rotation phase.
    residual = s.out.limb_residual_px * work.pixel_size / work.half_width * math.exp(limb.labels[2])
    if s.out.novelty > 0 and (s.known == POLE or residual > 2 * _CONVINCING_RESIDUAL):
        return INCONSISTENT
    if limb.misfit < _MAX_MISFIT + s.shape_sigma and _unite(s, work, limb):
        add_doubt(work, min(max((residual / _CONVINCING_RESIDUAL - 1) / 3, 0.2 if s.known == POLE else 0.0), 1.0))
        widen(work, _MISFIT_GAIN * limb.misfit)  # a wrong mesh or pole misleads the network too
        return OK
    # A network that is sure of the picture outvotes a limb that a moon or a jet may have spoilt.
    widen(work, _OUTVOTED_SIGMA)
    return OK if work.doubt < _SURE else INCONSISTENT
