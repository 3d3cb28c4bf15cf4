"""L2 logistic regression along its path of C, each fit starting from the one before.

The objective is scikit-learn's, and strictly convex, so any solver that converges gives the same
model. This one is Newton's method with preconditioned conjugate gradients.
"""

import numpy as np
from numba import njit

from tussock.arrays import Array

COSTS = (0.01, 0.1, 1.0, 7.0, 9.0, 10.0, 100.0)
_TOLERANCE = 1e-6


def logistic_grid(train: Array, classes: Array, test: Array) -> Array:
    """Predicted classes as (settings, test rows)."""
    # The penalty does not change under rotation, and on principal axes a diagonal preconditioner
    # undoes the collinearity of vegetation indices.
    axes = np.linalg.svd(train, full_matrices=False)[2]
    design, queries = (np.vstack([axes @ rows.T, np.ones(len(rows))]) for rows in (train, test))
    count = classes.max() + 1
    targets = np.ascontiguousarray(np.eye(count)[:, classes])
    weights = np.zeros((count, len(design)))
    # scikit-learn fits two classes with one vector, which is the softmax form at half the cost.
    strength = 2.0 if count == 2 else 1.0
    predicted = []
    for cost in COSTS:
        penalty = np.append(np.full(len(axes), strength / cost), 0.0)
        weights = _minimise(design, targets, penalty, weights)
        predicted.append((weights @ queries).argmax(axis=0))
    return np.array(predicted)


@njit(cache=True, nogil=True)
def _minimise(design: Array, targets: Array, penalty: Array, weights: Array) -> Array:
    loss, chances = _loss(design, targets, penalty, weights)
    for _ in range(100):
        gradient = (chances - targets) @ design.T + penalty * weights
        if np.abs(gradient).max() < _TOLERANCE * design.shape[1]:
            break
        step = _newton_step(design, chances, penalty, gradient)
        for _ in range(30):
            new_loss, chances = _loss(design, targets, penalty, weights + step)
            if new_loss <= loss + 1e-4 * np.sum(gradient * step):
                break
            step /= 2
        weights, loss = weights + step, new_loss
    return weights


@njit(cache=True, nogil=True)
def _loss(design: Array, targets: Array, penalty: Array, weights: Array) -> tuple[float, Array]:
    logits = weights @ design
    loss = np.sum(penalty * weights * weights) / 2
    for row in range(logits.shape[1]):
        top, total = logits[:, row].max(), 0.0
        for code in range(len(logits)):
            loss -= targets[code, row] * (logits[code, row] - top)
            logits[code, row] = np.exp(logits[code, row] - top)
            total += logits[code, row]
        loss += np.log(total)
        for code in range(len(logits)):
            logits[code, row] /= total
    return loss, logits


@njit(cache=True, nogil=True)
def _newton_step(design: Array, chances: Array, penalty: Array, gradient: Array) -> Array:
    diagonal = (chances * (1 - chances)) @ (design * design).T + penalty + 1e-9
    step, residual = np.zeros_like(gradient), -gradient
    direction = residual / diagonal
    size = np.sum(residual * direction)
    enough = 1e-3 * size
    for _ in range(gradient.size):
        change = direction @ design
        mean = np.zeros(change.shape[1])
        for code in range(len(change)):
            for row in range(len(mean)):
                mean[row] += chances[code, row] * change[code, row]
        for code in range(len(change)):
            for row in range(len(mean)):
                change[code, row] = chances[code, row] * (change[code, row] - mean[row])
        curved = change @ design.T + penalty * direction
        length = size / max(np.sum(direction * curved), 1e-300)
        step += length * direction
        residual -= length * curved
        previous, size = size, np.sum(residual * residual / diagonal)
        if size < enough:
            break
        direction = residual / diagonal + size / previous * direction
    return step
