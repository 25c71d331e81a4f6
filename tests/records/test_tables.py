import json
from datetime import date, time

import pyarrow as pa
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
        (json.dumps(ROWS, indent=1), "table.jsonl"),
        (json.dumps(ROWS), "table.json"),
        ("// exported today\n" + JSON_LINES.replace("}", ",},"), "table.jsonl"),
        (f"```csv\n{CLEAN}Total,,19,\n```\n", "table.csv"),
        (CLEAN.replace("embedding\n", "embedding\n,local,-,\n"), "table.csv"),
        (CLEAN.replace(",12,", ",12.0,").replace("Tor Süd", '"Tor\nSüd"'), "table.csv"),
        (CLEAN.replace("time", "Timestamp"), "table.csv"),
        (CLEAN.replace("time", "date,time").replace(" 0", ",0"), "table.csv"),
        (JSON_LINES.replace('"time": "2026-06-13 ', '"date": "2026-06-13", "time": "'), "t.jsonl"),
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
        ("camera,time\ngate,1\nGATE,2\n", "t.csv", "'gate' and 'GATE' may be one camera"),
        ("camera,date,time\na,2026-06-01,0.4167\n", "t.csv", "line 2: .*not a date and time"),
        ("camera,date,time\na,,10:00\n", "t.csv", "line 2: time is missing"),
        (JSON_LINES[:30] + "\n" + JSON_LINES, "t.jsonl", "line 1: JSON Lines needs one whole"),
        (JSON_LINES + '{"a":' * 100_000, "t.jsonl", "line 3: JSON Lines needs"),
        (CLEAN, "t.parquet", "Parquet magic bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_files_get_one_line_with_the_file_and_the_cause(read, text, name, cause):
    with pytest.raises(InputError, match=f"^[^:]*{name}: [^/\n]*{cause}"):
        read(text, name)


def test_compact_dates_and_a_date_beside_a_time_are_dates(read, tmp_path):
    def times(table):
        return [f"{moment:%Y-%m-%d %H:%M}" for moment in table["time"].to_pylist()]

    expected = ["2026-06-01 08:00", "2026-05-31 22:00"]
    for text in (
        "camera,time\na,202606011000\na,20260601\n",
        "camera,date,time\na,20260601,1000\na,1 Jun 2026,12:00 AM\n",
        "camera;Date;Time\na;2026-06-01 00:00:00;10.00.00\na;2026-06-01;0:00\n",
    ):
        assert times(read(text, zone="Europe/Berlin")) == expected
    for columns in (
        {"time": [202606011000, 20260601]},
        {"date": [date(2026, 6, 1)] * 2, "time": [time(10), time(0)]},
    ):
        pq.write_table(pa.table({"camera": ["a", "a"]} | columns), tmp_path / "t.parquet")
        assert times(read_table(tmp_path / "t.parquet", zone="Europe/Berlin")) == expected


@pytest.mark.parametrize("mark", ["n/a", "NaN", "#N/A", "NULL", "-", "#DIV/0!"])
def test_a_mark_of_no_value_is_an_empty_cell(read, mark):
    text = "camera,time,id,track,offset_s,box,split,identity,embedding\nNA,1" + ",{0}" * 7 + "\n"
    assert read(text.format(mark)).equals(read(text.format("")))
    assert read(text.format(mark))["camera"].to_pylist() == ["NA"]


def test_a_camera_is_spelled_as_the_site_spells_it(read):
    zones = dict.fromkeys(["gate", "a", "A"], "UTC")
    table = read("camera,time\nGATE,1\ngate,2\na,3\nA,4\n", zone=zones)
    assert table["camera"].to_pylist() == ["gate", "gate", "a", "A"]


def test_offsets_in_a_spreadsheets_formats(read):
    table = read("camera;time;Offset (s)\na;1;1,5 s\na;2;1.234,5\na;3;12,345\n")
    assert table["offset_s"].to_pylist() == [1.5, 1234.5, 12.345]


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
