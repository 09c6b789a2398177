"""The window in a few hundred numbers, with nothing learnt but principal components."""

from celmnav.pipeline.canonical.workspace import WINDOW_PX
from celmnav_ground.descriptors import DESCRIPTORS, Images, add_descriptors
from celmnav_ground.elm.scaling import by_components
from celmnav_ground.graph import Graph, Runner
from celmnav_ground.train.front import CLIP_HIGH, CLIP_LOW
from celmnav_ground.train.windows import Batch

COMPONENTS = 48


def add_components(graph: Graph, sample: Batch, seed: int) -> str:
    """Each descriptor of the window, cut to its principal components in the sample: (batch, descriptor, component)."""

    def between(high: float) -> Images:  # the low limit lies above the glow of real frames
        slope = 1 / (high - CLIP_LOW[0])
        return Images(graph, graph.op("HardSigmoid", "window", alpha=slope, beta=-slope * CLIP_LOW[0]), 1, WINDOW_PX)

    def halved(images: Images) -> Images:
        return Images(graph, images.shrunk(images.value, WINDOW_PX // 2), 1, WINDOW_PX // 2)

    shaded, flat = between(0.9 * CLIP_HIGH[1]), halved(between(1.5 * CLIP_HIGH[0]))
    values = {
        **add_descriptors(flat, ["texture", "convolution"], seed),
        **add_descriptors(halved(shaded), ["intensity"]),
        **add_descriptors(shaded, ["shape"]),
    }
    features = Runner(graph.build(values), batch=16)(**sample.inputs)
    parts = [by_components(features[name], COMPONENTS).to_onnx(graph, values[name]) for name in DESCRIPTORS]
    return graph.op("Reshape", graph.op("Concat", *parts, axis=1), [-1, len(parts), COMPONENTS])
