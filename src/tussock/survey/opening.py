"""From what the user gave to a survey."""

from collections.abc import Collection

from tussock.errors import InputError
from tussock.storage.fingerprint import fingerprint
from tussock.survey.arguments import Inputs, by_scene, parse_inputs
from tussock.survey.reading import Reading, header_of, read_as
from tussock.survey.survey import Band, Scene, Survey, pixel_size

__all__ = ["Inputs", "open_survey"]


def open_survey(
    inputs: Inputs,
    *,
    resolution: float | None = None,
    bands: Collection[str] | None = None,
    model_resolution: float | None = None,
) -> Survey:
    settings = parse_inputs(inputs)
    scenes, first, paths = [], list[Reading](), []
    for scene, entries in by_scene(settings.inputs).items():
        readings = [
            read_as(entry, header_of(entry), first[i] if first else None)
            for i, entry in enumerate(entries)
        ]
        first = first or readings
        paths += [reading.path for reading in readings]
        finest = min(readings, key=lambda reading: pixel_size(reading.source.grid))
        grid = finest.source.grid
        wanted = resolution or settings.resolution or (grid.crs and model_resolution)
        if wanted and abs((grid.resolution or 0) / wanted - 1) > 0.01:
            grid = grid.at_resolution(wanted)
        channels = {n.name: (r.source, n.index) for r in readings for n in r.namings}
        scenes.append(Scene(scene, grid, channels, (finest.path,)))
    found = [
        Band(n.name, n.sensor, e.working_unit, r.source.header.bands[n.index].wavelength)
        for r in first
        for n, e in zip(r.namings, r.encodings, strict=True)
    ]
    if bands is not None:
        if absent := set(bands) - {band.name for band in found}:
            raise InputError(f"The model needs {sorted(absent)}. Name bands as BANDS=FILE.")
        found = [b for b in found if b.sensor in {name.rpartition(".")[0] for name in bands}]
    key = fingerprint(settings, paths, resolution, model_resolution, found)
    return Survey(tuple(scenes), tuple(found), key, (), settings.labels, settings.formulas)
