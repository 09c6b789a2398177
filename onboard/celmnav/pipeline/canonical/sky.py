"""The sky's level and noise, and the body's brightness above it, from the cells."""

import math
from typing import Any

import numpy as np

from celmnav.pipeline.canonical.workspace import RING_SAMPLES
from celmnav.pipeline.jit import helper
from celmnav.pipeline.otsu import otsu
from celmnav.pipeline.state import Record


@helper
def ranked(values: Any, rank: int) -> float:
    """What `sorted(values)[rank]` would be. For a few dozen, counting in vectors beats a sort's branches."""
    low, high = -math.inf, math.inf
    for value in values:
        if low <= value <= high:
            below = up_to = 0
            for index in range(len(values)):
                below += values[index] < value
                up_to += values[index] <= value
            if below <= rank < up_to:
                return value
            low, high = (low, value) if below > rank else (value, high)
    return math.nan


@helper
def measure_sky(work: Record) -> bool:
    """Sample the border of the cells, which the body can hardly cover. False if it is all missing."""
    rows, columns = work.rows, work.columns
    levels, steps = work.samples[0], work.samples[1]
    per_side, count = RING_SAMPLES // 4, 0
    for index in range(RING_SAMPLES):
        along, far = (index // 4 + 0.5) / per_side, index & 1
        across = index & 2
        y = int(along * (rows - 1)) if across else far * (rows - 1)
        x = far * (columns - 1) if across else int(along * (columns - 1))
        for _ in range(min(rows, columns) // 2):  # step in past a masked margin
            beside = work.cells[y + 1, x] if across else work.cells[y, x + 1]
            if math.isfinite(work.cells[y, x] - beside):
                levels[count], steps[count] = work.cells[y, x], abs(work.cells[y, x] - beside)
                count += 1
                break
            y, x = (y, x + 1 - 2 * far) if across else (y + 1 - 2 * far, x)
    if count < 8:
        return False
    # Low quantiles, scaled as for Gaussian noise, so that a body on half of the border changes little.
    work.sky_dn = ranked(levels[:count], count * 2 // 5)
    work.cell_noise_dn = 1.05 * ranked(steps[:count], count // 2)
    work.sky_spread_dn = max(work.cell_noise_dn, 0.97 * (work.sky_dn - ranked(levels[:count], count // 10)))
    return True


@helper
def peak_dn(work: Record) -> float:
    """The brightest level that a whole block of 2 x 2 cells reaches, which no hot pixel or streak does."""
    peak = np.float32(work.sky_dn)
    step = 2 if work.rows > 32 else 1
    highest = work.warped_row.reshape(-1)  # a column's own maximum vectorises, where a single one would not
    for x in range(len(highest)):
        highest[x] = peak
    blocks = min(work.columns // 2, len(highest))
    for y in range(0, work.rows - 1, step):
        upper, lower = work.cells[y], work.cells[y + 1]
        for x in range(blocks):
            a, b, c, d = upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]
            a, c = (a if a < b else b), (c if c < d else d)
            a = a if a < c else c
            highest[x] = a if a > highest[x] else highest[x]
    for x in range(blocks):
        peak = highest[x] if highest[x] > peak else peak
    return float(peak)


@helper
def bright_class_dn(work: Record, top_dn: float) -> float:
    """The mean above the sky of Otsu's brighter class."""
    histogram = work.histogram
    last = len(histogram) - 1
    for level in range(last + 1):
        histogram[level] = 0
    sky, scale = np.float32(work.sky_dn), np.float32(last / (top_dn - work.sky_dn))
    step = 1 + min(work.rows, work.columns) // 48
    for y in range(0, work.rows, step):
        for x in range(0, work.columns, step):
            value = (work.cells[y, x] - sky) * scale
            histogram[int(min(value, last) + 0.5) if value > 0 else 0] += 1
    count = moment = 0
    for level in range(otsu(histogram) + 1, last + 1):
        count += histogram[level]
        moment += level * histogram[level]
    return moment / count / float(scale) if count else 0.0
