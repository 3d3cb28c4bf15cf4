"""Seeded damage to files, and the rule that a reader either reads them or refuses them.

Nothing here holds a slash or a colon, so no damage can form an address or an absolute path.
"""

import copy
import random
import time

from tussock.errors import InputError

JUNK = (
    *(None, True, -1, 0, 3, 10**6, 10**30, 0.5, -1e-300, 1e300, float("inf"), float("nan")),
    *("", "x", "草 ,", "\0", "~nobody-here", "1e999999999", "x" * 300, [], [[]], ["x"], {}),
)
_GONE = object()


def with_junk(document, most=None):
    """A description and a copy, for each value replaced with each piece of junk, or removed."""
    cases = [(place, junk) for place in _places(document, ()) for junk in (*JUNK, _GONE)]
    for place, junk in random.Random(0).sample(cases, min(most or len(cases), len(cases))):
        parent = changed = copy.deepcopy(document)
        for key in place[:-1]:
            parent = parent[key]
        if junk is _GONE:
            del parent[place[-1]]
        else:
            parent[place[-1]] = junk
        yield f"{place} = {'nothing' if junk is _GONE else repr(junk)[:20]}", changed


def _places(value, here):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield (*here, key)
            yield from _places(value[key], (*here, key))


def garbled(content, count):
    """Copies of bytes that are cut short, or have a stretch lost, repeated or overwritten."""
    draw = random.Random(0)
    for number in range(count):
        start = draw.randrange(len(content))
        end = start + draw.randint(1, 12)
        noise = bytes(draw.choices(b"\0\xff\xc3\n\"'<>[]{}&-.e019 ", k=end - start))
        middle = draw.choice([None, b"", content[start:end] * 9, noise, noise])
        rest = b"" if middle is None else middle + content[end:]
        yield f"case {number}, at byte {start}", content[:start] + rest


def soups(words, count, longest):
    draw = random.Random(0)
    for _ in range(count):
        text = "".join(draw.choices(words, k=draw.randint(1, longest)))
        yield repr(text)[:80], text


def read_or_refuse(read, cases):
    """Some cases must be read and some refused, or the cases test nothing."""
    outcomes, faults = set(), {}
    for description, case in cases:
        started = time.process_time()
        try:
            read(case)
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
        except Exception as error:
            faults.setdefault(f"{type(error).__name__}: {str(error)[:25]}", description)
        assert time.process_time() - started < 60, description
    assert not faults, "\n".join(f"{where} -> {what}" for what, where in faults.items())
    assert outcomes == {"read", "refused"}
