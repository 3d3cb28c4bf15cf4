"""Whole-process timing, and the separate environment that holds the peers. For Linux and macOS."""

import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tussock.cli.display import print_table
from tussock.tiling.threads import thread_count

PEERS = Path(__file__).parents[1] / ".peers"
TUSSOCK = (sys.executable, "-m", "tussock")

_FLAGS = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_bf16")

# A child's peak memory starts at its parent's size, so a small process does the waiting.
_WAITER = """
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
open(sys.argv[1], "w").write(f"{usage.ru_maxrss} {usage.ru_utime + usage.ru_stime}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float
    output: str
    cpu_seconds: float


@dataclass(frozen=True)
class Score:
    """A row of the speed table."""

    job: str
    figure: float
    unit: str
    """`× PEER`, where more is better, or `s` or `GB`, where less is."""
    target: float
    peak_gb: float | None = None

    @property
    def is_met(self) -> bool:
        return self.figure >= self.target if "×" in self.unit else self.figure <= self.target


SCORES: list[Score] = []
"""What the benchmarks run in this process have found."""


def measure(*command: object) -> Measurement:
    """Run a command to its end. It fails loudly if the command does."""
    with tempfile.NamedTemporaryFile("r") as memory:
        waited = [sys.executable, "-S", "-c", _WAITER, memory.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(waited, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        peak, cpu_seconds = map(float, memory.read().split())
        return Measurement(seconds, peak * unit / 1e9, done.stdout, cpu_seconds)


def measure_tussock(cache: Path, *arguments: object) -> Measurement:
    return measure("env", f"TUSSOCK_CACHE={cache}", *TUSSOCK, *arguments)


def peer_python(name: str, *packages: str) -> Path:
    """The interpreter of an environment that holds these packages, made on first use.

    It sees Tussock's libraries after its own, so that both sides run on the same PyTorch, NumPy
    and GDAL wherever the peer allows it.
    """
    folder = PEERS / name
    python, ready = folder / "bin" / "python", folder / ".installed"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        site = next(folder.glob("lib/python*/site-packages"))
        (site / "shared.pth").write_text(sysconfig.get_path("purelib") + os.linesep)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        ready.touch()
    return python


def geoai_python() -> Path:
    return peer_python("geoai", "geoai-py==0.40.*", "onnxruntime", "onnx")


def geoai_seconds(image: Path, architecture: str, classes: int) -> tuple[float, float, float]:
    """geoai's seconds to start, its seconds to map `image`, and its peak memory in GB."""
    script = Path(__file__).parent / "peers" / "geoai_predict.py"
    with tempfile.TemporaryDirectory() as scratch:
        done = measure(geoai_python(), script, image, f"{scratch}/map.tif", architecture, classes)
    mapping = float(done.output.split()[-1])
    return done.seconds - mapping, mapping, done.peak_gb


def report(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table of results under the name of the processor."""
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    flags = next((line.split() for line in lines if line.startswith("flags")), [])
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    facts = [f"{thread_count()} cores", *(f for f in _FLAGS if f in flags), f"{memory:.0f} GB"]
    print(names[0] if names else platform.processor(), *facts, sep=", ")
    print_table(header, rows)
