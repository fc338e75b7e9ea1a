"""How well a model spots gestures in whole recordings, at its own threshold and at others."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from mmgesture.datasets.store import Dataset, Progress, Take
from mmgesture.evaluation import shortcuts
from mmgesture.evaluation.clips import check_labels
from mmgesture.evaluation.steps import check_suited, split_of, steps_of
from mmgesture.evaluation.streams import Tally, score_stream
from mmgesture.recognition.model import Model
from mmgesture.recognition.spotter import Event, Spotter, Trigger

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

    def joined(self, other: Self) -> Self:
        curve = tuple(map(Operation.joined, self.curve, other.curve, strict=False))
        return replace(self, chosen=self.chosen.joined(other.chosen), curve=curve)

    def as_dict(self) -> dict[str, Any]:
        curve = [each.as_dict() for each in self.curve]
        return self.chosen.as_dict() | {"data": self.origin, "split": self.split, "curve": curve}


def events_of(take: Take, model: Model, thresholds: Sequence[float]) -> list[list[Event]]:
    """At each threshold, what `Recognizer` gives for the frames that a take was made from."""
    card, recording, spotter = model.card, take.recording, Spotter(model, min(thresholds))
    found = [x for run in steps_of(take, card.step_s) for x in spotter.push(*run)]
    period_s = recording.frame_period_s
    timed = [
        (x, min(math.ceil(x.step * card.step_s / period_s - 1e-6), recording.frames) * period_s)
        for x in (*found, *spotter.finish())
        if x
    ]
    triggers = (Trigger(each, card.calibration, card.step_s) for each in thresholds)
    return [[event for x in timed if (event := trigger.push(*x))] for trigger in triggers]


def evaluate_stream(
    dataset: Dataset,
    model: Model,
    *,
    threshold: float | None = None,
    progress: Progress | None = None,
) -> StreamReport:
    """Recordings without any gesture also serve for the tests in `shortcuts`."""
    check_suited(dataset, model)
    check_labels(dataset, model)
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

    backgrounds = [item for item in dataset.recordings if not item.gestures]
    for done, recording in enumerate(dataset.recordings, start=1):
        run([dataset.take(recording)], "performed" if recording.gestures else "background")
        if progress:
            progress(done, len(dataset.recordings) + 1)
    if backgrounds:
        run(shortcuts.bursts(dataset, backgrounds), "bursts")
        run(shortcuts.splices(dataset, backgrounds), "spliced")
    return StreamReport(results[0], tuple(results[1:]), dataset.origin, split_of(dataset, model))
