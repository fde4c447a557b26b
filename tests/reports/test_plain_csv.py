"""The quick reader of regular CSV files gives what the row-by-row reader does, or gives up."""

import csv
import gzip
import io
import random
from dataclasses import replace

import pytest

from eqbench.errors import Refusal
from eqbench.reports.audit import plain_csv
from eqbench.reports.audit.cells import Places, read_columns
from eqbench.reports.audit.plain_csv import Irregular, coded_columns
from eqbench.studies.readers import shapes
from eqbench.studies.readers.formats.lines import open_text
from eqbench.studies.readers.formats.table import text_table
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading

COLUMNS = [0, 1, 2]
CELLS = ["", " ", "4", " 4", "4 ", "ana", "Añá 😀", "'=1", "a,b;c", 'say "no"', "two\nlines", "two\r\nlines", "\n"]
CELLS += ["12345678", "123456789", "12345678a", "x" * 64, "x" * 65, "x" * 66]
DAMAGE = [
    b'"',
    b'""',
    b' "',
    b",",
    b"\n",
    b"\r",
    b"\r\n",
    b"\0",
    b"\xff",
    b"\n,,\n",
    b"\n-,-,-\n",
    b"\nItem,rater,value\n",
]


def table_in(path):
    return text_table(str(path), open_text(path)[0], "item")


def outcome(table, wanted=COLUMNS):
    try:
        columns = read_columns(table, wanted, Places.of("f"))
    except Refusal as refusal:
        return str(refusal)
    return {at: (cells.texts, cells.codes.tolist(), cells.lines.tolist()) for at, cells in columns.items()}


def saved(rng):
    """Returns a table as some program would write it."""
    text, end = io.StringIO(), rng.choice(["\n", "\r\n"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",;\t|"), lineterminator=end, quoting=quoting)
    text.write(rng.choice(["", "\ufeff", f"My ratings{end}{end}"]))
    writer.writerow(["item", "rater", "value"])
    for _ in range(rng.randint(1, 12)):
        writer.writerow([f"c{rng.randrange(5)}", *rng.choices(CELLS, k=2)])
        text.write(end * (rng.random() < 0.1))
    return text.getvalue().removesuffix(rng.choice(["", end])).encode()


@pytest.fixture(params=[20, 2**20], ids=["many blocks", "one block"])
def path(request, monkeypatch, tmp_path):
    monkeypatch.setattr(plain_csv, "BLOCK_BYTES", request.param)
    return tmp_path / "r.csv"


def test_a_regular_file_is_read_quickly_and_alike(path):
    rng = random.Random(0)
    for _ in range(60):
        path.write_bytes(saved(rng))
        assert len(coded_columns(table_in(path), COLUMNS).lines)
        assert outcome(table_in(path)) == outcome(replace(table_in(path), separator="")), path.read_bytes()


def test_a_damaged_file_gives_the_same_cells_or_the_same_message(path):
    rng = random.Random(1)
    for _ in range(250):
        data = saved(rng)
        at = rng.randint(data.index(b"value"), len(data))
        path.write_bytes(data[:at] + rng.choice(DAMAGE) + data[at + rng.randrange(2) :])
        try:
            quick, slow = table_in(path), replace(table_in(path), separator="")
        except Refusal:
            continue
        wanted = rng.sample(range(len(quick.titles)), rng.randint(1, len(quick.titles)))
        assert outcome(quick, wanted) == outcome(slow, wanted), path.read_bytes()


def test_cells_with_the_same_hash_stay_apart_and_codes_outgrow_a_byte(path, monkeypatch):
    monkeypatch.setattr(plain_csv, "_SCATTER", 0 * plain_csv._SCATTER)
    path.write_text("item,rater\n" + "".join(f"c{n % 300},ana\n" for n in range(400)))
    _, texts, codes = coded_columns(table_in(path), [0, 1])
    assert (texts[0], codes[0].tolist()) == ([f"c{n}" for n in range(300)], [n % 300 for n in range(400)])


def test_a_packed_file_and_a_reshaped_table_are_read_by_their_rows(tmp_path):
    (packed := tmp_path / "r.csv.gz").write_bytes(gzip.compress(b"item,rater,value\nc1,ana,4\n"))
    (marked := tmp_path / "r.csv").write_text(
        "item,rater,value,submission_status\nc1,ana,4,approved\nc2,ana,5,rejected\n"
    )
    for table in (table_in(packed), shapes.reshape(table_in(marked), ReadOptions(), Reading("r"))[0]):
        with pytest.raises(Irregular):
            coded_columns(table, COLUMNS)
        assert outcome(table)[0] == (["c1"], [0], [2])
