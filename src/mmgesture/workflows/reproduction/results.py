"""From the runs' answers to the tables of a report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import confusion_matrix

from mmgesture.arrays import Array, Mask
from mmgesture.evaluation.intervals import Lead, Score
from mmgesture.workflows.reproduction.papers import HARDER, MERGED, RANDOM, Method, Paper
from mmgesture.workflows.reproduction.runs import Run
from mmgesture.workflows.reproduction.trials import HELD_OUT, Fold, Trial


class MethodResult(BaseModel, frozen=True):
    name: str
    features: str
    architecture: str
    preset: str
    parameters: int
    epochs: float  # these three are means over its trainings
    training_s: float
    clip_s: float
    scores: dict[str, Score]  # by test
    labels: list[str]
    confusion: list[list[int]]  # on the first test; rows are the truth


class RowResult(BaseModel, frozen=True):
    table: int
    method: str
    test: str
    published: float  # accuracy from 0 to 1, on the paper's own data
    measured: Score
    default: Score  # on the same clips and classes


class Contest(BaseModel, frozen=True):
    """`lead` is that of the challenger."""

    test: str
    method: str
    challenger: str
    score: Score
    challenger_score: Score
    lead: Lead


class Comparison(BaseModel, frozen=True):
    paper: str
    source: str
    data: str
    split: str
    seed: int
    quick: bool
    rows: list[RowResult]
    conditions: list[Contest]  # our default, and any network of the user's, against the paper's
    orderings: list[Contest]  # the paper found each challenger better
    methods: list[MethodResult]
    not_run: list[str]


@dataclass(frozen=True)
class Answers:
    """One method's, over all of its folds."""

    method: Method
    runs: Sequence[tuple[Fold, Run]]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(test for fold, _ in self.runs for test in fold.tests))

    def pairs(self, tests: Iterable[str], *, merged: bool = False) -> Array:
        """(clip, truth or answer)."""
        names = MERGED if merged or self.method.merges else {}
        rows = [
            [names.get(name, name) for name in pair]
            for test in tests
            for fold, run in self.runs
            if test in fold.tests
            for pair in zip(
                (x.gesture for item in fold.tests[test].recordings for x in item.segments),
                run.named[test],
                strict=True,
            )
        ]
        return np.array(rows)

    def is_right(self, *tests: str, merged: bool = False) -> Mask:
        truth, answers = self.pairs(tests, merged=merged).T
        return np.asarray(truth == answers)

    def result(self) -> MethodResult:
        runs, pairs = [run for _, run in self.runs], self.pairs(self.tests[:1])
        epochs, training_s, clip_s = np.mean([(x.epochs, x.training_s, x.clip_s) for x in runs], 0)
        labels = np.unique(pairs).tolist()
        return MethodResult(
            name=self.method.name,
            features=self.method.features,
            architecture=runs[0].architecture,
            preset=self.method.preset,
            parameters=runs[0].parameters,
            epochs=epochs,
            training_s=training_s,
            clip_s=clip_s,
            scores={test: Score.of(self.is_right(test)) for test in self.tests},
            labels=labels,
            confusion=confusion_matrix(*pairs.T, labels=labels).tolist(),
        )


def _contest(name: str, tests: Sequence[str], one: Answers, challenger: Answers) -> Contest:
    merged = one.method.merges or challenger.method.merges
    first, second = (each.is_right(*tests, merged=merged) for each in (one, challenger))
    return Contest(
        test=name + ", merged classes" * merged,
        method=one.method.name,
        challenger=challenger.method.name,
        score=Score.of(first),
        challenger_score=Score.of(second),
        lead=Lead.of(second, first),
    )


def compare(
    paper: Paper,
    trial: Trial,
    answers: Mapping[str, Answers],
    challengers: Sequence[str],
    *,
    seed: int,
    quick: bool,
) -> Comparison:
    own, default = answers[paper.own.name], answers[paper.default.name]
    main = HELD_OUT if HELD_OUT in own.tests else RANDOM
    rows = []
    for table, method, published, wanted in paper.rows:
        test = main if wanted == RANDOM else wanted
        if (found := answers.get(method.name)) and test in found.tests:
            row = RowResult(
                table=table,
                method=method.name,
                test=test,
                published=round(published / 100, 4),
                measured=Score.of(found.is_right(test)),
                default=Score.of(default.is_right(test, merged=method.merges)),
            )
            rows.append(row)
    groups = {test: [test] for test in own.tests}
    if main == RANDOM:
        groups |= {"the four harder ones, pooled": list(HARDER), "all, pooled": own.tests}
    return Comparison(
        paper=paper.name,
        source=paper.title,
        data=trial.origin,
        split=trial.split,
        seed=seed,
        quick=quick,
        rows=rows,
        conditions=[
            _contest(name, tests, own, answers[challenger])
            for challenger in challengers
            for name, tests in groups.items()
        ],
        orderings=[
            _contest(main, [main], answers[worse.name], answers[better.name])
            for worse, better in paper.orderings
            if worse.name in answers and better.name in answers
        ],
        methods=[each.result() for each in answers.values()],
        not_run=[method.name for method in paper.methods if method.name not in answers],
    )
