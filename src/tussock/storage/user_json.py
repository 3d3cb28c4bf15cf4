"""JSON from users' files, which may be damaged."""

import json
import re
from typing import Any

import numpy as np

from tussock.limits import NESTING

_TEXT_OR_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++')


def parse_json(text: str, source: object) -> Any:
    """Deep nesting is refused first, because the parser and all that follows it recurse."""
    brackets = np.frombuffer(_TEXT_OR_VALUE.sub("", text).encode(), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    NESTING.check(steps.cumsum(dtype=np.int32).max(initial=0), source)
    return json.loads(text)
