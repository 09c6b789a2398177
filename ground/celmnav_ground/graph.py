"""Building ONNX graphs directly, which gives reproducible files that old boards can load."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from celmnav.model import METADATA_KEY, SIDE_INPUTS, Model, encode_metadata, seal
from celmnav.runtime import open_session

IR_VERSION = 8
OPSET = 17


def _reads(node: onnx.NodeProto) -> list[str]:
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return [*node.input, *(name for each in inner for name in _reads(each))]


class Graph:
    """Values are named by strings. Any other input of an operation becomes a constant."""

    def __init__(self, **input_shapes: Sequence[int]) -> None:
        """Each keyword is a float32 input, with its shape after the batch axis."""
        self.input_shapes = input_shapes
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._count = 0

    @classmethod
    def for_navigation(cls, window_px: int) -> "Graph":
        """With the inputs `window` and `side`, which every navigation model has."""
        return cls(window=(1, window_px, window_px), side=(SIDE_INPUTS,))

    def constant(self, value: ArrayLike) -> str:
        """Floats are stored as float32; float16 arrays stay so in the file, and are widened on loading."""
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return self.op("Cast", name, to=onnx.TensorProto.FLOAT) if array.dtype == np.float16 else name

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add an ONNX operation with one output, and return that output's name."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"v{self._count}"
        self._count += 1
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def either(self, condition: str, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        """The value of one of two functions that add operations. Only that one's are run."""
        branches = {}
        for name, build in ("then_branch", then), ("else_branch", otherwise):
            outer, self._nodes = self._nodes, []
            result = helper.make_tensor_value_info(self.op("Identity", build()), onnx.TensorProto.FLOAT, None)
            branches[name], self._nodes = helper.make_graph(self._nodes, name, [], [result]), outer
        return self.op("If", condition, **branches)

    def build(self, outputs: Mapping[str, str], metadata: Mapping[str, str] | None = None) -> bytes:
        """The serialised graph with these outputs (public name: value), less all that they do not need."""
        nodes = self._nodes + [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        needed, kept = set(outputs), []
        for node in reversed(nodes):
            if node.output[0] in needed:
                needed.update(_reads(node))
                kept.append(node)
        graph = helper.make_graph(
            kept[::-1],
            "celmnav",
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
                for name, shape in self.input_shapes.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [constant for constant in self._constants if constant.name in needed],
        )
        model = helper.make_model(
            graph, producer_name="celmnav", ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
        )
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)  # gives the outputs their types
        del model.graph.value_info[:]
        for output in model.graph.output:  # inference loses the axis's name in a Reshape or an If
            for axis in output.type.tensor_type.shape.dim[:1]:
                axis.dim_param = "batch"
        helper.set_model_props(model, dict(metadata or {}))
        return model.SerializeToString()

    def model(self, outputs: Mapping[str, str], metadata: dict[str, Any]) -> Model:
        """A sealed navigation model. The outputs are `labels`, `log_sigmas` and perhaps `novelty`."""
        return Model.from_bytes(seal(self.build(outputs, {METADATA_KEY: encode_metadata(metadata)})))


class Runner:
    """Runs a serialised graph over arrays in small batches. Threads may share one."""

    def __init__(self, graph: bytes, batch: int = 64) -> None:
        self._session, self._batch = open_session(graph), batch
        self._names = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Each output for all rows."""
        count = len(next(iter(inputs.values())))
        results: dict[str, NDArray[Any]] = {}
        for start in range(0, count, self._batch):
            rows = slice(start, start + self._batch)
            feed = {name: np.ascontiguousarray(array[rows], np.float32) for name, array in inputs.items()}
            for name, part in zip(self._names, self._session.run(None, feed), strict=True):
                if name not in results:
                    results[name] = np.empty((count, *part.shape[1:]), part.dtype)
                results[name][rows] = part
        return results
