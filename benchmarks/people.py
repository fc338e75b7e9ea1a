"""Accuracy on real people who are left out, from plain `train`: `make accuracy-people`.

It is resumable: data sets and models that are already in the work folder are kept.
"""

import argparse
import tarfile
import time
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import numpy as np

import mmgesture
from mmgesture import Dataset, Model
from mmgesture.evaluation.spotting import StreamReport, events_of, proposals_of
from mmgesture.outputs.text import stream_lines
from mmgesture.recognition.events import Decider

SOLI_PAIRS = (("2", "3"), ("6", "8"), ("9", "10"), ("12", "13"))
ARM_PEOPLE = ("803", "804", "807", "816", "819")
# The other four of the eight who recorded everyday movement.
ARM_OTHERS = ("806", "818", "826", "827")
CONFIDENCE_EDGES = (0.5, 0.65, 0.75, 0.85, 0.95)


def data(name: str, options: argparse.Namespace) -> Dataset:
    path, source = options.work / name, options.work / "sources" / name
    if not path.exists():
        with tarfile.open(options.data / f"{name}.tar.xz") as archive:
            archive.extractall(source.parent, filter="data")
        if name == "markovic":
            mmgesture.import_folders(source, path, columns="x=-x")
        else:
            getattr(mmgesture, f"import_{name}")(source, path)
    return Dataset.open(path)


def trained(
    name: str, dataset: Dataset, seed: int, options: argparse.Namespace, epochs: int | None = None
) -> Model:
    if not (path := options.work / f"{name}-seed{seed}.mmg").exists():
        mmgesture.train(dataset, seed=seed, epochs=epochs).save(path)
    return Model.load(path)


def spread(shares: list[float]) -> str:
    return f"{np.mean(shares):.1%} ({', '.join(f'{share:.1%}' for share in shares)})"


def errors(dataset: Dataset, model: Model) -> int:
    return sum(x.truth != x.predicted for x in mmgesture.evaluate(dataset, model).outcomes)


def soli_folds(seed: int, options: argparse.Namespace) -> Iterator[tuple[Dataset, Model]]:
    clips = data("soli", options)
    for pair in SOLI_PAIRS:
        model = trained(f"soli-{'+'.join(pair)}", clips.without_people(pair), seed, options)
        yield clips.of_people(pair), model


def drawn(clips: Dataset, gestures: list[str], count: int, seed: int) -> tuple[Dataset, Dataset]:
    """So many examples of each of the gestures, and all other clips."""
    rng, names = np.random.default_rng(seed), [x.segments[0].gesture for x in clips.recordings]
    places = [
        rng.choice(np.flatnonzero(np.equal(names, x)), count, replace=False) for x in gestures
    ]
    is_drawn = np.isin(np.arange(len(names)), places)
    return tuple(
        clips.subset(np.array(clips.recordings, object)[rows]) for rows in (is_drawn, ~is_drawn)
    )


def soli(options: argparse.Namespace) -> None:
    shares = []
    for seed in options.seeds:
        people = {}
        for clips, model in soli_folds(seed, options):
            people |= mmgesture.evaluate(clips, model).people
        shares.append(np.mean([each["accuracy"] for each in people.values()]))
        print(f"seed {seed}:", *(f"{x} {each['accuracy']:.1%}" for x, each in people.items()))
    print("Soli:", spread(shares))


def new_person(options: argparse.Namespace) -> None:
    """Five examples a gesture, with one draw for each person and seed."""
    totals, seconds = [], []
    for seed in options.seeds:
        for pair, model in soli_folds(seed, options):
            for person in pair.people:
                examples, rest = drawn(pair.of_people([person]), pair.labels, 5, seed)
                began = time.perf_counter()
                adapted = mmgesture.adapt(examples, model)
                seconds.append(time.perf_counter() - began)
                totals.append((errors(rest, model), errors(rest, adapted), rest.clip_count))
                print(f"seed {seed}, person {person}:", *totals[-1], flush=True)
    before, after, clips = np.sum(totals, axis=0)
    print(f"errors fall from {before} to {after} of {clips}, in at most {max(seconds):.0f} s")


def new_gesture(options: argparse.Namespace) -> None:
    """Ten examples by a person who is left out, tested on that person's other clips."""
    clips, totals, seconds = data("soli", options), [], []
    for number, gesture in enumerate(clips.labels):
        if options.gestures and gesture not in options.gestures:
            continue
        pair = SOLI_PAIRS[number % len(SOLI_PAIRS)]
        others = clips.subset(x for x in clips.recordings if x.segments[0].gesture != gesture)
        model = trained(f"soli-no-{gesture}", others.without_people(pair), 0, options)
        for person in pair:
            known = others.of_people([person])
            before = errors(known, model)
            for seed in options.seeds:
                examples, rest = drawn(clips.of_people([person]), [gesture], 10, seed)
                new = rest.subset(x for x in rest.recordings if x.segments[0].gesture == gesture)
                began = time.perf_counter()
                adapted = mmgesture.adapt(examples, model)
                seconds.append(time.perf_counter() - began)
                lost = (errors(known, adapted) - before) / known.clip_count
                spotted = mmgesture.evaluate_stream(new, adapted).chosen.performed.recall
                totals.append((1 - errors(new, adapted) / new.clip_count, lost, spotted))
                print(f"{gesture}, person {person}:", np.round(totals[-1], 3), flush=True)
    recall, lost, spotted = np.mean(totals, axis=0)
    print(
        f"{recall:.1%} named, {spotted:.1%} spotted; the others lose {100 * lost:.2f} points; "
        f"at most {max(seconds):.0f} s"
    )


def mhomeges(options: argparse.Namespace) -> None:
    clips, named, right = data("mhomeges", options), [], []
    for seed in options.seeds:
        model = trained("mhomeges", clips.without_people(ARM_PEOPLE), seed, options)
        report = mmgesture.evaluate(clips.of_people(ARM_PEOPLE), model)
        stream = mmgesture.evaluate_stream(clips.of_people(ARM_PEOPLE), model)
        named.append(report.accuracy)
        right.append(stream.chosen.performed.recall)
        print(f"seed {seed}: {report.accuracy:.2%}", report.people, *stream_lines(stream), sep="\n")
        if options.plot and seed == options.seeds[0]:
            from mmgesture.outputs.charts import draw_trade_off

            draw_trade_off(stream, options.plot, overwrite=True)
    print(f"mHomeGes: named {spread(named)}; exactly one right event {spread(right)}")


def everyday(options: argparse.Namespace) -> None:
    """In two folds. A tenth of the files of gestures give distances and splices."""
    clips = data("mhomeges", options)
    for seed in options.seeds:
        reports = []
        for name, people in (("mhomeges", ARM_PEOPLE), ("mhomeges-others", ARM_OTHERS)):
            model = trained(name, clips.without_people(people), seed, options)
            own = enumerate(clips.of_people(people).recordings)
            tested = clips.subset(x for number, x in own if not x.gestures or number % 11 == 0)
            reports.append(mmgesture.evaluate_stream(tested, model))
        print(f"seed {seed}:", *stream_lines(reduce(StreamReport.joined, reports)), sep="\n")


def reliability(title: str, clips: Dataset, model: Model) -> None:
    """Of the events at the model's own threshold."""
    rows = [
        (event.confidence, is_right)
        for take in map(clips.take, clips.recordings)
        for events in events_of(take, model, [model.card.threshold])
        for event, is_right in mmgesture.score_stream(take.recording.gestures, events).verdicts
    ]
    confidences, are_right = np.transpose(rows)
    bins = np.digitize(confidences, CONFIDENCE_EDGES)
    error = np.abs(np.bincount(bins, confidences - are_right)).sum() / len(bins)
    print(f"{title}: threshold {model.card.threshold}, expected calibration error {error:.3f}")
    for inside in (bins == number for number in np.unique(bins)):
        claimed, right = confidences[inside].mean(), are_right[inside].mean()
        print(f"  confidence {claimed:.2f}: {right:.1%} of {inside.sum()} are right", flush=True)


def confidence(options: argparse.Namespace) -> None:
    """For people left out: arm10, and models of up to 25 files of each other person."""
    clips = data("mhomeges", options)
    tested, others = clips.of_people(ARM_PEOPLE), clips.without_people(ARM_PEOPLE)
    reliability("arm10", tested, Model.load("arm10"))
    part = [item for item in others.recordings if not item.gestures]
    for person in others.people:
        own = [item for item in others.of_people([person]).recordings if item.gestures]
        part += [own[place] for place in np.random.default_rng(0).permutation(len(own))[:25]]
    for seed in options.seeds:
        model = trained("mhomeges-part", others.subset(part), seed, options, epochs=8)
        reliability(f"seed {seed}, {model.card.trained_on.clips} repetitions", tested, model)


def reach(options: argparse.Namespace) -> None:
    """What keeping to a reach costs within it, and spares outside it."""
    hands, arms = data("markovic", options), data("mhomeges", options).of_people(ARM_PEOPLE)
    for name in ("arm10", "hand6-points"):
        for title, clips in (("mHomeGes", arms), ("Markovic", hands)):
            model, counts = Model.load(name), np.zeros(2, int)
            for take in map(clips.take, clips.recordings):
                proposals = proposals_of(take, model, model.card.threshold)
                for column, each in enumerate(
                    (proposals, [x._replace(points=None) for x in proposals])
                ):
                    counts[column] += len(Decider(model, model.card.threshold).events(each))
            print(f"{name} on {title}: {counts[0]} events, and {counts[1]} without its reach")


def markovic(options: argparse.Namespace) -> None:
    """Every fifth swipe served to choose settings, so the others are the test."""
    clips = data("markovic", options)
    swipes = clips.subset(
        x
        for x in clips.recordings
        if x.segments[0].gesture in ("swipe_left", "swipe_right")
        and (int(Path(x.name).stem.rpartition("_")[2]) % 5 == 0) == options.validation
    )
    model = Model.load(options.model)
    report = mmgesture.evaluate(swipes, model)
    print(f"named: {report.accuracy:.1%} of {swipes.clip_count}", report.labels, report.confusion)
    print(*stream_lines(mmgesture.evaluate_stream(swipes, model)), sep="\n")


def main() -> None:
    every = soli, new_person, new_gesture, mhomeges, everyday, markovic, confidence, reach
    jobs = {job.__name__: job for job in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("build/people"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--gestures", nargs="+", help="for new_gesture; by default each in turn")
    parser.add_argument("--plot", type=Path, help="for mhomeges: draw the trade-off")
    parser.add_argument("--model", default="hand6-points", help="for markovic")
    parser.add_argument("--validation", action="store_true", help="for markovic")
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
