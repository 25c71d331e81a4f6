import json

import pyarrow.parquet as pq
import pytest

from crosscam.errors import InputError
from crosscam.records.provenance import backbone_of, with_backbone
from crosscam.records.schema import seconds
from crosscam.records.tables import TableReader, read_table

CLEAN = (
    "camera,time,identity,embedding\n"
    "01,2026-06-13 08:00:00,0007,0.5 1\n"
    "Tor Süd,2026-07-01 09:30:00,12,2 -1\n"
)
ROWS = [
    {"camera": "01", "time": "2026-06-13 08:00:00", "identity": "0007", "embedding": [0.5, 1]},
    {"camera": "Tor Süd", "time": "2026-07-01 09:30:00", "identity": 12, "embedding": [2, -1]},
]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SPREADSHEET = (
    "\ufeffSightings, June;;;\r\n\r\nCamera; TIME ;Identity;Embedding;Notes;\r\n;;;\r\n"
    '01;13.06.2026 08:00;0007;"[0.5, 1]";"two\r\nlines";\r\n\r\n'
    "Tor\xa0Su\u0308d;01.07.2026 09:30;12;[2, -1];;\r\n;;;\r\n"
)


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SPREADSHEET, "table.csv"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "TABLE.CSV"),
        (CLEAN.replace(",", "\t"), "table.tsv"),
        (CLEAN.replace(",", ", ").replace("\n", "\r"), "table.csv"),
        (CLEAN + CLEAN, "table.csv"),
        (JSON_LINES, "table.jsonl"),
        ("\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n").replace("camera", "Camera"), "t.jsonl"),
        (JSON_LINES.replace("0.5", '"0.5"'), "table.ndjson"),
    ],
)
def test_variants_give_the_same_sightings_as_the_clean_file(read, text, name):
    clean = read(CLEAN)
    assert clean["camera"].to_pylist() == ["01", "Tor Süd"]
    assert clean["identity"].to_pylist() == ["0007", "12"]
    assert read(text, name).equals(clean)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("camera,time\na,01/02/2026 08:00\n", "t.csv", "line 2: day and month are ambiguous"),
        ("camera,time\na,46186.33333\n", "t.csv", "spreadsheet's serial date"),
        ("camera,time,embedding\n\na,1,[1,2]\nb,2,3\n", "t.csv", "line 3: it has 4 cells"),
        ("camera,when\na,1\n", "t.csv", "no header line"),
        ("id,time\na,1\n", "t.csv", "'camera' is missing"),
        ("camera,time,Time\na,1,2\n", "t.csv", "same name"),
        ("camera,time\n", "t.csv", "no sightings"),
        ("id,camera,time\nx,a,1\nx,a,2\n", "t.csv", "two different rows with id 'x'"),
        (CLEAN.encode("cp1252"), "t.csv", "save it as UTF-8"),
        (json.dumps(ROWS, indent=1), "t.jsonl", "line 1: JSON Lines needs one whole object"),
        (JSON_LINES + "[" * 100_000, "t.jsonl", "line 3: JSON Lines needs"),
        (CLEAN, "t.parquet", "Parquet magic bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_files_get_one_line_with_the_file_and_the_cause(read, text, name, cause):
    with pytest.raises(InputError, match=f"^[^:]*{name}: [^/\n]*{cause}"):
        read(text, name)


def test_zone_and_day_order_are_options(read):
    table = read("camera,time\na,02/01/1970 01:00\n", zone="Europe/Berlin", day_first=True)
    assert seconds(table).tolist() == [86_400]


def test_parquet_keeps_the_rows_and_the_backbone(read, tmp_path):
    clean = read(CLEAN)
    pq.write_table(with_backbone(clean, "mine@1"), tmp_path / "t.parquet")
    again = read_table(tmp_path / "t.parquet")
    assert again.equals(clean)
    assert backbone_of(again) == "mine@1"


def test_a_folder_of_crops_with_a_csv(tmp_path):
    (tmp_path / "crops" / "day").mkdir(parents=True)
    (tmp_path / "crops" / "day" / "a.jpg").write_bytes(b"inside")
    (tmp_path / "b.jpg").write_bytes(b"outside")
    (tmp_path / "crops" / "list.csv").write_text(
        "image,time\nday\\a.jpg,1\ngone.jpg,2\n../b.jpg,3\n"
    )

    (batch,) = TableReader(tmp_path / "crops", camera="door").batches(10)
    assert batch.table["image"].to_pylist() == [b"inside", b"outside"]
    assert [str(row) for row in batch.refused] == ["gone.jpg (line 3): No such file or directory"]

    batches = list(TableReader(tmp_path / "crops", camera="door", confined=True).batches(2))
    assert "outside the table's folder" in batches[1].refused[0].reason
