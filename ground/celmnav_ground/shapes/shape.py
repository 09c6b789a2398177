"""A body's triangle mesh, in its own axes (AS)."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import fast_simplification
import numpy as np
from numpy.typing import NDArray

from celmnav.errors import InputError

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Shape:
    """A closed mesh, wound anticlockwise as seen from outside. Its arrays are read-only."""

    vertices_km: Floats
    faces: NDArray[np.int32]
    name: str = "body"
    removed_offset_km: Floats = field(default_factory=lambda: np.zeros(3))
    """Where the centre of mass was in the source's coordinates, once `centred` has moved it."""

    def __post_init__(self) -> None:
        for key, dtype in (("vertices_km", "f8"), ("faces", "i4"), ("removed_offset_km", "f8")):
            array = np.array(getattr(self, key), dtype=dtype, order="C")
            array.flags.writeable = False
            object.__setattr__(self, key, array)
        vertices, faces = self.vertices_km, self.faces
        if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or len(faces) < 4:
            raise InputError(self.name, "not a mesh of at least 4 triangles", "give a closed mesh")
        if not np.isfinite(vertices).all():
            raise InputError(self.name, "a vertex is not finite", "repair the mesh")
        # The renderer's kernels do not check their indices.
        if faces.min() < 0 or faces.max() >= len(vertices):
            raise InputError(self.name, "a face names a vertex that is missing", "repair the mesh")

    @cached_property
    def face_areas_km2(self) -> Floats:
        """Each face's outward normal times its area."""
        a, b, c = (self.vertices_km[corner] for corner in self.faces.T)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def vertex_normals(self) -> Floats:
        """Unit normals, weighted by the areas of the faces around each vertex."""
        corners, areas = self.faces.ravel(), np.repeat(self.face_areas_km2, 3, axis=0)
        sums = [np.bincount(corners, axis, len(self.vertices_km)) for axis in areas.T]
        return unit(np.stack(sums, axis=1))

    @cached_property
    def _mass(self) -> tuple[float, Floats]:
        # Tetrahedra from a point inside the mesh keep their precision when the origin is far away.
        apex = self.vertices_km.mean(axis=0)
        middles = self.vertices_km[self.faces].mean(axis=1) - apex
        volumes = np.einsum("ij,ij->i", middles, self.face_areas_km2) / 3
        volume = float(volumes.sum())
        if volume == 0:
            raise InputError(self.name, "the mesh encloses no volume", "give a closed mesh")
        return volume, apex + 0.75 * (volumes[:, None] * middles).sum(axis=0) / volume

    @property
    def volume_km3(self) -> float:
        """Negative when the mesh is wound inside out."""
        return self._mass[0]

    @property
    def centre_of_mass_km(self) -> Floats:
        """At uniform density."""
        return self._mass[1].copy()

    @property
    def radius_km(self) -> float:
        """Radius of the sphere of equal volume."""
        return float(np.cbrt(0.75 * abs(self.volume_km3) / np.pi))

    @cached_property
    def bounding_radius_km(self) -> float:
        """Distance from the origin to the farthest vertex."""
        return float(np.linalg.norm(self.vertices_km, axis=1).max())

    def centred(self) -> Shape:
        """The same body with its origin on the centre of mass."""
        offset_km = self.centre_of_mass_km
        return replace(
            self,
            vertices_km=self.vertices_km - offset_km,
            removed_offset_km=self.removed_offset_km + offset_km,
        )

    def scaled(self, factor: float) -> Shape:
        """The body enlarged about its origin."""
        return replace(
            self,
            vertices_km=self.vertices_km * factor,
            removed_offset_km=self.removed_offset_km * factor,
        )

    def collapsed(self, faces: int) -> Shape:
        """At most about this many faces, by collapsing edges."""
        if len(self.faces) <= faces:
            return self
        vertices, corners = fast_simplification.simplify(self.vertices_km.copy(), self.faces.copy(), target_count=faces)
        return replace(self, vertices_km=vertices, faces=corners)


def unit(vectors: Floats) -> Floats:
    """Vectors along the last axis scaled to length 1; zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
