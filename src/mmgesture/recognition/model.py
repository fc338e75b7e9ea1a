"""A model is one zip file: `model.json`, three ONNX graphs and its lessons. Nothing is pickled.

steps -> encoder -> embeddings -> spotter:    has a gesture just ended, and how long was it?
                               -> classifier: which one?
"""

import hashlib
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from mmgesture.arrays import Floats
from mmgesture.errors import InputError, concerning
from mmgesture.features.feeds import Feed, open_feed
from mmgesture.features.recipes import Features, Recipe
from mmgesture.features.timeline import CONTEXT_STEPS, ENCODER_STEPS, window
from mmgesture.files import parse_header, staged
from mmgesture.radar.resolution import Resolution
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE
from mmgesture.recognition.confidence import UNCALIBRATED, Calibration, check_threshold
from mmgesture.recognition.graphs import SlidingGraph, open_graph
from mmgesture.recognition.lessons import Lessons

GRAPHS = ("encoder", "spotter", "classifier")
MAX_MODEL_BYTES = 256 << 20
_CARD = "model.json"
_BUNDLED = Path(__file__).parent / "models"


def person_digest(name: str) -> str:
    """Lets evaluation notice a person from training, without a shared model listing names."""
    return hashlib.sha256(name.encode()).hexdigest()[:10]


class Data(BaseModel, frozen=True):
    origin: str
    clips: int
    people: tuple[str, ...]  # see person_digest


class TrainedOn(Data, frozen=True):
    architecture: str
    parameters: int
    preset: str
    epochs: int
    seed: int


class ModelCard(BaseModel, frozen=True):
    format_version: int = 3
    labels: tuple[str, ...] = Field(min_length=1)
    recipe: Recipe
    step_s: float = Field(ge=1e-3, le=10)
    threshold: float = Field(gt=0, le=1)  # the least confidence of an event
    calibration: Calibration = UNCALIBRATED
    agreeing_steps: int = Field(default=3, ge=1, le=8)
    limits: Resolution | None  # the coarsest radar that it accepts
    trained_on: TrainedOn
    adapted_to: tuple[Data, ...] = ()


class Spotting(NamedTuple):
    probability: float
    since_end_steps: float
    duration_steps: float

    @property
    def since_start_steps(self) -> float:
        return max(self.since_end_steps, 0) + max(self.duration_steps, 1)


def best_label(
    scores: Floats, labels: Sequence[str], *, allow_none: bool = False
) -> tuple[str, float]:
    """And its probability among those allowed."""
    scores = (scores + 1e-9) * [allow_none or label != NONE for label in labels]
    return labels[scores.argmax()], float(scores.max() / scores.sum())


class Model:
    def __init__(
        self, card: ModelCard, graphs: Mapping[str, bytes], lessons: Lessons, name: str = "model"
    ) -> None:
        self.card, self.graphs, self.lessons, self.name = card, dict(graphs), lessons, name
        self._encoder = SlidingGraph(graphs["encoder"], ENCODER_STEPS)
        self._spotter = SlidingGraph(graphs["spotter"], CONTEXT_STEPS)
        self._classifier = open_graph(graphs["classifier"])
        self.embedding_size = int(self._spotter.shape[-1])

    @classmethod
    def load(cls, model: str | Path) -> Self:
        """A bundled model by name, or a model file."""
        bundled = {path.stem: path for path in _BUNDLED.glob("*.mmg")}
        path = bundled.get(str(model), Path(model))
        if not path.is_file():
            raise InputError(
                f"{model}: no such model. Give a file from mmgesture train, "
                f"or one of: {', '.join(sorted(bundled))}."
            )
        damaged = InputError(f"{path}: not a model file, or a damaged one. Train it again.")
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(item.file_size for item in archive.infolist()) > MAX_MODEL_BYTES:
                    raise InputError(f"{path}: unpacks to over 256 MB, too large for a model.")
                card = parse_header(ModelCard, archive.read(_CARD), path)
                graphs = {graph: archive.read(f"{graph}.onnx") for graph in GRAPHS}
                arrays = {x[:-4]: archive.read(x) for x in archive.namelist() if x.endswith(".npy")}
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError) as error:
            raise damaged from error
        try:
            lessons = Lessons.of_arrays({x: np.load(BytesIO(data)) for x, data in arrays.items()})
            loaded = cls(card, graphs, lessons, str(model))
            silence = np.zeros((CONTEXT_STEPS, loaded.embedding_size), np.float32)
            loaded.classify(silence, since_start_steps=loaded.spot(silence)[0].since_start_steps)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise damaged from error
        return loaded

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        members = {f"{graph}.onnx": data for graph, data in self.graphs.items()}
        for name, array in self.lessons.as_arrays().items():
            np.save(buffer := BytesIO(), array)
            members[f"{name}.npy"] = buffer.getvalue()
        members[_CARD] = self.card.model_dump_json(indent=1).encode()
        with staged(Path(path), overwrite=overwrite) as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                # A bare ZipInfo has a fixed date, so equal models give equal files.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

    def checked_threshold(self, threshold: float | None) -> float:
        """The one that is given, or the model's own."""
        check_threshold(threshold)
        return threshold or self.card.threshold

    def check_fit(self, resolution: Resolution | None) -> None:
        limits = self.card.limits
        if resolution and limits and (faults := resolution.shortfalls(limits)):
            raise InputError(f"the radar is too coarse for {self.name}: {'; '.join(faults)}.")

    def feed(self, source: Rig | float) -> Feed:
        """What turns a source's frames into the model's input, or the reason why nothing can."""
        with concerning(f"{self.name} does not fit this input"):
            feed = open_feed(self.card.recipe, source)
        self.check_fit(Resolution.of_rig(source) if isinstance(source, Rig) else None)
        return feed

    def encode(self, steps: Features) -> Floats:
        """(step, embedding), for all but the first ENCODER_STEPS - 1."""
        return self._encoder(steps._asdict())

    def spot(self, embeddings: Floats) -> list[Spotting]:
        """For all but the first CONTEXT_STEPS - 1. Zeros stand for time outside the stream."""
        found = []
        for stop, spotted in enumerate(self._spotter({"embeddings": embeddings}), CONTEXT_STEPS):
            for cue in self.lessons.cues:
                _, description = self.examine(embeddings[:stop], float(cue.since_start_steps))
                spotted = cue.corrected(description, spotted)
            found.append(Spotting(*spotted.tolist()))
        return found

    def classify(
        self, embeddings: Floats, *, since_start_steps: float, allow_none: bool = False
    ) -> tuple[str, float]:
        """The label and probability of what began so long before the last embedding."""
        scores = self.scores(embeddings, since_start_steps)
        return best_label(scores, self.card.labels, allow_none=allow_none)

    def scores(self, embeddings: Floats, since_start_steps: float) -> Floats:
        """The probability of each label."""
        scores, *described = self.examine(embeddings, since_start_steps)
        return self.lessons.naming.scores(described[0], scores) if self.lessons.naming else scores

    def examine(self, embeddings: Floats, since_start_steps: float) -> list[Floats]:
        """The classifier's own scores, and from format 2 on, its description of the window."""
        seen = window(embeddings, since_start_steps)
        return list(self._classifier.run(None, {"embeddings": seen}))
