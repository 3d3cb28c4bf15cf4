"""The examples of the README, the manual and `--help`, run on a small simulated survey.

Commands run with awkward paths, and from a folder of inputs that must stay untouched. Training is
cut to two steps of a narrow network, or to a linear model where the example names no method.
"""

import functools
import inspect
import re
import shlex
import shutil
from itertools import product
from pathlib import Path
from unittest import mock

import geopandas
import numpy as np
import pytest
import shapely
import typer.main
from survey_files import LEFT, TOP, write
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app
from tussock.cli.manual import described, reference
from tussock.learning.catalogue import REGISTERED, family_of
from tussock.learning.studies import study_named
from tussock.simulation.grassland import simulate_grassland

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands
AWKWARD = "луг, 草地 é"
NARROW = {"pretrained": False, "narrow": True}


def blocks(page, languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def command_lines(page):
    lines = "".join(blocks(page, ("", "sh"))).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tussock ")]


def examples_of(name):
    shown = " ".join(CliRunner().invoke(app, [name, "--help"]).stdout.split())
    assert f"Example: tussock {name}" in shown
    return [shlex.split(example)[1:] for example in described(COMMANDS[name])[1:]]


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.stem)


def cheap(function, name):
    accepted = inspect.signature(function).parameters

    @functools.wraps(function)
    def run(*arguments, **given):
        method, settings = given.get("method", "auto"), dict(given.get("settings") or {})
        if name == "compare":
            given |= {"methods": "lr,knn", "study": None}
        elif name == "fuse":
            settings |= {"width": 4}
        elif given.get("start_from"):
            settings |= {"pretrained": False}
        elif method == "auto":
            method = "lr"
        elif family_of(method).module.startswith("neural.dual"):
            settings |= {"narrow": True}
        elif family_of(method).module.startswith("neural") and not family_of(method).timed:
            settings |= NARROW | ({"fusion_steps": 2} if "+" in method else {})
        changes = {"method": method, "settings": settings, "budget": None, "steps": 2}
        changes |= {"holdout": given.get("holdout") or 0.3, "effort": 0.05, "repeats": 0}
        changes |= {"max_features": 2, "overwrite": True}
        return function(*arguments, **given | {k: v for k, v in changes.items() if k in accepted})

    return run


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Every file that the examples name."""
    folder = tmp_path_factory.mktemp(AWKWARD) / AWKWARD
    simulate_grassland(folder, size=384, sensors=("rgb", "ms", "thermal", "lidar"), ragged=False)
    copies = {
        "rgb.tif": ("ortho.tif", "july.tif", "may/ortho.tif", "july/ortho.tif", "export/ortho.tif"),
        "ms.tif": ("export/ms.tif",),
        "thermal.tif": ("heat.tif", "export/thermal.tif"),
        "cloud.laz": ("tiles/1.laz",),
        "plots.gpkg": ("stands.gpkg", "check.gpkg", "july-plots.gpkg"),
    }
    for source, names in copies.items():
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(folder / source, folder / name)
    halves = [shapely.box(LEFT + x, TOP - 19, LEFT + x + 9, TOP) for x in (0, 9)]
    zones = geopandas.GeoDataFrame({"name": ["west", "east"]}, geometry=halves, crs=32633)
    zones.to_file(folder / "zones.gpkg")
    zones.to_file(folder / "paddocks.gpkg")
    ortho, labels = folder / "ortho.tif", folder / "plots.gpkg"
    tussock.features([ortho, folder / "ms.tif"], labels=labels, output=folder / "features.csv",
                     layers="rgb,ms.nir")  # fmt: skip
    tussock.map(ortho, labels=labels, output=folder / "site", method="pspnet", steps=20,
                holdout=0.3, settings=NARROW)  # fmt: skip
    for flight in ("may", "july"):
        shutil.copy(folder / "site" / "map.tif", folder / flight)
    return folder


@pytest.fixture
def quickly(monkeypatch):
    for name in ("map", "train", "compare", "fuse", "explain", "select"):
        monkeypatch.setattr(tussock, name, cheap(getattr(tussock, name), name), raising=False)
    small = functools.partial(simulate_grassland, size=384)
    monkeypatch.setattr("tussock.workflows.demo.simulate_grassland", small)
    monkeypatch.setattr("tussock.workflows.demo.map", tussock.map)


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def run_commands(lines, inputs, folder):
    """A word that names an input or an earlier output becomes its awkward path."""
    folder.mkdir(exist_ok=True)
    before, modes = snapshot(inputs), {path: path.stat().st_mode for path in snapshot(inputs)}

    def located(previous, word):
        name, equals, path = word.rpartition("=")
        if previous in ("-o", "--write"):
            return str(folder / word)
        first = path.split("/")[0]
        home = next((home for home in (folder, inputs) if (home / first).exists()), None)
        return f"{name}{equals}{home / path}" if home and previous != "--layers" else word

    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        for name, *words in lines:
            words = [name, *map(located, ["", *words], words)]
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert done.exit_code == 0, f"{words}: {done.stderr}"
            if "-o" in words:
                assert Path(words[words.index("-o") + 1]).exists()
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
    assert snapshot(inputs) == before  # an administrator can write there whatever the mode


@pytest.mark.parametrize("name", tussock.COMMANDS)
def test_each_commands_examples_run_with_awkward_paths(
    name, inputs, quickly, tmp_path, monkeypatch
):
    monkeypatch.setenv("TUSSOCK_CACHE", str(inputs.with_name(f"cache {AWKWARD}")))
    monkeypatch.chdir(inputs)
    run_commands(examples_of(name), inputs, tmp_path / AWKWARD)


@pages_with(command_lines)
def test_a_pages_commands_parse(page):
    for name, *words in command_lines(page):
        given = COMMANDS[name].make_context(name, words).params
        for method in filter(None, [given.get("method"), *(given.get("methods") or "").split(",")]):
            assert family_of(method)
        assert not given.get("study") or study_named(given["study"])


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem != "first-map"))
        for page in PAGES
        if command_lines(page) and page.stem != "reference"  # which repeats --help
    ],
)
def test_a_pages_commands_run(page, inputs, quickly, tmp_path):
    write_rarer_inputs(inputs)
    folder, sensors = tmp_path / AWKWARD, ["ortho.tif", "ms.tif", "heat.tif", "cloud.laz"]
    for words in command_lines(page):
        if "://" in " ".join(words):  # an address stands for a machine of the reader's
            continue
        if "--start-from" in words or "--without" in words:
            used = sensors if "--without" in words else sensors[:1]
            train_default(inputs, used, folder / "site" / "model.tussock")
        run_commands([words], inputs, folder)


def train_default(inputs, names, model):
    files = [f"thermal={inputs / n}" if n == "heat.tif" else inputs / n for n in names]
    brief = {"method": "compact", "steps": 2, "holdout": 0.3, "settings": {"pretrained": False}}
    tussock.train.__wrapped__(files, labels=inputs / "plots.gpkg", output=model, **brief)


def write_rarer_inputs(folder):
    if (folder / "s1").exists():
        return
    random = np.random.default_rng(0)
    for month in range(1, 13):
        name = f"2021-{month:02}-15.tif"
        write(folder / "s2" / name, random.uniform(0.1, 0.9, (8, 8)).astype("float32"), 2.5)
        write(folder / "masks" / name, np.zeros((8, 8), "uint8"), 2.5)
        write(folder / "s1" / name, random.uniform(-20, -5, (2, 8, 8)).astype("float32"), 2.5)
    ground = np.full((40, 40), 300, "float32")
    write(folder / "dtm.tif", ground, 0.5)
    write(folder / "dsm.tif", ground + random.random((40, 40), "float32"), 0.5)
    plots = geopandas.read_file(folder / "plots.gpkg")
    points = plots.assign(x=plots.centroid.x, y=plots.centroid.y)
    points[["class", "x", "y"]].to_csv(folder / "plots.csv", index=False)


@pages_with(lambda page: blocks(page, ["python"]))
def test_a_pages_python_runs(page, inputs, quickly, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "copy"))
    if page.stem == "export":
        train_default(inputs, ["ortho.tif"], "model")
        tussock.export("model", output="model.onnx")
        tussock.stack("ortho.tif", output="stack.tif")
    namespace = {}
    with mock.patch.dict(REGISTERED):
        for block in blocks(page, ["python"]):
            exec(compile(block, page.name, "exec"), namespace)


def test_the_reference_is_the_codes():
    written = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert written == reference() + "\n", "Run `make docs`."


def test_every_link_leads_somewhere_and_the_readme_has_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    readme = PAGES[0].read_text("utf-8")
    assert broken + [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in readme] == []


def test_methods_lists_every_promised_name():
    def joined(*parts, by="-"):
        return {by.join(filter(None, words)) for words in product(*parts)}

    classifiers = ("svm", "knn", "lr")
    segmenters = joined(("unetpp", "deeplabv3plus", "pspnet", "fpn"), ("", "se", "eca", "cbam"))
    promised = {
        *("auto", "compact", "forest", *classifiers, "afdfnet", "unet-transposed", "deeplabv3"),
        *("segformer", "transunet", "dlinknet", "mcca", "mfsp", *segmenters),
        *joined(("direct", *joined(("os", "ts"), ("spa", "mrmr", "relieff"))), classifiers),
        *joined(("mspf", "rcaf", "daef", "daf"), segmenters, by="+"),
        *joined(("unet", "swinunet"), ("", "concat", "gmu", "se")),
    }
    rows = CliRunner().invoke(app, ["methods"]).stdout.splitlines()
    assert promised <= {row.split()[0] for row in rows if row.strip()}
