"""A model is one zip file: `model.json`, three ONNX graphs and its lessons. Nothing is pickled.

steps -> encoder -> embeddings -> spotter:    has a gesture just ended, and how long was it?
                               -> classifier: which one?
"""

import hashlib
import zipfile
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from mmgesture.arrays import Floats
from mmgesture.errors import InputError, concerning
from mmgesture.features.feeds import Feed, open_feed
from mmgesture.features.recipes import Features, Recipe, fits
from mmgesture.features.timeline import CONTEXT_STEPS, ENCODER_STEPS, window
from mmgesture.files import parse_header, staged
from mmgesture.formats.npz import DAMAGE, read_member
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.resolution import Resolution
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE
from mmgesture.recognition.confidence import UNCALIBRATED, Calibration, check_threshold
from mmgesture.recognition.graphs import SlidingGraph, open_graph
from mmgesture.recognition.lessons import Lessons
from mmgesture.recognition.reach import Reach

GRAPHS = ("encoder", "spotter", "classifier")
MAX_MODEL_BYTES = 256 << 20
SHORTEST_STEP_S, LONGEST_STEP_S = 1e-3, 10.0
_WIDEST_EMBEDDING = 1 << 16
_CARD = "model.json"
_BUNDLED = Path(__file__).parent / "models"


def person_digest(name: str) -> str:
    """Lets evaluation notice a person from training, without a shared model listing names."""
    return hashlib.sha256(name.encode()).hexdigest()[:10]


class Data(BaseModel, frozen=True):
    origin: str
    clips: int
    people: tuple[str, ...]  # see person_digest
    recordings: tuple[str, ...] = ()  # see Dataset.digest


class TrainedOn(Data, frozen=True):
    architecture: str
    parameters: int
    preset: str
    epochs: int
    seed: int


class ModelCard(BaseModel, frozen=True, allow_inf_nan=False):
    format_version: int = 3
    labels: tuple[str, ...] = Field(min_length=1)
    recipe: Recipe
    step_s: float = Field(ge=SHORTEST_STEP_S, le=LONGEST_STEP_S)
    threshold: float = Field(gt=0, le=1)  # the least confidence of an event
    calibration: Calibration = UNCALIBRATED
    agreeing_steps: int = Field(default=3, ge=1, le=8)
    limits: Resolution | None  # the coarsest radar that it accepts
    reach: Reach | None = None  # of a model of points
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
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                arrays = {name[:-4]: read_member(archive, name) for name in names}
        except InputError:
            raise
        except DAMAGE as error:
            raise damaged from error
        try:
            loaded = cls(card, graphs, Lessons.of_arrays(arrays), str(model))
            disagreement = loaded._disagreement()
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise damaged from error
        if disagreement:
            raise InputError(f"{path}: damaged, since {disagreement}. Restore it, or train again.")
        return loaded

    def _disagreement(self) -> str | None:
        """How the parts of a file fail to fit together. It runs each of the networks once."""
        card, lessons, count = self.card, self.lessons, len(self.card.labels)
        if (shape := self.step_shape) and not fits(card.recipe, shape):
            return f"its encoder takes maps of {shape}, which the recipe in {_CARD} does not make"
        if self.embedding_size > _WIDEST_EMBEDDING:
            return f"its spotter declares embeddings of {self.embedding_size:,} values"
        if self._encoder.output_size != self.embedding_size:
            return "its encoder and its spotter differ in the size of an embedding"
        if card.reach and card.recipe.kind != "points":
            return f"{_CARD} gives a reach, which only a model of points has"
        silence = np.zeros((CONTEXT_STEPS, self.embedding_size), np.float32)
        since_start_steps = self.spot(silence)[0].since_start_steps
        if (classes := len(self.scores(silence, since_start_steps))) != count:
            return f"{_CARD} lists {count} labels, and its classifier has {classes}"
        if len(set(card.labels)) < count:
            return f"{_CARD} lists a label twice"
        if memory := lessons.memory:
            _, description = self.examine(silence, since_start_steps)
            if not memory.fits(count, len(description), self.embedding_size):
                return "what it keeps for adapt does not fit its networks"
        return None

    @property
    def step_shape(self) -> tuple[int, ...] | None:
        """Of the maps that its encoder takes, unless that ignores them."""
        return self._encoder.row_shapes.get("maps")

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

    def with_card(self, **changes: object) -> Model:
        return Model(self.card.model_copy(update=changes), self.graphs, self.lessons, self.name)

    def checked_threshold(self, threshold: float | None) -> float:
        """The one that is given, or the model's own."""
        check_threshold(threshold)
        return threshold or self.card.threshold

    def check_fit(self, resolution: Resolution | None) -> None:
        limits = self.card.limits
        if resolution and limits and (faults := resolution.shortfalls(limits)):
            raise InputError(f"the radar is too coarse for {self.name}: {'; '.join(faults)}.")

    def check_height(self, sees_height: bool) -> None:
        if self.card.reach and self.card.reach.needs_height and not sees_height:
            raise InputError(
                f"{self.name} needs the height of each point, and these points have none. Use a "
                "board that measures elevation, name the z column with --columns, or choose "
                "another model."
            )

    def check_radars(self, count: int) -> None:
        """For features that have a channel for each radar."""
        if self.step_shape and self.step_shape[0] != count:
            raise InputError(
                f"{self.name} takes {self.step_shape[0]} radars, and this has {count}. "
                "Train a model on this rig."
            )

    def feed(self, source: Rig | float) -> Feed:
        """What turns a source's frames into the model's input, or the reason why nothing can."""
        with concerning(f"{self.name} does not fit this input"):
            feed = open_feed(self.card.recipe, source)
        self.check_fit(Resolution.of_rig(source) if isinstance(source, Rig) else None)
        radars = source.radars if isinstance(source, Rig) else ()
        self.check_height(all(x.sees_height for x in radars if isinstance(x, PointRadar)))
        if self.card.recipe.kind == "micro-doppler":
            self.check_radars(len(radars))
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


def as_model(model: str | Path | Model) -> Model:
    return model if isinstance(model, Model) else Model.load(model)
