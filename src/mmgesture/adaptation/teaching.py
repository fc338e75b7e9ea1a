"""Fitting a model to a person, or teaching it a gesture."""

from pathlib import Path

import numpy as np

from mmgesture.adaptation.examples import Example, choose, played
from mmgesture.adaptation.fitting import fit_cue, fit_naming, whitening
from mmgesture.datasets.store import Dataset, Progress, as_dataset
from mmgesture.datasets.takes import features_during
from mmgesture.errors import InputError
from mmgesture.evaluation.fitness import suited
from mmgesture.evaluation.overlap import data_of
from mmgesture.features.recipes import places_m
from mmgesture.features.timeline import CLIP_DELAY_STEPS, WINDOW_STEPS
from mmgesture.radar.segments import NONE
from mmgesture.recognition.lessons import Lessons, Memory
from mmgesture.recognition.model import Model, as_model
from mmgesture.recognition.reach import Reach

LEAST_NEW_EXAMPLES = 3
MAX_TAUGHT_CLIPS = 1500  # over all rounds
_REHEARSED_STEPS = 2000  # of each round's examples, so that the next round keeps to them


def adapt(
    dataset: str | Path | Dataset, model: str | Path | Model, *, progress: Progress | None = None
) -> Model:
    """A new model. Labels that it lacks are added, and clips of `none` teach it to keep quiet."""
    dataset = suited(as_dataset(dataset), model := as_model(model))
    card, before = model.card, model.lessons
    if before.memory is None:
        raise InputError(
            f"{model.name}: is in int8 or of format 1, and keeps nothing to adapt from. "
            "Adapt the model that it was made from, or train it again."
        )
    chosen = choose(dataset, card.step_s)
    labels = (*card.labels, *sorted({x.gesture for _, x in chosen} - set(card.labels)))
    for name in set(labels[len(card.labels) :]) - {NONE}:
        _check_new(
            name, [x.end_s - x.start_s for _, x in chosen if x.gesture == name], dataset, model
        )
    if len(chosen) + sum(item.clips for item in card.adapted_to) > MAX_TAUGHT_CLIPS:
        raise InputError(
            f"{model.name}: can be taught {MAX_TAUGHT_CLIPS} clips in all. Train a model instead."
        )

    examples: list[Example] = []
    points_m = []
    for done, (recording, segment) in enumerate(chosen, start=1):
        take = dataset.take(recording)
        if segment.gesture != NONE:
            if not (maps := features_during(take, segment).maps).any():
                raise InputError(
                    f"{dataset.path}: {recording.name} shows nothing of its {segment.gesture}, "
                    "since its features are all zero. Check its capture with inspect, or remove it."
                )
            points_m += [places_m(maps)] if card.reach else []
        examples += played(take, segment, model)
        if progress:
            progress(done, len(chosen) + 1)
    described = []
    for number, example in enumerate(examples):
        stop = round(example.end) + CLIP_DELAY_STEPS + (0, -1, 1)[number % 3]
        described.append(model.examine(example.embeddings[:stop], stop - example.start)[1])
    taught = Memory(
        np.array(described),
        np.array([labels.index(example.label) for example in examples]),
        np.ones(len(examples), np.bool_),
        np.concatenate([example.embeddings for example in examples[::3]])[:_REHEARSED_STEPS],
    )
    memory = before.memory.joined(taught)
    projection = whitening(before.memory)
    cue = fit_cue(model, examples, before.memory.rehearsal, projection)
    lessons = Lessons(
        memory, fit_naming(memory, projection, len(labels)), before.cues + ((cue,) if cue else ())
    )
    used = dataset.subset(dict.fromkeys(recording for recording, _ in chosen))
    lesson = data_of(used).model_copy(update={"clips": len(chosen)})
    reach = card.reach and card.reach.widened(Reach.of(points_m))
    changes = {"labels": labels, "adapted_to": (*card.adapted_to, lesson), "reach": reach}
    return Model(card.model_copy(update=changes), model.graphs, lessons, model.name)


def _check_new(name: str, durations_s: list[float], dataset: Dataset, model: Model) -> None:
    if len(durations_s) < LEAST_NEW_EXAMPLES:
        raise InputError(
            f"{dataset.path}: {name} is new to {model.name}, and needs {LEAST_NEW_EXAMPLES} or "
            f"more examples. Record ten, or rename it as one of {', '.join(model.card.labels)}."
        )
    if np.median(durations_s) > (longest_s := 1.5 * WINDOW_STEPS * model.card.step_s):
        raise InputError(
            f"{dataset.path}: {name} lasts {np.median(durations_s):.1f} s, and {model.name} can "
            f"follow {longest_s:.1f} s. Perform it faster, or train a model on it."
        )
