"""A random forest that sends a whole block of pixels down each tree at once."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from tussock.arrays import Array
from tussock.models.classifiers.rule import Rule, checked, require

_LEAF = -1
# Small enough for the processor's cache, and for 16-bit positions.
_BLOCK = 16384
# Looking for settled pixels costs about as much as walking a tree, so it is not done after each.
_TREES_A_ROUND = 6
# Far above the rounding in a sum of shares, so that a tie is never taken for a lead.
_MARGIN = 1e-6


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
        self._roots = roots
        self._nodes = feature, threshold, left, right, leaf_class, leaf_share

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
        starts = range(0, values.shape[1], _BLOCK)
        shares = np.hstack([self._poll(values[:, start : start + _BLOCK]) for start in starts])
        return shares, shares.argmax(axis=0)

    def _poll(self, values: Array) -> Array:
        """Each pixel's mean over the trees that it took to make its winner certain.

        The rounds depend on the forest alone, so no pixel's result depends on another's.
        """
        block, trees = np.ascontiguousarray(values, np.float32), len(self._roots)
        pixels = np.arange(block.shape[1], dtype=np.uint16)
        votes, voters = np.zeros((self.classes, len(pixels))), np.empty(len(pixels))
        for first, last in pairwise([0, *range(trees // 2 + 1, trees, _TREES_A_ROUND), trees]):
            _vote(block, pixels, self._roots[first:last], *self._nodes, votes)
            voters[pixels] = last
            pixels = pixels[_leads(votes, pixels) <= trees - last + _MARGIN]
            if not pixels.size:
                break
        return votes / voters


@numba.njit(cache=True, nogil=True)
def _leads(votes: Array, pixels: Array) -> Array:
    """How far the first class is ahead of the second. A tree can take away at most 1."""
    leads = np.empty(len(pixels))
    for position, pixel in enumerate(pixels):
        first = second = 0.0
        for row in range(len(votes)):
            vote = votes[row, pixel]
            first, second = max(first, vote), max(second, min(first, vote))
        leads[position] = first - second
    return leads


@numba.njit(cache=True, nogil=True)
def _vote(
    values: Array,
    pixels: Array,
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
    count, one = pixels.shape[0], np.uint64(1)
    lists = np.empty((2, count), np.uint16)
    # Waiting lists never overlap and are never empty, so there are at most `count` of them.
    waiting = np.empty((count + 1, 4), np.int64)
    for root in roots:
        for place in range(count):
            lists[0, place] = pixels[place]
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
