"""From a trained pipeline to the ONNX graphs of a model file."""

import logging
import warnings

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import CONTEXT_STEPS, ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Shape
from mmgesture.learning.pipeline import Pipeline


class _Method(nn.Module):
    def __init__(self, pipeline: Pipeline, name: str) -> None:
        super().__init__()
        self.pipeline, self.name = pipeline, name

    def forward(self, *inputs: Tensor) -> object:
        return getattr(self.pipeline, self.name)(*inputs)


def export_graphs(pipeline: Pipeline, shape: Shape) -> dict[str, bytes]:
    size = pipeline.network.embedding_size
    steps = {"maps": (ENCODER_STEPS, *shape), "profile": (ENCODER_STEPS, shape[1])}
    return {
        "encoder": _export(_Method(pipeline, "encode"), steps),
        "spotter": _export(_Method(pipeline, "spot"), {"embeddings": (CONTEXT_STEPS, size)}),
        "classifier": _export(_Method(pipeline, "classify"), {"embeddings": (WINDOW_STEPS, size)}),
    }


def _export(module: nn.Module, shapes: dict[str, tuple[int, ...]]) -> bytes:
    examples = tuple(torch.zeros(shape) for shape in shapes.values())
    # The exporter talks about its own internals, which users can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(), examples, input_names=list(shapes), opset_version=18, verbose=False
        )
    assert program is not None
    proto = program.model_proto
    # Its notes hold stack traces, and with them the trainer's file paths.
    graph = proto.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        item.ClearField("metadata_props")
    return bytes(proto.SerializeToString())
