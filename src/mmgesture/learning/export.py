"""From a trained pipeline to the ONNX graphs of a model file."""

import logging
import warnings

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import CONTEXT_STEPS, ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Shape
from mmgesture.learning.pipeline import Pipeline
from mmgesture.recognition.model import GRAPHS


class _Method(nn.Module):
    def __init__(self, pipeline: Pipeline, name: str) -> None:
        super().__init__()
        self.pipeline, self.name = pipeline, name

    def forward(self, *inputs: Tensor) -> object:
        return getattr(self.pipeline, self.name)(*inputs)


def export_graphs(pipeline: Pipeline, shape: Shape) -> dict[str, bytes]:
    return {name: export_graph(pipeline, shape, name) for name in GRAPHS}


def export_graph(pipeline: Pipeline, shape: Shape, name: str) -> bytes:
    """The encoder and the spotter take any number of steps, unless the network fixes it."""
    size, steps = pipeline.network.embedding_size, ENCODER_STEPS + 1
    method, shapes = {
        "encoder": ("encode", {"maps": (steps, *shape), "profile": (steps, shape[1])}),
        "spotter": ("spot", {"embeddings": (CONTEXT_STEPS, size)}),
        "classifier": ("classify", {"embeddings": (WINDOW_STEPS, size)}),
    }[name]
    examples = tuple(torch.zeros(each) for each in shapes.values())
    lengths = None if name == "classifier" else (({0: torch.export.Dim.AUTO},) * len(examples),)
    # The exporter talks about its own internals, which users can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Method(pipeline, method).eval(),
            examples,
            input_names=list(shapes),
            dynamic_shapes=lengths,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    # Its notes hold stack traces, and with them the trainer's file paths.
    graph = proto.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        item.ClearField("metadata_props")
    return bytes(proto.SerializeToString())
