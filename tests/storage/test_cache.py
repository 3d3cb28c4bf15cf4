import os

from tussock.storage.cache import cached_file, trim_cache


def test_an_entry_is_built_once_and_the_oldest_go_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("TUSSOCK_CACHE", str(tmp_path))
    for moment, name in enumerate(("a.bin", "a.xml", "b.bin", "b.xml")):
        path = cached_file(f"kind/{name}", lambda partial: partial.write_bytes(bytes(10)))
        for each in path.parent.glob(f"{name}*"):
            os.utime(each, (moment, moment))
    assert cached_file("kind/a.bin", lambda partial: 1 / 0).stat().st_size == 10
    trim_cache("kind", 35)
    assert {path.name[0] for path in (tmp_path / "kind").iterdir()} == {"b"}
