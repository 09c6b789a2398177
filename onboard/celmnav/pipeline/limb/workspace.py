"""The limb solver's memory, and the sizes that a model's `limb` entry must have."""

import numpy as np

from celmnav.pipeline.canonical.workspace import TILE_CELLS

DIRECTIONS = 48
HALF_ARC_RAD = np.radians(86)  # either side of the Sun's direction in the image
MAX_POINTS = 4 * TILE_CELLS
PROFILE_OFFSETS = (
    -2.0,
    -1.2,
    -0.6,
    0.0,
    0.6,
    1.2,
    3.2,
)  # where the edge model reads a profile, from its steepest point
EDGE_FEATURES = 2 * len(PROFILE_OFFSETS) + 10
EDGE_UNITS = 32
CUBE_CELLS = 64  # along one edge of the cube map from direction to hull vertex
MAX_HULL_VERTICES = 6 * (CUBE_CELLS + 1) ** 2
PHASES = 184  # tried when only the pole is known; a multiple of the vector width
LATITUDES = 91
CANDIDATES = 4
UNKNOWNS = 6  # three labels, and a small turn of the body

LIMB = np.dtype(
    [
        # From the model.
        ("vertices", "f4", (MAX_HULL_VERTICES, 3)),  # in body radii
        ("cube_map", "u2", (6, CUBE_CELLS + 1, CUBE_CELLS + 1)),
        ("support_table", "f4", (LATITUDES, 2 * PHASES + 2)),
        ("weights_1", "f4", (EDGE_UNITS, EDGE_FEATURES + 1)),  # the last column is the bias
        ("weights_2", "f4", (EDGE_UNITS, EDGE_UNITS + 1)),
        ("weights_3", "f4", (2, EDGE_UNITS + 1)),
        ("variance_scale", "f8", (3,)),  # for each state of knowledge
        ("normals", "f4", (2, DIRECTIONS)),
        # Edge points.
        ("depths", "i4", (TILE_CELLS,)),
        ("profile", "f4", (1024,)),
        ("stride_px", "i8"),
        ("point_count", "i8"),
        ("points", "f4", (2, MAX_POINTS)),  # on the virtual plane, in half-widths
        ("point_shapes", "f4", (MAX_POINTS, len(PROFILE_OFFSETS))),
        ("point_contrasts", "f4", (MAX_POINTS,)),
        ("point_phases", "f4", (MAX_POINTS,)),
        ("point_sides", "i4", (MAX_POINTS,)),
        ("side_axes", "f8", (4, 2)),  # each scan's outward direction on the virtual plane
        # Tangent planes.
        ("outermost", "i4", (DIRECTIONS,)),
        ("reach", "f4", (DIRECTIONS,)),
        ("features", "f4", (EDGE_FEATURES, DIRECTIONS)),
        ("hidden", "f4", (2, EDGE_UNITS, DIRECTIONS)),
        ("corrections", "f4", (2, DIRECTIONS)),
        ("planes", "f8", (DIRECTIONS, 3)),
        ("sigmas", "f8", (DIRECTIONS,)),  # in half-widths; infinite where there is no plane
        ("shares", "f8", (DIRECTIONS,)),  # of its weight that a plane keeps, when others rest on the same point
        ("plane_count", "i8"),
        # The search for the rotation phase.
        ("search_support", "f4", (DIRECTIONS // 2, PHASES)),
        ("search_sums", "f4", (9, PHASES)),
        ("search_steps", "f4", (3, PHASES)),
        ("search_costs", "f4", (PHASES,)),
        # The fit.
        ("body_from_virtual", "f8", (3, 3)),
        ("turned", "f8", (3, 3)),
        ("starts", "f8", (CANDIDATES,)),
        ("solutions", "f8", (CANDIDATES, UNKNOWNS)),
        ("costs", "f8", (CANDIDATES,)),
        ("odds", "f8", (CANDIDATES,)),  # of each candidate against the best
        ("residuals", "f8", (DIRECTIONS,)),
        ("sizes", "f8", (DIRECTIONS,)),
        ("jacobian", "f8", (DIRECTIONS, UNKNOWNS)),
        ("normal_matrix", "f8", (UNKNOWNS, UNKNOWNS)),
        ("gradient", "f8", (3, UNKNOWNS)),
        ("spread", "f8"),  # of the residuals, in their own sigmas
        ("misfit", "f8"),  # what the sigmas do not explain of them, in body radii
        ("labels", "f8", (3,)),
        ("covariance", "f8", (3, 3)),
    ],
    align=True,
)
