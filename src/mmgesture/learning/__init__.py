"""Networks, training and export. The only user of PyTorch."""

from importlib.util import find_spec

from mmgesture.errors import InputError

if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
    raise InputError(
        'training needs the train extra. In the project\'s folder, run: pip install ".[train]"'
    )
