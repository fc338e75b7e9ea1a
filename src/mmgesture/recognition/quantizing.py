"""A model with its weights in 8 bits, for devices with little storage."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.errors import require
from mmgesture.recognition.model import Model, as_model

_LEAST_WEIGHTS = 2500  # smaller layers are mostly the first and last, where rounding costs most


def quantize(model: str | Path | Model) -> Model:
    """It keeps what it was taught, but not what `adapt` would need to teach it more."""
    require("train", "quantizing", "onnx")
    model = as_model(model)
    graphs = {name: _quantized(graph) for name, graph in model.graphs.items()}
    return Model(model.card, graphs, replace(model.lessons, memory=None), model.name)


def _quantized(data: bytes) -> bytes:
    from onnx import TensorProto, helper, load_from_string, numpy_helper

    proto = load_from_string(data)
    graph = proto.graph
    # Only what is learned: a table of places, such as a deformable layer's taps, must stay exact.
    weighted = {"Conv", "Gemm", "MatMul", "LSTM", "GRU"}
    learned = {name for node in graph.node if node.op_type in weighted for name in node.input}
    for tensor in [x for x in graph.initializer if x.name in learned]:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if tensor.data_type == TensorProto.FLOAT and weights.size >= _LEAST_WEIGHTS:
            axes = [x for x in range(weights.ndim) if 16 * weights.shape[x] <= weights.size]
            if not axes:
                continue
            _, axis, counts, steps = min(_rounded(weights, axis) for axis in axes)
            tensor.CopyFrom(numpy_helper.from_array(counts, f"{name}.int8"))
            graph.initializer.append(numpy_helper.from_array(steps, f"{name}.step"))
            inputs = [f"{name}.int8", f"{name}.step"]
            graph.node.insert(0, helper.make_node("DequantizeLinear", inputs, [name], axis=axis))
    graph.ClearField("value_info")
    return bytes(proto.SerializeToString())


def _rounded(weights: Floats, axis: int) -> tuple[float, int, Array, Floats]:
    """With a step for each index along the axis: the squared error, the axis, counts and steps."""
    others = tuple(x for x in range(weights.ndim) if x != axis)
    steps = np.abs(weights).max(axis=others, keepdims=True, initial=1e-20) / 127
    counts = np.rint(weights / steps)
    error = float(np.sum((counts * steps - weights) ** 2))
    return error, axis, counts.astype(np.int8), steps.ravel()
