"""Training recipes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Preset:
    architecture: str | None = None  # unless another is asked for; None suits the data
    learning_rate: float
    is_orthogonal: bool = False  # Muon for weight matrices, and not Adam throughout
    # "anneal": the rate falls to zero. Unless the validation clips must stay out for calibration,
    # it does so without them, and then again with them.
    # "plateau": a tenth of the rate after five idle epochs; the best epoch is kept.
    # "constant": the same rate throughout; the best epoch is kept.
    schedule: Literal["anneal", "plateau", "constant"]
    epochs: int  # at most
    patience: int = 0  # epochs without a better validation loss before stopping; 0 never stops
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    augmented: bool = False
    batch_clips: int | None = None  # by default, as many as fill a batch's steps


PRESETS = {
    "default": Preset(
        learning_rate=8e-3,
        schedule="anneal",
        epochs=24,
        is_orthogonal=True,
        weight_decay=0.05,
        label_smoothing=0.05,
        augmented=True,
    ),
    "ddf-ct": Preset(
        architecture="ddf-ct", learning_rate=0.01, schedule="plateau", epochs=60, patience=12
    ),
    "dual-radar": Preset(
        architecture="lstm",
        learning_rate=0.005,
        schedule="constant",
        epochs=100,
        batch_clips=3,
    ),
    # That paper's baselines.
    "one-image": Preset(learning_rate=5e-4, schedule="constant", epochs=100),
    "two-images": Preset(learning_rate=2e-4, schedule="constant", epochs=50),
}
