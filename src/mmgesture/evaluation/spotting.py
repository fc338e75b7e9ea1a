"""How well a model spots gestures in whole recordings, at its own threshold and at others."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from mmgesture.datasets.store import Dataset, Progress, Take, as_dataset
from mmgesture.datasets.takes import hand_ticks
from mmgesture.evaluation import shortcuts
from mmgesture.evaluation.fitness import suited, unknown_labels, warn_of_reach
from mmgesture.evaluation.overlap import split_of
from mmgesture.evaluation.streams import Tally, score_stream
from mmgesture.radar.segments import NONE
from mmgesture.recognition.events import Decider, Proposal, Proposer
from mmgesture.recognition.model import Model, as_model
from mmgesture.recognition.spotter import Event

log = logging.getLogger(__name__)

_TICKS_AT_ONCE = 64
THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


class Operation(NamedTuple):
    """The results at one threshold."""

    threshold: float
    performed: Tally = Tally()  # recordings with gestures
    background: Tally = Tally()  # recordings without
    spliced: Tally = Tally()  # see shortcuts
    bursts: int = 0
    fired_bursts: int = 0

    def joined(self, other: Self) -> Operation:
        sums: list[Any] = [x + y for x, y in zip(self[1:], other[1:], strict=True)]  # type: ignore[operator]
        return Operation(self.threshold, *sums)

    def as_dict(self) -> dict[str, Any]:
        return {k: x.as_dict() if isinstance(x, Tally) else x for k, x in self._asdict().items()}


@dataclass(frozen=True)
class StreamReport:
    chosen: Operation
    curve: tuple[Operation, ...]  # at each of THRESHOLDS
    origin: str
    split: str
    # For each gesture that the model lacks, how many were counted as other movement.
    unknown_labels: Mapping[str, int] = field(default_factory=dict)

    def joined(self, other: Self) -> Self:
        curve = tuple(map(Operation.joined, self.curve, other.curve, strict=False))
        unknown = dict(Counter(self.unknown_labels) + Counter(other.unknown_labels))
        chosen = self.chosen.joined(other.chosen)
        return replace(self, chosen=chosen, curve=curve, unknown_labels=unknown)

    def as_dict(self) -> dict[str, Any]:
        curve = [each.as_dict() for each in self.curve]
        about = {"data": self.origin, "split": self.split, "unknown_labels": self.unknown_labels}
        return self.chosen.as_dict() | about | {"curve": curve}


def proposals_of(take: Take, model: Model, threshold: float) -> list[Proposal]:
    """The recogniser's first stage, for this threshold and higher ones."""
    proposer, found, now_s = Proposer(model, threshold, take.recording.frame_period_s), [], 0.0
    for count, (tick, now_s) in enumerate(hand_ticks(take), start=1):
        found += proposer.push(tick, now_s)
        if not count % _TICKS_AT_ONCE:
            found += proposer.settle()
    return found + proposer.finish(now_s)


def events_of(take: Take, model: Model, thresholds: Sequence[float]) -> list[list[Event]]:
    """At each threshold, what `Recognizer` gives for the frames that a take was made from."""
    proposals = proposals_of(take, model, min(thresholds))
    return [Decider(model, each).events(proposals) for each in thresholds]


def evaluate_stream(
    dataset: str | Path | Dataset,
    model: str | Path | Model,
    *,
    threshold: float | None = None,
    progress: Progress | None = None,
) -> StreamReport:
    """Recordings without any gesture also serve for the tests in `shortcuts`."""
    dataset = suited(as_dataset(dataset), model := as_model(model))
    warn_of_reach(dataset, model)
    unknown = {x: count for x, count in unknown_labels(dataset, model).items() if x != NONE}
    dataset = dataset.renamed(dict.fromkeys(unknown, NONE))
    thresholds = (model.checked_threshold(threshold), *THRESHOLDS)
    results = [Operation(each) for each in thresholds]

    def run(takes: Iterable[Take], kind: str) -> None:
        for take in takes:
            truth, seconds = take.recording.gestures, take.recording.duration_s
            for number, events in enumerate(events_of(take, model, thresholds)):
                counts: dict[str, Any] = {kind: Tally.of(score_stream(truth, events), seconds)}
                if kind == "bursts":
                    counts = {"bursts": 1, "fired_bursts": int(bool(events))}
                results[number] = results[number].joined(Operation(0, **counts))

    backgrounds, merged = [item for item in dataset.recordings if not item.gestures], 0
    for done, recording in enumerate(dataset.recordings, start=1):
        run([take := dataset.take(recording)], "performed" if recording.gestures else "background")
        merged += take.hands is None and dataset.recipe.kind == "velocity"
        if progress:
            progress(done, len(dataset.recordings) + 1)
    if merged:
        log.warning(
            "%s: %d recordings keep only the hand that moves more, so the recogniser's events may "
            "differ. Import them again.",
            *(dataset.path, merged),
        )
    if backgrounds:
        run(shortcuts.bursts(dataset, backgrounds), "bursts")
        run(shortcuts.splices(dataset, backgrounds), "spliced")
    split = split_of(dataset, model)
    return StreamReport(results[0], tuple(results[1:]), dataset.origin, split, unknown)
