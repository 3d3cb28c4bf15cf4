import pytest

import tussock
from tussock.simulation.grassland import simulate_grassland

UNTRAINED = {"pretrained": False}


@pytest.fixture(scope="session")
def grassland(tmp_path_factory):
    return simulate_grassland(tmp_path_factory.mktemp("simulated, 草地"), size=512)


@pytest.fixture(scope="session")
def site(grassland, tmp_path_factory):
    """One run of the main job, which the tests only read."""
    return tussock.map(
        grassland.inputs,
        labels=grassland.labels,
        classes=grassland.classes,
        output=tmp_path_factory.mktemp("site") / "out",
        steps=80,
        holdout=0.3,
        settings=UNTRAINED,
    )
