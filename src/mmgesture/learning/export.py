"""From a trained pipeline to the ONNX graphs of a model file."""

import logging
import warnings
from collections.abc import Mapping
from contextlib import suppress

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import CONTEXT_STEPS, ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Shape
from mmgesture.learning.pipeline import Pipeline
from mmgesture.recognition.graphs import SlidingGraph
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
    size = pipeline.network.embedding_size
    if name == "classifier":
        return _export(_Method(pipeline, "classify"), {"embeddings": (size,)}, WINDOW_STEPS)
    if name == "spotter":
        return _export(_Method(pipeline, "spot"), {"embeddings": (size,)}, CONTEXT_STEPS, True)
    encoder, rows = _Method(pipeline, "encode").eval(), {"maps": shape, "profile": shape[1:2]}
    # A user's network may defeat the exporter's reasoning about lengths, or worse, fool it.
    with suppress(Exception):
        graph = _export(encoder, rows, ENCODER_STEPS + 1, True)
        for steps in (ENCODER_STEPS, 3 * ENCODER_STEPS):
            given = {
                x: torch.rand(steps, *row, generator=torch.Generator()) for x, row in rows.items()
            }
            found = SlidingGraph(graph, ENCODER_STEPS)({x: y.numpy() for x, y in given.items()})
            torch.testing.assert_close(
                torch.tensor(found), encoder(*given.values()), atol=1e-2, rtol=1e-2
            )
        return graph
    return _export(encoder, rows, ENCODER_STEPS)


def _export(
    module: nn.Module, rows: Mapping[str, tuple[int, ...]], steps: int, any_length: bool = False
) -> bytes:
    """`rows` gives each input's shape for one step."""
    examples = tuple(torch.zeros(steps, *row) for row in rows.values())
    lengths = (({0: torch.export.Dim.AUTO},) * len(rows),) if any_length else None
    # The exporter talks about its own internals, which users can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            examples,
            input_names=list(rows),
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
