import pandas as pd
import pytest

from tussock.errors import InputError
from tussock.storage.tables import write_csv
from tussock.storage.user_tables import read_table

CLEAN = {"name": ["羊草", "a, b", "None"], "height": [1234.5, -0.25, 7.0], "count": [1, 20, 300]}


def read(tmp_path, text, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(options.get("encoding", "utf-8")))
    return read_table(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        'name,height,count\n羊草,1234.5,1\n"a, b",-0.25,20\nNone,7,300',
        '\ufeffname, height, count\r\n羊草 , 1234.5, 1\r\n"a, b", -.25, 20\r\nNone, 7e0, 300\r\n',
        "name;height;count\n羊草;1234,5;1\na, b;-0,25;20\nNone;7;300\n",
        "sep=;\nname;height;count;\n羊草;1.234,5;1;\na, b;−0,25;20;\nNone;7;300;\n",
        "name\theight\tcount\r羊草\t1 234,5\t1\ra, b\t-0,25\t20\rNone\t7\t300\r",
        "Fen,,\nYear,2024,\n,,\nname,height,count\n\n"
        '羊草,"1,234.5",1\n"a, b",-0.25,20\n,,\nNone,7,300',
        'Fen, north, May\nname,height,count\n羊草,1234.5,1\n"a, b",-0.25,20\nNone,7,300',
        'name,height,count\n羊草,1234.5,1\nname,height,count\n"a, b",-0.25,20\nNone,7,300',
    ],
)
def test_the_same_table_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert table.to_dict("list") == CLEAN
    assert table["count"].dtype == "int64"


def test_missing_values_row_numbers_and_awkward_headers(tmp_path):
    table = read(tmp_path, ",450,450,class\n1,NA,2,x\n\n2,0.5,3,\n3,1,4,y\n")
    assert list(table.columns) == ["column 1", "450", "450 (2)", "class"]
    assert table.index.tolist() == [2, 4, 5]
    assert table.isna().sum().tolist() == [0, 1, 0, 1]
    assert table["450"].dtype == float


def test_a_comma_before_three_digits_is_settled_by_the_file_or_refused(tmp_path):
    assert read(tmp_path, "a;b\n1,234;x\n").a.tolist() == [1.234]
    assert read(tmp_path, 'a,b\n"1,234",0.5\n').a.tolist() == [1234]
    with pytest.raises(InputError, match="row 2: in '1,234' of column a"):
        read(tmp_path, 'a,b\n"1,234",x\n')


def test_another_encoding_must_be_stated(tmp_path):
    assert read(tmp_path, "a,b\nGräser,1\n", encoding="cp1252").a.tolist() == ["Gräser"]
    with pytest.raises(InputError, match="not UTF-8 text"):
        read_table(tmp_path / "table.csv")


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        pd.DataFrame(CLEAN).to_excel(book, sheet_name="May", index=False, startrow=3)
        book.sheets["May"]["A1"] = "North fen"
    assert read_table(path).to_dict("list") == CLEAN
    with pd.ExcelWriter(path, mode="a") as book:
        pd.DataFrame(CLEAN)[:1].to_excel(book, sheet_name="June", index=False)
    with pytest.raises(InputError, match="sheets Empty, May, June"):
        read_table(path)
    assert len(read_table(path, sheet="june")) == 1


def test_tussocks_own_tables_come_back_as_they_were(tmp_path):
    rows = [["=1+1", -2.5], ["'t Veen", 3.0]]
    write_csv(tmp_path / "own.csv", ["class", "value"], rows)
    assert read_table(tmp_path / "own.csv").to_numpy().tolist() == rows
