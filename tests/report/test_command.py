import html
import inspect
import re
import shlex

import pandas as pd
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app
from tussock.learning.neural.compact import method
from tussock.report.command import Command


def command_of(workflow, *positional, **options):
    bound = inspect.signature(workflow).bind(*positional, **options)
    bound.apply_defaults()
    return Command.of(workflow, bound.arguments)


def test_the_command_in_the_report_repeats_the_run(strip):
    block = re.search("<pre>(.*?)</pre>", strip.result.report.read_text("utf-8"))[1]
    program, *words = shlex.split(html.unescape(re.sub("</?span>", "", block)))
    assert program == "tussock" and CliRunner().invoke(app, words).exit_code == 0
    again = strip.folder.with_name("out-again")
    with rasterio.open(again / "map.tif") as new, rasterio.open(strip.result.maps[0]) as old:
        assert (new.read() == old.read()).all()
    assert (again / "metrics.json").read_bytes() == (strip.folder / "metrics.json").read_bytes()


@given(st.text(min_size=1).filter(lambda name: "://" not in name))
def test_any_file_name_stays_one_word(name):
    command = command_of(tussock.predict, "model", name, output="out")
    words = shlex.split(" ".join(command.quoted(powershell=False)))
    assert words[-3:] == ["--", "model", name] if name[0] == "-" else words[3] == name


def test_powershell_gets_its_own_quoting():
    command = command_of(tussock.predict, "m", ["it's ‘$x’.tif", "a,b=@c.tif"], output=r"C:\out")
    assert command.quoted(powershell=True)[3:] == [
        *("'it''s ‘‘$x’’.tif'", "'a,b=@c.tif'", "--output", r"C:\out-again")
    ]


def test_steps_replace_the_budget_and_nothing_private_is_kept():
    command = command_of(
        tussock.map,
        "rgb=https://example.invalid/a.tif?signature=secret",
        labels=pd.DataFrame({"x": [1]}),
        output="site/",
        budget="2m",
        layers=["ndvi", "rgb"],
        settings={"loss": "dice"},
        polygons=True,
        scheduler="tcp://example.invalid:8786",
        overwrite=True,
    ).with_steps(300)
    assert " ".join(command.words) == (
        "tussock map rgb=https://example.invalid/a.tif --steps 300 --labels SAVED_FILE "
        "--output site-again --layers ndvi,rgb --set loss=dice --polygons"
    )
    assert not command.is_complete


def test_what_the_budget_decided_is_spelled_out_with_the_steps():
    note = "To repeat this run with --steps, add --set dinov2="
    assert note in inspect.getsource(method)
    command = command_of(tussock.map, "a.tif", output="o", settings={"detail": True})
    words = command.with_steps(90, ["Another note.", f"{note}try."]).words
    assert words[-4:] == ["--set", "detail=True", "--set", "dinov2=try"]
