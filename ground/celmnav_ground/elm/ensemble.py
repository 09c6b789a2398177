"""An ensemble of ELMs whose scores are averaged. One ELM is an ensemble of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from celmnav_ground.elm.hidden import HiddenLayer
from celmnav_ground.elm.ridge import NormalEquations, Solution, ridge_path
from celmnav_ground.elm.scaling import Scaling
from celmnav_ground.graph import Graph

C_GRID = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4)
_CHUNK_ROWS = 4096
_ROWS_TO_CHOOSE_C = 300  # further folds are tried until this many rows have been scored


@dataclass(frozen=True)
class Recipe:
    """How an ensemble is made."""

    members: int = 10
    units: int = 500
    activation: str = "relu"
    gain: float = 1.0
    c: float | None = None  # None: the value of C_GRID that predicts held-out folds best
    linear: bool = False  # whether the inputs also reach the outputs directly


@dataclass(frozen=True)
class Ensemble:
    """Fitted members. Each beta is already divided by their number, so the average is a sum."""

    scaling: Scaling | None
    layers: tuple[HiddenLayer, ...]
    betas: tuple[NDArray[np.float64], ...]
    linear_beta: NDArray[np.float64] | None
    bias: NDArray[np.float64]
    c: float

    def __call__(self, inputs: NDArray) -> NDArray[np.float64]:
        """Scores (rows, outputs), worked in the inputs' precision."""
        scores = np.tile(self.bias, (len(inputs), 1))
        for rows in _chunks(np.arange(len(inputs))):
            scaled = self.scaling(inputs[rows]) if self.scaling else inputs[rows]
            for layer, beta in zip(self.layers, self.betas, strict=True):
                scores[rows] += layer(scaled) @ beta.astype(scaled.dtype)
            if self.linear_beta is not None:
                scores[rows] += scaled @ self.linear_beta
        return scores

    def to_onnx(self, graph: Graph, value: str) -> str:
        value = self.scaling.to_onnx(graph, value) if self.scaling else value
        rest = self.bias if self.linear_beta is None else graph.op("Gemm", value, self.linear_beta, self.bias)
        # All members as one wide layer: for a single row, each operation costs as much as thousands of weights.
        weights, bias = np.hstack([one.weights for one in self.layers]), np.hstack([one.bias for one in self.layers])
        hidden = replace(self.layers[0], weights=weights, bias=bias).to_onnx(graph, value)
        return graph.op("Gemm", hidden, np.ascontiguousarray(np.vstack(self.betas).T), rest, transB=1)


def deal_folds(count: int, folds: int, rng: np.random.Generator, classes: NDArray | None = None) -> NDArray[np.intp]:
    """A random fold for each row, with every class spread evenly over the folds."""
    order = rng.permutation(count)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    fold_of_row = np.empty(count, np.intp)
    fold_of_row[order] = np.arange(count) % folds
    return fold_of_row


def choose_c(
    held_out_scores: Callable[[int, Sequence[float]], list[NDArray]], targets: NDArray, folds: Sequence[NDArray]
) -> float:
    """The C with the least squared error, given a function that scores a fold for each C without training on it."""
    squared_errors, scored = np.zeros(len(C_GRID)), 0
    for fold, rows in enumerate(folds):
        if len(folds) > 1 and scored < _ROWS_TO_CHOOSE_C:
            squared_errors += np.square(np.array(held_out_scores(fold, C_GRID)) - targets[rows]).sum(axis=(1, 2))
            scored += len(rows)
    return C_GRID[int(squared_errors.argmin())]


def fit_ensemble(
    inputs: NDArray,
    targets: NDArray,
    recipe: Recipe,
    scaling: Scaling | None,
    fold_of_row: NDArray,
    rng: np.random.Generator,
    out_of_fold: bool = False,
) -> tuple[Ensemble, NDArray[np.float64]]:
    """Fit on all rows. If asked, also score each row with output weights fitted without its fold; else NaN."""
    scaled = scaling(inputs) if scaling else inputs
    if len(scaled) < 2 * recipe.units:
        scaled = scaled.astype(np.float64)  # cheap here, and a nearly square system needs the digits
    folds = [np.flatnonzero(fold_of_row == fold) for fold in np.unique(fold_of_row)]
    scores = np.full(targets.shape, 0.0 if out_of_fold else np.nan)
    c, layers, solutions = recipe.c, [], []
    for _ in range(recipe.members):
        layers.append(HiddenLayer.random(scaled, recipe.units, recipe.activation, recipe.gain, rng))
        parts = folds if out_of_fold or c is None else [np.arange(len(scaled))]
        member = _Member(layers[-1], recipe.linear, scaled, targets, parts)
        c = c or choose_c(member.held_out_scores, targets, folds)
        solutions.append(member.solve([c])[0])
        if out_of_fold:
            for fold, rows in enumerate(folds):
                scores[rows] += member.held_out_scores(fold, [c])[0] / recipe.members
    assert c is not None
    betas = [beta / recipe.members for beta, _ in solutions]
    return Ensemble(
        scaling,
        tuple(layers),
        tuple(beta[: recipe.units] for beta in betas),
        np.sum([beta[recipe.units :] for beta in betas], axis=0) if recipe.linear else None,
        np.mean([bias for _, bias in solutions], axis=0),
        c,
    ), scores


class _Member:
    """One ELM's least-squares problem, with any fold left out or none."""

    def __init__(
        self, layer: HiddenLayer, linear: bool, inputs: NDArray, targets: NDArray, folds: Sequence[NDArray]
    ) -> None:
        self._layer, self._linear, self._inputs, self._targets, self._folds = layer, linear, inputs, targets, folds
        self._parts: list[NormalEquations] = []
        first = self._hidden(np.arange(min(len(inputs), len(layer.bias) + 1)))
        self._all_hidden = first  # all of it only with no more rows than units, when there are no parts
        if len(inputs) > len(layer.bias):
            for fold in folds:
                self._parts.append(NormalEquations(first.shape[1], targets.shape[1], first.mean(axis=0)))
                for rows in _chunks(fold):
                    self._parts[-1].add(self._hidden(rows), targets[rows])

    def solve(self, cs: Sequence[float], without: int | None = None) -> list[Solution]:
        # A lone fold cannot be left out.
        kept = [fold for fold in range(len(self._folds)) if fold != without] or [0]
        if self._parts:
            parts = [self._parts[fold] for fold in kept]
            equations = NormalEquations.joined(parts) if len(parts) > 1 else parts[0]
            return [equations.solve(c) for c in cs]
        rows = np.concatenate([self._folds[fold] for fold in kept])
        return ridge_path(self._all_hidden[rows], self._targets[rows], cs)

    def held_out_scores(self, fold: int, cs: Sequence[float]) -> list[NDArray]:
        betas, biases = zip(*self.solve(cs, without=fold), strict=True)
        beta = np.hstack(betas).astype(self._inputs.dtype)
        scores = np.vstack([self._hidden(rows) @ beta for rows in _chunks(self._folds[fold])]) + np.hstack(biases)
        return np.hsplit(scores, len(cs))

    def _hidden(self, rows: NDArray) -> NDArray:
        inputs = self._inputs[rows]
        return np.hstack([self._layer(inputs), inputs]) if self._linear else self._layer(inputs)


def _chunks(rows: NDArray) -> list[NDArray]:
    return [rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS)]
