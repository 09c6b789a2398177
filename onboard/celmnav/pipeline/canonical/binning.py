"""Averaging part of a frame into square cells. This is the only pass over many pixels."""

import math
from typing import Any

import numpy as np

from celmnav.pipeline.jit import helper, kernel
from celmnav.pipeline.prefetch import prefetch
from celmnav.pipeline.state import Record, Records

_MAX_FLOAT = float(np.finfo(np.float32).max)
_LINES_AHEAD = 4


@helper
def _halve(source: Any, target: Any, count: int) -> None:
    for index in range(count):
        target[index] = np.float32(source[2 * index]) + np.float32(source[2 * index + 1])


@helper
def _mend_row(frame: Any, work: Record, cell_row: int, row_step: int, totals: Any, counts: Any) -> None:
    """Average again the cells that hold NaN or infinity, without those pixels."""
    bin_px, cells, limit = work.bin_px, work.cells[cell_row], np.float32(_MAX_FLOAT)
    top, share = work.top_px + cell_row * bin_px, np.float32(1 / bin_px)  # in shares, so that no sum overflows
    span = work.columns * bin_px
    for x in range(span):
        totals[x] = counts[x] = 0
    for y in range(top, min(top + bin_px, frame.shape[0]), row_step):
        line = frame[y, work.left_px : work.left_px + span]
        for x in range(len(line)):
            value = np.float32(line[x])
            totals[x] += value * share if abs(value) <= limit else np.float32(0)
            counts[x] += share if abs(value) <= limit else np.float32(0)
    for column in range(work.columns):
        if not abs(cells[column]) <= limit:
            total = count = 0.0
            for x in range(np.uint64(column * bin_px), np.uint64((column + 1) * bin_px)):
                total += totals[x]
                count += counts[x]
            cells[column] = total / count if count else math.nan
            work.holes += count == 0


@kernel
def bin_region(frame: Any, workspace: Records, sums: Any, halves: Any, row_step: int) -> None:
    """Fill the cells from every `row_step`-th row. The bin is a power of two, so every loop vectorises.

    `sums` is a line wide enough for this pixel type's sums, and `halves` two lines of float32.
    """
    work = workspace[0]
    height, width = frame.shape
    bin_px, columns = work.bin_px, work.columns
    span = columns * bin_px
    inside = min(span, width - work.left_px)
    scale = np.float32(row_step / bin_px**2)
    work.holes = 0
    for cell_row in range(work.rows):
        for step in range(bin_px // row_step):
            y = min(work.top_px + cell_row * bin_px + step * row_step + row_step // 2, height - 1)
            line = frame[y, work.left_px :]
            prefetch(frame[min(y + _LINES_AHEAD * row_step, height - 1), work.left_px : work.left_px + inside])
            if step == 0:
                for x in range(inside):
                    sums[x] = line[x]
            else:
                for x in range(inside):
                    sums[x] += line[x]
        for x in range(inside, span):  # a cell that overhangs the frame repeats the last pixel
            sums[x] = sums[inside - 1]
        cells = work.cells[cell_row]
        if bin_px == 1:
            for x in range(columns):
                cells[x] = sums[x]
        else:
            count, current = span // 2, 0
            _halve(sums, halves[0], count)
            while count > columns:
                count //= 2
                _halve(halves[current], halves[1 - current], count)
                current = 1 - current
            summed = halves[current]
            for x in range(columns):
                cells[x] = summed[x] * scale
        if frame.itemsize == 4:
            sound = 0
            for x in range(columns):
                sound += abs(cells[x]) <= np.float32(_MAX_FLOAT)
            if sound < columns:
                _mend_row(frame, work, cell_row, row_step, halves[0], halves[1])
