"""Running a model's ONNX graphs."""

from collections.abc import Mapping

import numpy as np
import onnxruntime

from mmgesture.arrays import Floats


def open_graph(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The graphs are so small that waking threads would cost more than it saves.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Weights in int8 are then unpacked once, and not on every call.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class SlidingGraph:
    """Gives a row for each step that has `reach` steps up to and including itself."""

    def __init__(self, graph: bytes, reach: int) -> None:
        self._session, self._reach = open_graph(graph), reach
        inputs = self._session.get_inputs()
        self._names, self.shape = [each.name for each in inputs], inputs[0].shape
        self.row_shapes = {each.name: tuple(each.shape[1:]) for each in inputs}
        self.output_size = self._session.get_outputs()[0].shape[-1]

    def __call__(self, given: Mapping[str, Floats]) -> Floats:
        inputs = {name: given[name] for name in self._names}
        count, reach = len(given[self._names[0]]), self._reach
        if not isinstance(self.shape[0], int):
            return self._run(inputs)[reach - 1 - count :]
        # Up to format 2, and for a network that fixes its length, a call serves one step.
        windows = (slice(stop - reach, stop) for stop in range(reach, count + 1))
        return np.array([self._run({x: y[at] for x, y in inputs.items()})[-1] for at in windows])

    def _run(self, inputs: Mapping[str, Floats]) -> Floats:
        return np.array(self._session.run(None, inputs)[0], ndmin=2, copy=None)
