"""A paper's comparison from start to end, on simulated people or on a user's recordings."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from mmgesture.datasets.captures import input_files
from mmgesture.datasets.store import Dataset
from mmgesture.errors import InputError
from mmgesture.features.recipes import form_for
from mmgesture.learning.networks import Architecture, find_architecture, portable
from mmgesture.workflows.reproduction import galleries, trials
from mmgesture.workflows.reproduction.papers import PAPERS, PEOPLE, RECIPES, Method, Paper
from mmgesture.workflows.reproduction.results import Answers, Comparison, compare
from mmgesture.workflows.reproduction.runs import run_each

_QUICK_PEOPLE = 3
_STORED = "as stored"


class Reproduction(NamedTuple):
    comparison: Comparison
    galleries: list[galleries.Gallery]


def reproduce(
    name: str,
    cache: str | Path,
    *,
    data: str | Path | None = None,
    architectures: Sequence[Architecture] = (),
    quick: bool = False,
    folds: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> Reproduction:
    """Features and outcomes are kept under `cache`, so a second call does only what is missing.

    `data` is a data set, or recordings to import with `options`. `architectures` join the
    comparison. `progress` takes the stage's name, and how much of how much is done.
    """
    if name not in PAPERS:
        raise InputError(f"unknown paper {name!r}. Choose {' or '.join(PAPERS)}.")
    paper, report = PAPERS[name], progress or (lambda *_: None)
    source = None if data is None else Path(data).absolute()
    options = {key: value for key, value in options.items() if value is not None}
    if options and (source is None or Dataset.is_at(source)):
        raise InputError("options about captures are for --data with recordings. Drop them.")
    if quick:
        paper, epochs = _shrunk(paper), epochs or 1
    cache = Path(cache).absolute()
    key = version("mmgesture"), name, seed, _stamp(source, options, cache) if source else quick
    cache /= hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    yours = [_yours(paper, each) for each in dict.fromkeys(architectures)]
    methods = [*paper.methods, *yours]
    features = list(dict.fromkeys(method.features for method in methods))

    if source is None:
        trial = trials.simulated_trial(paper, features, cache, seed, partial(report, "Simulating"))
    elif Dataset.is_at(source):
        methods = _on_stored(methods, clips := Dataset.open(source), [paper.own, *yours])
        trial = trials.own_trial({_STORED: clips}, folds, seed)
    else:
        sets = trials.imported(source, features, cache, partial(report, "Importing"), **options)
        trial = trials.own_trial(sets, folds, seed)

    challengers = [method.name for method in (paper.default, *yours)]
    wanted = [
        (method, fold)
        for method in methods
        for fold in trial.folds[method.features]
        if fold.name != PEOPLE or method.name in (paper.own.name, *challengers)
    ]
    runs = run_each(wanted, cache, seed=seed, epochs=epochs, progress=partial(report, "Training"))
    answers = {
        method.name: Answers(
            method,
            [(fold, run) for (x, fold), run in zip(wanted, runs, strict=True) if x is method],
        )
        for method in methods
    }
    shown = list(galleries.stored_galleries([each[0].kept for each in trial.folds.values()]))
    if source is None and paper.own.features == "ddf-ct":
        shown += galleries.noise_galleries(paper, seed)
    return Reproduction(compare(paper, trial, answers, challengers, seed=seed, quick=quick), shown)


def _shrunk(paper: Paper) -> Paper:
    return replace(
        paper,
        people=_QUICK_PEOPLE,
        repetitions=1,
        test_people=1,
        test_repetitions=1,
        new_room_people=paper.new_room_people[:1],
    )


def _yours(paper: Paper, architecture: Architecture) -> Method:
    """It gets our default's training, on the best features of the form that it takes."""
    name, network = find_architecture(architecture)
    for method in (paper.default, *paper.methods):
        if form_for(RECIPES[method.features]) == network.takes:
            return Method(f"{name} (added)", method.features, portable(architecture), "default")
    raise InputError(f"{name} takes {network.takes}, and {paper.name} compares none. Drop it.")


def _on_stored(methods: list[Method], clips: Dataset, needed: list[Method]) -> list[Method]:
    """A data set holds one kind of features, so only the networks that take those can run."""
    form = form_for(clips.recipe)
    for method in needed:
        if (takes := form_for(RECIPES[method.features])) != form:
            raise InputError(
                f"{clips.path}: holds {form}, but {method.name} takes {takes}. Give the "
                "recordings themselves as --data, or choose the other paper."
            )
    return [x._replace(features=_STORED) for x in methods if form_for(RECIPES[x.features]) == form]


def _stamp(source: Path, options: dict[str, Any], cache: Path) -> object:
    """Changes whenever the data does, or a file that an option names."""
    if not source.exists():
        raise InputError(f"{source}: no such data set, folder or manifest. Check --data.")
    files = [Path(x) for x in options.values() if isinstance(x, str | Path) and Path(x).is_file()]
    files += [file for file in input_files(source) if not file.is_relative_to(cache)]
    return sorted(options.items()), [(x, x.stat().st_size, x.stat().st_mtime_ns) for x in files]
