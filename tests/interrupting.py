"""Run a workflow in a process of its own, which a test may kill or deny disk space."""

import multiprocessing
import signal
import sys
import time
from functools import partial, partialmethod

import numpy as np
import rasterio
from survey_files import noise, write

import tussock
from tussock.tiling import engine, in_place

CHUNKS = 24
FULL_DISK = 28
_LOADED_ONCE = [
    "tussock.workflows.predict",
    "tussock.workflows.stack",
    "tussock.workflows.fuse",
    "tussock.models.classifiers.pixels",
    "tussock.models.network.openvino_runtime",
    "torch._dynamo",
]


def long_image(path, seed=0, **profile):
    """Many chunks for few pixels."""
    return write(path, noise(3, (48, 1024 * CHUNKS - 100), seed=seed), tiled=True, **profile)


def cheap_model(folder, seed=0):
    values = noise(3, 48, seed=seed)
    image = write(folder / "training.tif", values)
    mask = write(folder / "mask.tif", 1 + (values[seed] > values[seed + 1]).astype("uint8"))
    model = folder / f"{seed}.tussock"
    tussock.train(image, labels=mask, output=model, method="lr", layers="rgb", holdout=0)
    return model


def same_rasters(first, second):
    with rasterio.open(first) as one, rasterio.open(second) as other:
        assert one.overviews(1) == other.overviews(1)
        levels = [None, *range(len(one.overviews(1)))]
    for level in levels:
        one, other = (rasterio.open(path, overview_level=level) for path in (first, second))
        with one, other:
            np.testing.assert_array_equal(one.read(), other.read())


def run(command, *arguments, tally, kill_after=None, most_bytes=None, **options):
    """The exit status, and the seconds that it ran. Each chunk or step adds a byte to `tally`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_LOADED_ONCE)
    heard, started = context.Pipe()
    call = partial(getattr(tussock, command), *arguments, **options)
    process = context.Process(target=_counted, args=(call, tally, started, most_bytes))
    process.start()
    started.close()
    heard.recv()
    start = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    return process.exitcode, time.monotonic() - start


def was_killed(status):
    return status == -signal.SIGKILL


def _counted(call, tally, started, most_bytes):
    import resource

    from tussock.training import checkpoint, optimising

    def counting(function, *arguments):
        with tally.open("ab") as file:
            file.write(b".")
        return function(*arguments)

    def counting_step(optimiser, step, *arguments):
        return counting(step, optimiser, *arguments)

    engine._compute = partial(counting, engine._compute)
    in_place.fill_plain = partial(counting, in_place.fill_plain)
    optimising.Optimiser.step = partialmethod(counting_step, optimising.Optimiser.step)
    checkpoint.Checkpoint.due = True
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    started.send(True)
    try:
        call()
    except OSError as error:
        if "run the same command again" in str(error):
            sys.exit(FULL_DISK)
        raise
