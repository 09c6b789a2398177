"""Bringing any array to one of the three layouts that the kernels are compiled for."""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from celmnav.camera import Camera
from celmnav.pipeline import jit

Frame = NDArray[Any]
PIXEL_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32))
# Read-only, which writable arrays convert to at no cost.
FRAME_TYPES = tuple(types.Array(getattr(types, kind.name), 2, "C", readonly=True) for kind in PIXEL_TYPES)
_BAND = 8  # lines that the cache can hold at once, even at a stride that is a power of two


@jit.kernel
def _transpose(source: Any, target: Any) -> None:
    """Several times as fast as NumPy's, which reads one pixel from every line in turn."""
    height, width = target.shape
    whole = width - width % _BAND
    for top in range(0, height, 8 * _BAND):
        rows = target[top : top + 8 * _BAND]
        for left in range(0, whole, _BAND):
            band = source[left : left + _BAND, top:]
            for y in range(len(rows)):
                line = rows[y, left:]
                for x in range(_BAND):
                    line[x] = band[x, y]
    for x in range(whole, width):
        for y in range(height):
            target[y, x] = source[x, y]


def _buffers(shape: tuple[int, int]) -> dict[np.dtype, Frame]:
    memory = np.empty(shape, np.float32).reshape(-1)  # costs nothing until it is first used
    return {kind: memory.view(kind)[: memory.size].reshape(shape) for kind in PIXEL_TYPES}


def _is_readable(frame: Frame) -> bool:
    """Whether a kernel can take it as it is."""
    return frame.dtype in PIXEL_TYPES and frame.flags.c_contiguous and frame.flags.aligned


def _filled(buffer: Frame, frame: Frame) -> Frame:
    with np.errstate(all="ignore"):
        np.copyto(buffer, frame, casting="unsafe")
    return buffer


class Stager:
    """Passes a frame through untouched if it can, and otherwise copies it to a buffer made at start-up.

    Pixels that are masked, by the camera or by a NumPy masked array, become NaN.
    """

    def __init__(self, camera: Camera) -> None:
        self._shape = (camera.height, camera.width)
        self._buffers, self._turned = _buffers(self._shape), _buffers((camera.width, camera.height))
        self._ignored = None if camera.mask is None or camera.mask.all() else ~camera.mask

    @staticmethod
    def compile() -> None:
        """Do now what the first frame that is stored by columns would do."""
        jit.freeze(_transpose, *[(frame, frame.copy(readonly=False)) for frame in FRAME_TYPES])

    def __call__(self, image: Any) -> Frame | None:
        """The frame, or None if the image is not an array of real numbers of the camera's size."""
        try:
            frame = np.asarray(image)
        except (TypeError, ValueError):
            return None
        if frame.shape != self._shape:
            if frame.shape != (*self._shape, 1):
                return None
            frame = frame[..., 0]
        own_mask = getattr(image, "mask", None) if frame is not image else None
        unmasked = self._ignored is None and not isinstance(own_mask, np.ndarray)
        if unmasked and _is_readable(frame):
            return frame
        if frame.dtype.kind not in "buif":
            return None
        kind = frame.dtype.newbyteorder("=")
        kind = kind if unmasked and kind in PIXEL_TYPES else PIXEL_TYPES[-1]
        buffer, columns = self._buffers[kind], frame.T
        if abs(frame.strides[0]) >= abs(frame.strides[1]):
            _filled(buffer, frame)
        elif columns.dtype == kind and _is_readable(columns):
            _transpose(columns, buffer)
        else:
            _transpose(_filled(self._turned[kind], columns), buffer)
        for mask in self._ignored, own_mask:
            if isinstance(mask, np.ndarray):
                np.copyto(buffer, np.nan, where=mask.reshape(self._shape))
        return buffer
