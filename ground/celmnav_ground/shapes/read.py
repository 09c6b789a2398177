"""A mesh file to a closed, centred Shape."""

from os import PathLike
from pathlib import Path

import numpy as np

from celmnav.errors import InputError
from celmnav_ground.shapes.read_formats import BadMesh, read_mesh
from celmnav_ground.shapes.repair import repair
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.shapes.thin import thin

KM_PER_UNIT = {"km": 1.0, "m": 0.001}
DETAILED_FACES = 1_000_000  # more are decimated: no camera that sees the whole body resolves them


def read_shape(
    path: str | PathLike[str], units: str = "km", keep_origin: bool = False, max_faces: int = DETAILED_FACES
) -> Shape:
    """Read OBJ, PLY, STL, a PDS plate table or a SPICE DSK; weld it, wind it outward and centre it on its mass."""
    path = Path(path)
    if units.lower() not in KM_PER_UNIT:
        raise InputError("units", f"{units!r} is unknown", f"use one of {', '.join(KM_PER_UNIT)}")
    if not path.is_file():
        raise InputError(path, "there is no such file", "give a mesh file")
    try:
        vertices, faces = repair(*read_mesh(path))
    except BadMesh as error:
        raise InputError(path, str(error), error.cure) from None
    if len(faces) > 2.5 * max_faces:
        vertices, faces = thin(vertices, faces, round(1.5 * max_faces))
    shape = Shape(vertices * KM_PER_UNIT[units.lower()], faces.astype(np.int32), path.stem)
    if keep_origin and np.linalg.norm(shape.centre_of_mass_km) > shape.radius_km:
        raise InputError(path, "its origin is more than a radius from its centre", "leave out --keep-origin")
    return (shape if keep_origin else shape.centred()).collapsed(max_faces)


def describe(shape: Shape) -> str:
    """One line on a body's size and origin, by which a wrong unit shows."""
    extents = " x ".join(f"{extent:.4g}" for extent in np.ptp(shape.vertices_km, axis=0))
    offset = ", ".join(f"{part:.3g}" for part in shape.removed_offset_km)
    origin = f"centre-of-mass offset ({offset}) km removed" if shape.removed_offset_km.any() else "origin kept"
    return f"{shape.name}: {extents} km, mean radius {shape.radius_km:.4g} km, {len(shape.faces):,} faces; {origin}"
