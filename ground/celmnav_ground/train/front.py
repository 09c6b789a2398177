"""The start of every method's graph, and what a method hands back."""

from typing import NamedTuple

import numpy as np

from celmnav.pipeline.canonical.workspace import WINDOW_PX
from celmnav.pipeline.state import POLE_AND_PHASE
from celmnav_ground.graph import Graph
from celmnav_ground.layers import Pool
from celmnav_ground.train.windows import side_mask

PICTURE_PX = WINDOW_PX // 2
# In body means. The first channel is nearly a silhouette, which photometry hardly changes; the second is the shading.
# Both lie above the glow of real frames.
CLIP_LOW, CLIP_HIGH = np.array([0.12, 0.2]), np.array([0.42, 1.5])


class Fitted(NamedTuple):
    """A method's graph, and the names in it of `labels` and `log_sigmas`. Without `novelty`, one is learnt."""

    graph: Graph
    outputs: dict[str, str]
    evidence: str | None = None  # a few hundred features to learn it from; by default, the image descriptors


class Front(NamedTuple):
    graph: Graph
    picture: str  # (batch, 2, 32, 32), from 0 to 1
    side: str


def front(known: int = POLE_AND_PHASE) -> Front:
    """A new graph that clips the window before it averages it down, and drops knowledge that training lacked."""
    graph, low, span = (
        Graph.for_navigation(WINDOW_PX),
        CLIP_LOW.reshape(2, 1, 1),
        (CLIP_HIGH - CLIP_LOW).reshape(2, 1, 1),
    )
    channels = [graph.op("Clip", "window", *limits) for limits in zip(CLIP_LOW, CLIP_HIGH, strict=True)]
    pooled = Pool().to_onnx(graph, graph.op("Concat", *channels, axis=1))
    picture = graph.op("Mul", graph.op("Sub", pooled, low), 1 / span)
    return Front(graph, picture, "side" if known == POLE_AND_PHASE else graph.op("Mul", "side", side_mask(known)))
