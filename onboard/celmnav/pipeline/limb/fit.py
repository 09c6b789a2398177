"""Robust least squares for the position, and a small turn of the body, from the tangent planes."""

import math

from celmnav.pipeline import geometry
from celmnav.pipeline.canonical.labels import line_of_sight
from celmnav.pipeline.canonical.sky import ranked
from celmnav.pipeline.jit import helper
from celmnav.pipeline.limb.hull import farthest_vertex
from celmnav.pipeline.limb.workspace import DIRECTIONS, UNKNOWNS
from celmnav.pipeline.state import Record

_TURN_SIGMA_RAD = (0.0007, 0.015)  # how far the body's given attitude may yield: in a good fit, and at most
_FREE_PHASE_SIGMA_RAD = 0.03
_OUTLIER_SIGMAS = 2.6
_INWARD_OUTLIER_SIGMAS = 1.8  # a dim tip is missed more often than one is imagined
_COMMON_SHARE = 0.3  # of the typical plane's sigma is common to all, as when the blur is misjudged
_MAX_FACTOR = 1e6  # so that a product over all planes cannot overflow


@helper
def _linearise(work: Record, limb: Record, candidate: int) -> None:
    """Residuals in half-widths (positive where the hull overshoots the picture), their Jacobian and their spread."""
    solution, turn = limb.solutions[candidate], work.scratch[0]
    geometry.turn_about_z(-limb.starts[candidate], limb.turned)
    geometry.set_rotation(2.0, solution[3], solution[4], solution[5], turn)
    geometry.multiply(turn, limb.turned, limb.turned)
    geometry.multiply(limb.turned, limb.body_from_virtual, limb.turned)
    sight, size, count = line_of_sight(work, solution), math.exp(-solution[2]), 0
    for i in range(DIRECTIONS):
        if limb.outermost[i] >= 0:
            plane = geometry.row(limb.planes, i)
            normal = geometry.rotate(limb.turned, plane)
            vertex = farthest_vertex(limb, normal)
            support, offset, lever = (
                geometry.dot(vertex, normal),
                geometry.dot(plane, sight),
                geometry.cross(normal, vertex),
            )
            limb.residuals[i] = offset / work.half_width + size * support
            for axis in range(2):
                limb.jacobian[i, axis] = (plane[axis] - offset * sight[axis]) * sight[2]
            limb.jacobian[i, 2] = -size * support
            for axis in range(3):
                limb.jacobian[i, 3 + axis] = size * lever[axis]
            limb.sizes[count] = abs(limb.residuals[i]) / limb.sigmas[i]
            count += 1
    limb.spread = 1.48 * ranked(limb.sizes[:count], count // 2)


@helper
def step(work: Record, limb: Record, candidate: int, free_phase: bool) -> bool:
    """One reweighted Gauss-Newton step. Leaves the solution's covariance in `normal_matrix`; False if singular."""
    _linearise(work, limb, candidate)
    solution, matrix, gradient, common = (
        limb.solutions[candidate],
        limb.normal_matrix,
        limb.gradient[0],
        limb.gradient[1],
    )
    spread = max(1.0, limb.spread)
    for a in range(UNKNOWNS):
        gradient[a] = common[a] = 0.0
        for b in range(UNKNOWNS):
            matrix[a, b] = 0.0
    unlikeliness = 1.0
    for i in range(DIRECTIONS):
        if limb.outermost[i] >= 0:
            sigma = limb.sigmas[i] * spread
            limit = _INWARD_OUTLIER_SIGMAS if limb.residuals[i] > 0 else _OUTLIER_SIGMAS
            weight = 1 / (sigma * sigma + (limb.residuals[i] / limit) ** 2)
            weight *= math.sqrt(weight) * sigma * limb.shares[i]  # falls faster than Cauchy's: a moon has no pull
            unlikeliness *= min(1 + (limb.residuals[i] / limb.sigmas[i] / _OUTLIER_SIGMAS) ** 2, _MAX_FACTOR)
            for a in range(UNKNOWNS):
                weighted = weight * limb.jacobian[i, a]
                gradient[a] -= weighted * limb.residuals[i]
                common[a] += weighted * limb.sigmas[i] * _COMMON_SHARE
                for b in range(UNKNOWNS):
                    matrix[a, b] += weighted * limb.jacobian[i, b]
    limb.costs[candidate] = math.log(unlikeliness)  # one logarithm for all planes
    for a in range(3, UNKNOWNS):
        sigma = min(_TURN_SIGMA_RAD[0] * spread**2, _TURN_SIGMA_RAD[1])
        if free_phase and a == UNKNOWNS - 1:
            sigma = _FREE_PHASE_SIGMA_RAD
        matrix[a, a] += 1 / sigma**2
        gradient[a] -= solution[a] / sigma**2
    if not geometry.invert_symmetric(matrix):
        return False
    shift = limb.gradient[2]
    for a in range(UNKNOWNS):
        shift[a] = 0.0
        for b in range(UNKNOWNS):
            solution[a] += matrix[a, b] * gradient[b]
            shift[a] += matrix[a, b] * common[b]
    for a in range(3):
        for b in range(3):
            matrix[a, b] += shift[a] * shift[b]
    return abs(solution[0]) + abs(solution[1]) + abs(solution[2] - work.labels[2]) < 4


@helper
def measure_misfit(limb: Record, candidate: int) -> float:
    """Set `misfit` from the last residuals, and return their typical size in half-widths."""
    count = 0
    for i in range(DIRECTIONS):
        if limb.outermost[i] >= 0:
            limb.sizes[count] = math.sqrt(max(0.0, limb.residuals[i] ** 2 - (1.5 * limb.sigmas[i]) ** 2))
            count += 1
    limb.misfit = 1.15 * ranked(limb.sizes[:count], count * 5 // 8) * math.exp(limb.solutions[candidate, 2])
    for i in range(DIRECTIONS):
        limb.sizes[i] = abs(limb.residuals[i]) if limb.outermost[i] >= 0 else math.inf
    return 1.48 * ranked(limb.sizes, count // 2)
