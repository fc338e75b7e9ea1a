"""Networks, training and export. The only user of PyTorch."""

from mmgesture.errors import require

require("train", "training", "torch", "onnx", "onnxscript")
