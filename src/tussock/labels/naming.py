"""One class table from what every label file, `--classes` and an earlier model call things."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tussock.labels.classes import ClassTable, MapClass, free_colours, name_key, tidy_name


@dataclass(frozen=True)
class Tag:
    """A class as one file gives it. A colour mask gives nothing but the colour."""

    name: str | None = None
    id: int | None = None
    colour: str | None = None

    @classmethod
    def of(cls, value: object) -> "Tag":
        """A cell of a table: an id if it is a whole number, else a name."""
        text = tidy_name(str(value))
        number = text.removesuffix(".0")
        return cls(id=int(number)) if number.removeprefix("-").isdecimal() else cls(name=text)

    @property
    def text(self) -> str:
        return self.name or str(self.colour if self.id is None else self.id)


def build_classes(
    counts: Mapping[Tag, int], known: ClassTable
) -> tuple[ClassTable, dict[Tag, int]]:
    """The known classes and then the new ones by id, and the index of each tag among them."""
    same = _grouped(counts, known)
    old = {name_key(entry.name): entry for entry in known}
    new = {key: _combined(tags, counts) for key, tags in same.items() if key not in old}
    ids = {key: entry.id for key, entry in old.items()}
    for key, tag in new.items():
        if tag.id is not None and tag.id not in ids.values():
            ids[key] = tag.id
    for key in sorted(new.keys() - ids.keys(), key=lambda key: new[key].text.casefold()):
        ids[key] = max(ids.values(), default=0) + 1
    taken = [entry.colour for entry in known] + [tag.colour for tag in new.values() if tag.colour]
    colours = free_colours(taken)
    table = old | {
        key: MapClass(id=ids[key], name=new[key].text, colour=new[key].colour or next(colours))
        for key in sorted(new, key=ids.__getitem__)
    }
    index = {tag: position for position, key in enumerate(table) for tag in same.get(key, ())}
    return tuple(table.values()), index


def similar_names(tags: Iterable[Tag]) -> tuple[tuple[str, ...], ...]:
    """Sets of names that differ only in letter case or spaces."""
    spellings = defaultdict(set)
    for name in filter(None, (tag.name for tag in tags)):
        spellings[name_key(name)].add(name)
    return tuple(tuple(sorted(names)) for names in spellings.values() if len(names) > 1)


def _grouped(tags: Iterable[Tag], known: ClassTable) -> dict[str, list[Tag]]:
    """Tags by the key of their class. Only where one side has no name is the id compared."""
    tags = list(tags)
    named: list[MapClass | Tag] = [*known, *(tag for tag in tags if tag.name)]
    by_id = {entry.id: name_key(entry.name or "") for entry in reversed(named)}
    by_colour = {entry.colour: name_key(entry.name or "") for entry in reversed(named)}
    names = {name_key(entry.name) for entry in known}
    unnamed = {entry.id: entry.name for entry in known if entry.name == str(entry.id)}
    same = defaultdict(list)
    for tag in tags:
        key = name_key(tag.text)
        if key in names:
            pass
        elif tag.name:
            key = key if tag.id is None else unnamed.get(tag.id, key)
        else:
            key = by_colour.get(tag.colour, key) if tag.id is None else by_id.get(tag.id, key)
        same[key].append(tag)
    return same


def _combined(tags: Sequence[Tag], counts: Mapping[Tag, int]) -> Tag:
    """The commonest spelling, with the first id and colour that any of the tags has."""
    spellings: Counter[str] = Counter()
    for tag in tags:
        if tag.name:
            spellings[tidy_name(tag.name)] += counts[tag]
    preferred = sorted(spellings, key=lambda name: (len(name), not name.isascii(), name.swapcase()))
    combined = Tag(name=max(preferred, key=spellings.__getitem__, default=None))
    for tag in reversed(tags):
        class_id = combined.id if tag.id is None else tag.id
        combined = replace(combined, id=class_id, colour=tag.colour or combined.colour)
    return combined
