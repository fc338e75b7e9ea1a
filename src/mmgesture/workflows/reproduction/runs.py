"""One method trained once and tested, with the outcome kept on disk."""

import hashlib
import time
import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from mmgesture.datasets.store import Progress
from mmgesture.files import staged
from mmgesture.learning.fitting import fit
from mmgesture.learning.naming import name_clips
from mmgesture.learning.networks import ARCHITECTURES
from mmgesture.parallel import run_long
from mmgesture.workflows.reproduction.papers import MERGED, Method
from mmgesture.workflows.reproduction.trials import Fold


class Run(BaseModel, frozen=True):
    architecture: str
    parameters: int  # without a spotter
    epochs: int
    training_s: float
    clip_s: float
    named: dict[str, list[str]]  # by test


def run_each(
    wanted: Sequence[tuple[Method, Fold]],
    cache: Path,
    *,
    seed: int,
    epochs: int | None,
    progress: Progress,
) -> list[Run]:
    """Only those that the cache lacks are trained."""
    files = [cache / "runs" / f"{_key(method, fold, epochs)}.json" for method, fold in wanted]
    missing = [(file, each) for file, each in zip(files, wanted, strict=True) if not file.exists()]
    progress(len(files) - len(missing), len(files))
    jobs = [partial(_run, file, *each, seed, epochs) for file, each in missing]
    for done, _ in enumerate(run_long(jobs), start=len(files) - len(missing) + 1):
        progress(done, len(files))
    return [Run.model_validate_json(file.read_bytes()) for file in files]


def _key(method: Method, fold: Fold, epochs: int | None) -> str:
    """A user's network is known by its file's contents, so that an edit trains it again. A class
    may have no file, and is trained every time.
    """
    code: object = method.architecture
    if isinstance(code, type):
        code = uuid.uuid4()
    elif isinstance(code, str) and code not in ARCHITECTURES:
        code = code, Path(code.rpartition(":")[0]).read_bytes()
    text = repr((code, method.features, method.preset, method.merges, fold.name, epochs))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _run(file: Path, method: Method, fold: Fold, seed: int, epochs: int | None) -> None:
    """It stores its own outcome, which is then safe even if an earlier job is still going."""
    began_s = time.perf_counter()
    fitted = fit(
        fold.kept.renamed(MERGED) if method.merges else fold.kept,
        architecture=method.architecture,
        preset=method.preset,
        epochs=epochs,
        seed=seed,
        by_person=fold.by_person,
        # Our default is trained just as `train` does it. The papers have no spotter.
        spots=method.architecture is None,
    )
    training_s = time.perf_counter() - began_s
    tested = {name: name_clips(fitted, clips) for name, clips in fold.tests.items()}
    run = Run(
        architecture=fitted.trained_on.architecture,
        parameters=sum(each.numel() for each in fitted.pipeline.network.parameters()),
        epochs=fitted.trained_on.epochs,
        training_s=training_s,
        clip_s=min(clip_s for _, clip_s in tested.values()),
        named={name: names for name, (names, _) in tested.items()},
    )
    with staged(file, overwrite=True) as scratch:
        scratch.write_text(run.model_dump_json(), encoding="utf-8")
