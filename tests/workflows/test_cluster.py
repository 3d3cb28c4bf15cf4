"""A real scheduler and real workers, all on this machine's loopback address."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext

import pytest
import rasterio.shutil
from interrupting import cheap_model, long_image, same_rasters
from serving import own_certificate, serving
from survey_files import noise, write

import tussock
from tussock.errors import InputError, TussockError
from tussock.models.network.openvino_runtime import OpenVinoRuntime
from tussock.models.network.predictor import NetworkPredictor
from tussock.progress import listening
from tussock.tiling.cluster import check_scheduler, on_cluster
from tussock.winograd.suiting import suits

distributed = pytest.importorskip("distributed")

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
OPT_OUTS = "OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        record = folder / "scheduler.json"
        self.start("scheduler", "--port", "0", "--scheduler-file", record)
        while not (record.exists() and record.read_text().endswith("}")):
            assert self.processes[0].poll() is None
            time.sleep(0.1)
        self.address = json.loads(record.read_text())["address"]

    def start(self, *arguments):
        """In another folder and with another cache, as on another machine."""
        environment = {**os.environ, "TUSSOCK_CACHE": str(self.folder / "cache")}
        command = sys.executable, "-m", "dask", *arguments, *LOOPBACK
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=environment, stderr=log)
        self.processes.append(process)

    def client(self):
        return distributed.Client(self.address, set_as_default=False)

    def with_workers(self, count):
        for _ in range(count - sum(process.poll() is None for process in self.processes[1:])):
            self.start("worker", self.address, "--nthreads", "1", "--no-nanny")
        with self.client() as client:
            client.wait_for_workers(count, timeout=120)
        return self.address


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


@contextmanager
def killing(process, after_chunks):
    steps = []

    def advance(_):
        steps.append(1)
        if len(steps) == after_chunks:
            process.kill()
            process.wait()

    with listening(lambda name, _: nullcontext(advance if name == "Mapping" else lambda _: None)):
        yield
    assert process.poll() is not None


def test_a_scheduler_without_workers_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("tussock.tiling.dask_client.WAITING_SECONDS", 0)
    with pytest.raises(InputError, match=f"dask worker {cluster.address}"):
        check_scheduler(cluster.address)


def test_the_map_is_the_local_one_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    address = cluster.with_workers(2)
    monkeypatch.chdir(tmp_path)
    model, image = cheap_model(tmp_path), long_image(tmp_path / "rgb.tif").name
    local = tussock.predict(model, image, output="local")
    with killing(cluster.processes[-1], after_chunks=8):
        shared = tussock.predict(model, image, output="shared", scheduler=address)
    for raster in local.folder.glob("*.tif"):
        same_rasters(raster, shared.folder / raster.name)
    assert shared.areas == local.areas
    assert not list(cluster.folder.glob("shared*"))
    with cluster.client() as client:
        assert not any(client.has_what().values())
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if "tussock" in name]


def test_a_worker_turns_telemetry_off_before_it_opens_anything(cluster):
    """Checked on an interpreter that lacks the settings, and loads no runtime."""
    bare = {name: value for name, value in os.environ.items() if name not in OPT_OUTS}
    script = (
        "import os, sys, tussock.tiling.dask_worker;"
        f"assert all(os.environ[name] == '1' for name in {OPT_OUTS});"
        "assert not {'openvino', 'onnxruntime', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], env=bare, check=True)
    found = dict(on_cluster(cluster.with_workers(1), os.getenv, OPT_OUTS))
    assert found == dict.fromkeys(OPT_OUTS, "1")


def test_the_function_travels_once_and_keeps_its_state(cluster):
    address = cluster.with_workers(1)
    found = [value for _, value in on_cluster(address, list(range(1000)).pop, [-1] * 20)]
    assert min(found) <= 990


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a path that differs by process")
def test_a_file_that_workers_cannot_see_is_named(cluster, tmp_path, monkeypatch):
    address = cluster.with_workers(1)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rgb.tif").touch()
    with pytest.raises(InputError, match=r"cannot read .*rgb.tif. Put the inputs on a disk"):
        check_scheduler(address, [tmp_path / "/proc/self/cwd/rgb.tif"])


def small_network(folder):
    values, model = noise(size=128), folder / "model.tussock"
    mask = write(folder / "mask.tif", 1 + (values[0] > values[1]).astype("uint8"))
    options = {"labels": mask, "steps": 3, "holdout": 0, "settings": {"pretrained": False}}
    tussock.train(write(folder / "training.tif", values), output=model, **options)
    return model


@pytest.mark.slow
@pytest.mark.skipif(not suits((16, 16, 3, 3), 1e6), reason="it is for x86 processors")
def test_winograds_map_is_the_same_on_workers_and_after_a_break(cluster, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    def predict(name, **options):
        return tussock.predict(model, image, output=tmp_path / name, **options).folder

    model = small_network(tmp_path)
    image = write(tmp_path / "rgb.tif", noise(3, (200, 20_000)), tiled=True)
    with monkeypatch.context() as patch:
        patch.setattr(OpenVinoRuntime, "full_precision", lambda *_: "winograd")
        patch.setattr(OpenVinoRuntime, "reduced_precisions", lambda *_: [])
        local, shared = predict("local"), predict("shared", scheduler=cluster.with_workers(2))
        stop = listening(lambda name, _: nullcontext(interrupt if name == "Mapping" else float))
        with stop, pytest.raises(KeyboardInterrupt):
            predict("broken")
    (record,) = (tmp_path / "broken").rglob("precision.json")
    assert json.loads(record.read_text()) == "winograd"
    for folder in (shared, predict("broken")):
        for name in ("map.tif", "confidence.tif"):
            same_rasters(local / name, folder / name)


@pytest.mark.slow
def test_workers_with_an_empty_cache_give_the_local_8_bit_map(cluster, tmp_path, monkeypatch):
    def eight_bits(predictor, workload):
        predictor._runtime.calibrate("int8", [predictor.scaled(x) for x in workload.sample(2)])
        return "int8"

    model = small_network(tmp_path)
    image = write(tmp_path / "rgb.tif", noise(3, (64, 5000)), tiled=True)
    exact = tussock.predict(model, image, output=tmp_path / "exact")
    monkeypatch.setattr(NetworkPredictor, "choose_precision", eight_bits)
    before = set(cluster.folder.glob("cache/networks/*.xml"))
    shared, local = (
        tussock.predict(model, image, output=tmp_path / name, scheduler=address)
        for name, address in {"shared": cluster.with_workers(2), "local": None}.items()
    )
    (received,) = set(cluster.folder.glob("cache/networks/*.xml")) - before
    assert "int8" in received.name
    for raster in local.folder.glob("*.tif"):
        same_rasters(raster, shared.folder / raster.name)
    with pytest.raises(AssertionError):
        same_rasters(exact.folder / "confidence.tif", shared.folder / "confidence.tif")


@pytest.mark.slow
def test_workers_read_an_input_over_https(cluster, tmp_path, monkeypatch):
    model, image, address = cheap_model(tmp_path), tmp_path / "cog.tif", cluster.with_workers(2)
    rasterio.shutil.copy(long_image(tmp_path / "rgb.tif"), image, driver="COG")
    certificate = own_certificate(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with serving(tmp_path, certificate) as link, cluster.client() as client:
        client.run(exec, "import os; os.environ['no_proxy'] = '127.0.0.1'")
        with pytest.raises(TussockError, match=r"The worker .* certificate is not trusted"):
            tussock.predict(model, link(image), output=tmp_path / "out", scheduler=address)
        client.run(exec, f"import os; os.environ['SSL_CERT_FILE'] = {str(certificate)!r}")
        shared = tussock.predict(model, link(image), output=tmp_path / "out", scheduler=address)
    same_rasters(shared.maps[0], tussock.predict(model, image, output=tmp_path / "local").maps[0])


@pytest.mark.slow
def test_methods_are_compared_on_the_workers(cluster, grassland, tmp_path):
    options = {"labels": grassland.labels, "methods": "lr,forest,afdfnet", "holdout": 0.25}
    options |= {"settings": {"pixels": 2000}, "steps": 1}
    local, shared = (
        tussock.compare(grassland.inputs, output=tmp_path / name, scheduler=address, **options)
        for name, address in {"local": None, "shared": cluster.with_workers(2)}.items()
    )
    assert [row.test for row in shared.methods] == [row.test for row in local.methods]
    assert len(shared.methods) == 2 and shared.failures == local.failures != {}


@pytest.mark.slow
def test_a_lost_scheduler_leaves_the_work_for_a_local_run(tmp_path, request):
    own = Cluster(tmp_path)
    request.addfinalizer(lambda: [process.kill() for process in own.processes])
    model, image = cheap_model(tmp_path), long_image(tmp_path / "rgb.tif")
    address = own.with_workers(1)
    with killing(own.processes[0], 5), pytest.raises(TussockError, match="has gone"):
        tussock.predict(model, image, output=tmp_path / "out", scheduler=address)
    assert len(list(tmp_path.rglob("*.map.tif"))) >= 5
    maps = [tussock.predict(model, image, output=tmp_path / n).maps[0] for n in ("out", "fresh")]
    same_rasters(*maps)


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr("tussock.tiling.dask_client._CONNECTING_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{reserved.getsockname()[1]}", "nonsense://", ""):
            with pytest.raises(InputError, match="No Dask scheduler"):
                check_scheduler(address)


def test_no_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "tussock.tiling.dask_client", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"tussock\[cluster\]"):
        check_scheduler("unused")
