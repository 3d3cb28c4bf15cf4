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
    weights, squares = np.zeros((count, len(design))), design * design
    # scikit-learn fits two classes with one vector, which is the softmax form at half the cost.
    strength = 2.0 if count == 2 else 1.0
    predicted = []
    for cost in COSTS:
        penalty = np.append(np.full(len(axes), strength / cost), 0.0)
        _minimise(design, squares, targets, penalty, weights)
        predicted.append((weights @ queries).argmax(axis=0))
    return np.array(predicted)


# These use plain loops, since each NumPy expression takes numba half a second to compile.
@njit(cache=True, nogil=True)
def _minimise(
    design: Array, squares: Array, targets: Array, penalty: Array, weights: Array
) -> None:
    """Bring `weights` to the optimum."""
    loss, chances, errors = _loss(design, targets, penalty, weights)
    for _ in range(100):
        gradient, steepest = errors @ design.T, 0.0
        for at in np.ndindex(weights.shape):
            gradient[at] += penalty[at[1]] * weights[at]
            steepest = max(steepest, abs(float(gradient[at])))
        if steepest < _TOLERANCE * design.shape[1]:
            break
        step = _newton_step(design, squares, chances, penalty, gradient)
        start, share, slope = weights.copy(), 1.0, _inner(gradient, step)
        for _ in range(30):
            for at in np.ndindex(weights.shape):
                weights[at] = start[at] + share * step[at]
            new_loss, chances, errors = _loss(design, targets, penalty, weights)
            if new_loss <= loss + 1e-4 * share * slope:
                break
            share /= 2
        loss = new_loss


@njit(cache=True, nogil=True)
def _loss(
    design: Array, targets: Array, penalty: Array, weights: Array
) -> tuple[float, Array, Array]:
    """The loss, each class's chance in each row, and how far those are above the targets."""
    logits, errors, loss = weights @ design, np.empty(targets.shape), 0.0
    for at in np.ndindex(weights.shape):
        loss += penalty[at[1]] * weights[at] * weights[at] / 2
    for row in range(logits.shape[1]):
        top, total = -np.inf, 0.0
        for code in range(len(logits)):
            top = max(top, logits[code, row])
        for code in range(len(logits)):
            loss -= targets[code, row] * (logits[code, row] - top)
            logits[code, row] = np.exp(logits[code, row] - top)
            total += logits[code, row]
        loss += np.log(total)
        for code in range(len(logits)):
            logits[code, row] /= total
            errors[code, row] = logits[code, row] - targets[code, row]
    return loss, logits, errors


@njit(cache=True, nogil=True)
def _newton_step(
    design: Array, squares: Array, chances: Array, penalty: Array, gradient: Array
) -> Array:
    spread = np.empty(chances.shape)
    for at in np.ndindex(chances.shape):
        spread[at] = chances[at] * (1 - chances[at])
    diagonal, mean = spread @ squares.T, np.empty(chances.shape[1])
    step, residual, direction = gradient.copy(), gradient.copy(), gradient.copy()
    for at in np.ndindex(step.shape):
        diagonal[at] += penalty[at[1]] + 1e-9
        step[at], residual[at], direction[at] = 0, -gradient[at], -gradient[at] / diagonal[at]
    size = _inner(residual, direction)
    enough = 1e-3 * size
    for _ in range(gradient.size):
        change, mean[:] = direction @ design, 0
        for code in range(len(change)):
            for row in range(len(mean)):
                mean[row] += chances[code, row] * change[code, row]
        for code in range(len(change)):
            for row in range(len(mean)):
                change[code, row] = chances[code, row] * (change[code, row] - mean[row])
        curved = change @ design.T
        for at in np.ndindex(step.shape):
            curved[at] += penalty[at[1]] * direction[at]
        length, previous, size = size / max(_inner(direction, curved), 1e-300), size, 0.0
        for at in np.ndindex(step.shape):
            step[at] += length * direction[at]
            residual[at] -= length * curved[at]
            size += residual[at] * residual[at] / diagonal[at]
        if size < enough:
            break
        for at in np.ndindex(step.shape):
            direction[at] = residual[at] / diagonal[at] + size / previous * direction[at]
    return step


@njit(cache=True, nogil=True)
def _inner(first: Array, second: Array) -> float:
    total = 0.0
    for at in np.ndindex(first.shape):
        total += first[at] * second[at]
    return total
