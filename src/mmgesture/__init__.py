"""Hand gestures from a millimetre-wave radar, from raw bytes to events.

Names load on first use, so that the command starts quickly and only training needs PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
