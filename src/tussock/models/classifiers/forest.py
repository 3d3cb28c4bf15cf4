"""A random forest that sends a whole block of pixels down each tree at once."""

from collections.abc import Mapping
from typing import Any

import numba
import numpy as np

from tussock.arrays import Array
from tussock.models.classifiers.rule import Rule, checked, require

_LEAF = -1
# Small enough for the processor's cache, and for 16-bit positions.
_BLOCK = 16384


class Forest(Rule):
    """Nodes of all trees in one list. A split's `left` and `right` are its children. A leaf's
    are the start and end of its entries in `leaf_class` and `leaf_share`.
    """

    name = "forest"

    def __init__(self, arrays: Mapping[str, Array], features: int, classes: int) -> None:
        super().__init__(arrays, features, classes)
        roots = checked(arrays, "roots", np.int32, None)
        feature = checked(arrays, "feature", np.int32, None)
        nodes = len(feature)
        threshold = checked(arrays, "threshold", np.float32, nodes)
        left, right = (checked(arrays, side, np.int32, nodes) for side in ("left", "right"))
        leaf_class = checked(arrays, "leaf_class", np.int32, None)
        leaf_share = checked(arrays, "leaf_share", np.float64, len(leaf_class))
        require((roots >= 0) & (roots < nodes), "roots")
        require((feature >= _LEAF) & (feature < features), "feature")
        require((leaf_class >= 0) & (leaf_class < classes), "leaf_class")
        require((leaf_share > 0) & (leaf_share <= 1), "leaf_share")
        # Children that follow their parents cannot form a loop.
        is_split = (np.arange(nodes) < left) & (right < nodes)
        is_leaf = (left >= 0) & (right <= len(leaf_class))
        require((left < right) & np.where(feature == _LEAF, is_leaf, is_split), "left or right")
        self._trees = roots, feature, threshold, left, right, leaf_class, leaf_share

    @staticmethod
    def extract(estimator: Any) -> dict[str, Array]:
        trees = [member.tree_ for member in estimator.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        feature, exact, left, right = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("feature", "threshold", "children_left", "children_right")
        )
        is_leaf = left < 0
        left, right = (children + np.repeat(roots, sizes) for children in (left, right))
        shares = np.concatenate([tree.value[tree.children_left < 0, 0] for tree in trees])
        entries = np.count_nonzero(shares, axis=1)
        right[is_leaf] = np.cumsum(entries)
        left[is_leaf] = right[is_leaf] - entries
        # Rounded down, a float32 threshold parts float32 values exactly as the float64 one does.
        threshold = exact.astype(np.float32)
        threshold = np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold)
        return {
            "roots": roots.astype(np.int32),
            "feature": np.where(is_leaf, _LEAF, feature).astype(np.int32),
            "threshold": threshold,
            "left": left.astype(np.int32),
            "right": right.astype(np.int32),
            "leaf_class": np.nonzero(shares)[1].astype(np.int32),
            "leaf_share": shares[shares != 0],
        }

    def decide(self, values: Array) -> tuple[Array, Array]:
        parts = []
        for start in range(0, values.shape[1], _BLOCK):
            block = np.ascontiguousarray(values[:, start : start + _BLOCK], np.float32)
            parts.append(np.zeros((self.classes, block.shape[1])))
            _vote(block, *self._trees, parts[-1])
        votes = np.hstack(parts) / len(self._trees[0])
        return votes, votes.argmax(axis=0)


@numba.njit(cache=True, nogil=True)
def _vote(
    values: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    left: Array,
    right: Array,
    leaf_class: Array,
    leaf_share: Array,
    votes: Array,
) -> None:
    """Each node parts its list of pixels in two without a branch, as quicksort does.

    Walking one pixel at a time would stall on a mispredicted branch at almost every node.
    Positions are unsigned, which spares numba's test for negative indices.
    """
    count, one = values.shape[1], np.uint64(1)
    lists = np.empty((2, count), np.uint16)
    # Waiting lists never overlap and are never empty, so there are at most `count` of them.
    waiting = np.empty((count + 1, 4), np.int64)
    for root in roots:
        for pixel in range(count):
            lists[0, pixel] = pixel
        node, start, stop, side, depth = np.int64(root), 0, count, 0, 0
        while True:
            column = feature[node]
            if column != _LEAF:
                limit, front, back = threshold[node], np.uint64(start), np.uint64(stop - 1)
                for position in range(np.uint64(start), np.uint64(stop)):
                    member = lists[side, position]
                    goes_left = np.uint64(values[column, member] <= limit)
                    lists[1 - side, front if goes_left else back] = member
                    front += goes_left
                    back += goes_left - one
                middle, side = np.int64(front), 1 - side
                if middle == start:
                    node = right[node]
                    continue
                if middle < stop:
                    waiting[depth, 0], waiting[depth, 1] = right[node], middle
                    waiting[depth, 2], waiting[depth, 3] = stop, side
                    depth += 1
                node, stop = left[node], middle
                continue
            for entry in range(left[node], right[node]):
                chosen, share = leaf_class[entry], leaf_share[entry]
                for position in range(np.uint64(start), np.uint64(stop)):
                    votes[chosen, lists[side, position]] += share
            if depth == 0:
                break
            depth -= 1
            node, start = waiting[depth, 0], waiting[depth, 1]
            stop, side = waiting[depth, 2], waiting[depth, 3]
