"""Training recipes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Preset:
    architecture: str  # unless another is asked for
    learning_rate: float
    # "anneal": a constant rate until validation stalls, then down to zero, on the validation
    # people too. "plateau": a tenth of the rate after five idle epochs; the best epoch is kept.
    schedule: Literal["anneal", "plateau"]
    epochs: int  # at most
    patience: int  # epochs without a better validation loss before stopping
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    augmented: bool = False


PRESETS = {
    "default": Preset(
        architecture="range-flow",
        learning_rate=4e-3,
        schedule="anneal",
        epochs=40,
        patience=10,
        weight_decay=0.05,
        label_smoothing=0.05,
        augmented=True,
    ),
    "ddf-ct": Preset(
        architecture="ddf-ct", learning_rate=0.01, schedule="plateau", epochs=60, patience=12
    ),
}
