"""Hand gestures from a millimetre-wave radar, from raw bytes to events.

Names load on first use, so that the command starts quickly and only training needs PyTorch.
"""

import os

import lazy_loader

# ONNX Runtime reports to its maker over the network unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
