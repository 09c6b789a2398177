"""H-ELM-E for navigation: an ensemble for each descriptor of the window, and a second over their scores.

The first level estimates the body's attitude as well as the labels. That is what gives the second something to fuse:
a shape's apparent size tells its range only once it is known which way it is turned.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from celmnav_ground.descriptors import DESCRIPTORS
from celmnav_ground.elm.ensemble import Ensemble, Recipe, fit_ensemble
from celmnav_ground.graph import Graph
from celmnav_ground.train import helme_inputs as inputs
from celmnav_ground.train.augment import augmented
from celmnav_ground.train.components import add_components
from celmnav_ground.train.front import Fitted, Front, front
from celmnav_ground.train.heads import LEAST_ERROR, chosen_outputs, training_chunks
from celmnav_ground.train.helme_inputs import SCORES, Described, evaluate
from celmnav_ground.train.jobs import Report, Result, in_order
from celmnav_ground.train.windows import Batch, Floats, TrainingData, attitude_code, side_mask

FRAMES = 30_000
FIRST = Recipe(members=2, units=1536, activation="gaussian", gain=1.3, linear=True)
SECOND = Recipe(members=2, units=1280, activation="gaussian", linear=True)
SECOND_GAINS = (1.5, 0.7, 0.6)  # for each state of knowledge
_SIGMA = Recipe(members=1, units=256, activation="gaussian", gain=0.6, linear=True)
_FOLDS = 4
_LEAST_ROWS = 1500  # a small set is augmented again until there are this many
_ROWS_PER_UNIT = 4
_SAMPLE = 6144


def sized(recipe: Recipe, rows: int) -> Recipe:
    """With no more units than these rows can use."""
    return replace(recipe, units=min(recipe.units, rows // _ROWS_PER_UNIT))


@dataclass(frozen=True)
class Examples:
    """The described training rows, and the graph whose value `components` describes a window."""

    start: Front
    components: str
    rows: Described
    fold_of_row: NDArray[np.intp]
    seed: int

    @classmethod
    def of(cls, data: TrainingData, seed: int) -> "Examples":
        start, frames = front(data.known), len(data.training)
        count = max(frames, _LEAST_ROWS)
        sample = augmented(data.training.read(0, min(count, _SAMPLE)), np.random.default_rng(seed))
        components = add_components(start.graph, sample, seed)
        rows = Described.of(start.graph, components, training_chunks(data, count, seed, data.known))
        # Folds are runs of frames, so that a frame's other augmentations and its neighbours are left out with it.
        return cls(start, components, rows, np.arange(count) % frames * _FOLDS // frames, seed)

    def describe(self, batches: Iterable[Batch]) -> Described:
        return Described.of(self.start.graph, self.components, batches)


@dataclass(frozen=True)
class FirstLevel:
    """An ensemble for each descriptor, and their out-of-fold scores as (row, descriptor, score).

    It is told nothing of the rotation. So one fit serves every state of knowledge, and can contradict a wrong spin.
    """

    ensembles: tuple[Ensemble, ...]
    scores: Floats

    @classmethod
    def fit(cls, examples: Examples, report: Report) -> "FirstLevel":
        rows = examples.rows
        recipe, targets = sized(FIRST, len(rows.side)), np.hstack([rows.labels, attitude_code(rows.side)])

        def work(descriptor: int) -> tuple[Ensemble, NDArray]:
            build = partial(inputs.first_inputs, descriptor=descriptor)
            given, rng = evaluate(build, components=rows.components, side=rows.side), _rng(examples, 1, descriptor)
            return fit_ensemble(given, targets, recipe, None, examples.fold_of_row, rng, out_of_fold=True)

        ensembles, scores = zip(*_all("solving the first level", work, len(DESCRIPTORS), report), strict=True)
        return cls(ensembles, np.stack(scores, axis=1, dtype=np.float32))

    def to_onnx(self, graph: Graph, components: str, side: str) -> str:
        """Scores as (batch, descriptor, score)."""
        scores = [
            ensemble.to_onnx(graph, inputs.first_inputs(graph, components, side, descriptor))
            for descriptor, ensemble in enumerate(self.ensembles)
        ]
        return graph.op("Reshape", graph.op("Concat", *scores, axis=1), [-1, len(scores), SCORES])

    def __call__(self, rows: Described) -> Floats:
        """The scores of rows that training has not seen."""
        return evaluate(self.to_onnx, components=rows.components, side=rows.side)


def upper_inputs(examples: Examples, output: str, rows: Described, scores: Floats, known: int) -> Floats:
    """What the second level's ensemble for this output reads of these rows."""
    build = partial(inputs.upper_inputs, labels=examples.rows.labels)
    return evaluate(build, output, components=rows.components, scores=scores, side=rows.side * side_mask(known))


def fit_labels(examples: Examples, first: FirstLevel, known: int) -> tuple[Ensemble, NDArray]:
    """The second level proper for one state of knowledge, and its out-of-fold labels."""
    given = upper_inputs(examples, "labels", examples.rows, first.scores, known)
    recipe, rng = replace(sized(SECOND, len(given)), gain=SECOND_GAINS[known]), _rng(examples, 2, known)
    return fit_ensemble(given, examples.rows.labels, recipe, None, examples.fold_of_row, rng, out_of_fold=True)


def _fit_sigmas(examples: Examples, first: FirstLevel, known: int, labels: NDArray) -> Ensemble:
    given = upper_inputs(examples, "log_sigmas", examples.rows, first.scores, known)
    targets, rng = np.log(np.abs(labels - examples.rows.labels) + LEAST_ERROR), _rng(examples, 3, known)
    return fit_ensemble(given, targets, sized(_SIGMA, len(given)), None, examples.fold_of_row, rng)[0]


def fit(data: TrainingData, seed: int, report: Report) -> Fitted:
    report("describing", 0, 1)
    examples = Examples.of(data, seed)
    report("describing", 1, 1)
    return finish(examples, FirstLevel.fit(examples, report), data, report)


def finish(examples: Examples, first: FirstLevel, data: TrainingData, report: Report) -> Fitted:
    """Fit the second level for every state of knowledge, and join it all in one graph."""

    def work(known: int) -> dict[str, Ensemble]:
        ensemble, labels = fit_labels(examples, first, known)
        return {"labels": ensemble, "log_sigmas": _fit_sigmas(examples, first, known, labels)}

    heads = _all("solving the second level", work, data.known + 1, report)
    graph, side = examples.start.graph, examples.start.side
    scores = first.to_onnx(graph, examples.components, side)
    given = inputs.upper_inputs(graph, examples.components, scores, side, examples.rows.labels)

    def add(head: dict[str, Ensemble]) -> str:
        return graph.op("Concat", *(ensemble.to_onnx(graph, given[name]) for name, ensemble in head.items()), axis=1)

    return Fitted(graph, chosen_outputs(graph, [partial(add, head) for head in heads], side), given["evidence"])


def _rng(examples: Examples, *stream: int) -> np.random.Generator:
    return np.random.default_rng([examples.seed, *stream])


def _all(stage: str, work: Callable[[int], Result], count: int, report: Report) -> list[Result]:
    report(stage, 0, count)
    results = []
    for result in in_order(work, range(count)):
        results.append(result)
        report(stage, len(results), count)
    return results
