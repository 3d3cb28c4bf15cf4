"""Points of `sample` that would be scored as ordinary labels, and so without their weights.

A sample holds far more than their share of the rare classes. Counted point by point, a rare class
seems to be found much more often than it is.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tussock.errors import InputError
from tussock.labels.grounds import Ground
from tussock.labels.opening import LabelInputs, label_tables
from tussock.maps.keys import key_column
from tussock.survey.settings import LabelFile

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = ("point", "x", "y", "longitude", "latitude")
_NEAR_CENTRE = 0.15  # of a pixel. One point in eleven is as near by chance.
_FEWEST_CENTRED = 10


def refuse_samples(
    inputs: "LabelInputs", grounds: Sequence[Ground], files: Sequence[LabelFile] = ()
) -> None:
    """Stop if any of these test labels are a sample, with or without its keys."""
    for source, _, table in label_tables(inputs, None, files):
        if key_column(table) is not None:
            raise InputError(
                f"{source} is a stratified sample. Without its weights it would flatter the rare "
                "classes, and the weights belong to the map that it was drawn from. Give it to "
                "`tussock assess` with that map, and test here on other labels or a fraction."
            )
        if table is not None and _lost_its_keys(table, grounds):
            raise InputError(
                f"{source} holds points of `tussock sample` without their column key. Without "
                "their weights they would flatter the rare classes. Copy the column back, and give "
                "the file to `tussock assess`. The same `sample` command writes the same keys."
            )


def _lost_its_keys(table: "DataFrame", grounds: Sequence[Ground]) -> bool:
    """A receiver's export may have these columns too, but its points are not pixels' centres."""
    if not all(name in table for name in _COLUMNS):
        return False
    import pandas as pd

    from tussock.labels.formats.fields import read_drafts

    x, y = (pd.to_numeric(table[n], errors="coerce").to_numpy(float, na_value=np.nan) for n in "xy")
    centred = inside = 0
    for ground in grounds:
        cols, rows = ground.grid.to_pixels(x, y)
        own = (cols >= 0) & (cols < ground.grid.width) & (rows >= 0) & (rows < ground.grid.height)
        inside += int(own.sum())
        centred += int((abs(np.stack([cols, rows])[:, own] % 1 - 0.5) < _NEAR_CENTRE).all(0).sum())
    return centred >= max(_FEWEST_CENTRED, inside / 2) and not read_drafts(table).any()
