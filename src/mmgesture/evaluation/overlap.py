"""Whether a model has met a data set's recordings or people before."""

from mmgesture.datasets.store import SIMULATED, Dataset
from mmgesture.radar.segments import folded
from mmgesture.recognition.model import Data, Model, person_digest


def data_of(dataset: Dataset) -> Data:
    """What a model keeps of the data that it learns from, to know it again."""
    return Data(
        origin=dataset.origin,
        clips=dataset.clip_count,
        people=tuple(person_digest(folded(name)) for name in dataset.people),
        recordings=tuple(sorted(set(map(dataset.digest, dataset.recordings)))),
    )


def split_of(dataset: Dataset, model: Model) -> str:
    """In words. Recordings are known by their contents, and people by those or by their names."""
    lessons = [model.card.trained_on, *model.card.adapted_to]
    digests = {digest for item in lessons for digest in item.recordings}
    repeats = [
        item
        for item in (dataset.recordings if digests else ())
        # Any two recordings of nothing are equal.
        if dataset.digest(item) in digests and dataset.features(item).maps.any()
    ]
    people = dataset.people
    if repeats and not people:
        return f"{len(repeats)} of {len(dataset.recordings)} recordings were in training"
    met, namesakes = {item.person for item in repeats}, set[str | None]()
    for item in lessons:
        known = set(item.people)
        named = {x for x in people if known & {person_digest(x), person_digest(folded(x))}}
        (met if item.origin == dataset.origin else namesakes).update(named)
    if met:
        return f"{len(met | namesakes)} of {len(people)} people were in training"
    if namesakes:
        return f"{len(namesakes)} of {len(people)} people have the names of people in training"
    # The simulator's people are in no other data.
    alike = [x for x in lessons if (x.origin == SIMULATED) == (dataset.origin == SIMULATED)]
    if alike and not (people and all(item.people for item in alike)):
        return "people not known, so the clips may overlap with training"
    return "people not in training"
