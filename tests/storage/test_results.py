import pytest

from tussock.errors import InputError, TussockError
from tussock.storage.results import check_results, result_folder
from tussock.storage.tables import write_csv

PRODUCTS = ("a.txt", "b.txt", "maps")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_results_replace_all_earlier_ones_and_nothing_else(tmp_path):
    for name in ("a.txt", "b.txt", "notes.txt"):
        (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="--overwrite"):
        check_results(tmp_path, PRODUCTS, overwrite=False)
    with result_folder(tmp_path, PRODUCTS, overwrite=True) as space:
        (space.staged / "a.txt").write_text("new")
        assert (tmp_path / "a.txt").read_text() == "old"
    assert names(tmp_path) == ["a.txt", "notes.txt"]
    assert (tmp_path / "a.txt").read_text() == "new"


def test_bad_input_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), result_folder(tmp_path / "out", PRODUCTS, overwrite=False) as s:
        (s.staged / "a.txt").touch()
        raise InputError("bad")
    assert names(tmp_path) == []


def test_work_outlives_an_interruption(tmp_path):
    with pytest.raises(KeyboardInterrupt), result_folder(tmp_path, PRODUCTS, overwrite=False) as s:
        (s.work / "chunk").touch()
        (s.work / ".0123.partial.tif").touch()  # as a kill leaves it
        (s.staged / "a.txt").touch()
        raise KeyboardInterrupt
    assert not (tmp_path / "a.txt").exists()
    with result_folder(tmp_path, PRODUCTS, overwrite=False) as space:
        assert (names(space.work), names(space.staged)) == (["chunk"], [])


def test_a_second_run_on_one_folder_is_refused(tmp_path):
    with result_folder(tmp_path, PRODUCTS, overwrite=True) as space:
        (space.staged / "a.txt").touch()
        second = result_folder(tmp_path, PRODUCTS, overwrite=True)
        with pytest.raises(InputError, match="Another run"), second:
            pass
    assert names(tmp_path) == ["a.txt"]


def test_a_users_own_folder_is_never_removed(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "thesis.pdf").touch()
    with result_folder(tmp_path, PRODUCTS, overwrite=True):
        pass
    with pytest.raises(TussockError), result_folder(tmp_path, PRODUCTS, overwrite=True) as space:
        (space.staged / "maps").mkdir()
    assert names(tmp_path / "maps") == ["thesis.pdf"]


def test_a_source_of_the_run_is_never_replaced(tmp_path):
    (tmp_path / "a.txt").touch()
    with pytest.raises(InputError, match="would be replaced"):
        check_results(tmp_path, PRODUCTS, overwrite=True, sources=[str(tmp_path / "a.txt")])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "t.csv", ["name", "value"], [("=1+1", -2.5), ("羊草, tall", float("nan"))])
    assert (tmp_path / "t.csv").read_text("utf-8") == 'name,value\n\'=1+1,-2.5\n"羊草, tall",\n'
