from collections import Counter

import pytest

from crosscam.errors import InputError
from crosscam.records.datasets import START_S
from crosscam.records.schema import seconds
from crosscam.records.tables import TableReader, read_table


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())
    return root


@pytest.fixture
def market(tmp_path):
    return make(
        tmp_path,
        "bounding_box_train/0002_c1s1_000250_03.jpg",
        "bounding_box_train/Thumbs.db",
        "bounding_box_test/-1_c1s1_000500_03.jpg",
        "bounding_box_test/0000_c1s2_000025_01.jpg",
        "bounding_box_test/0007_c12s1_000050_00.jpg",
        "bounding_box_test/._0007_c12s1_000050_00.jpg",
        "query/1488_c1s6_000075_00.jpg.jpg",
        "gt_bbox/0002_c1s1_000250_00.jpg",
    )


def test_market_as_shipped(market):
    table = read_table(market)
    columns = [table[name].to_pylist() for name in ("split", "camera", "identity")]
    assert list(zip(*columns, (seconds(table) - START_S).tolist(), strict=True)) == [
        ("gallery", "c12", "0007", 2),
        ("train", "c1", "0002", 10),
        ("gallery", "c1", None, 21),
        ("query", "c1", "1488", 24),
    ]


def test_one_split_has_the_same_rows_and_times(market):
    (batch,) = TableReader(market).batches(10, ["gallery"])
    assert batch.table.equals(read_table(market / "bounding_box_test", images=True))
    assert batch.table["image"][0].as_py() == b"bounding_box_test/0007_c12s1_000050_00.jpg"


def test_veri_as_shipped_where_a_query_is_also_in_the_gallery(tmp_path):
    name = "0002_c002_00030600_0.jpg"
    table = read_table(make(tmp_path, f"image_test/{name}", f"image_query/{name}", "name_test.txt"))
    assert table["camera"].to_pylist() == ["c002"] * 2
    assert len(set(table["id"].to_pylist())) == 2
    assert seconds(table)[0] == START_S + 30_600 / 25


def test_a_stray_image_is_named(market):
    with pytest.raises(InputError, match=r"holiday\.jpg is not named like"):
        read_table(make(market, "query/holiday.jpg"))


def test_the_market_table_has_its_published_splits(shared):
    table = read_table(shared / "data" / "market1501-strong.parquet")
    counts = Counter(table["split"].to_pylist())
    assert counts == {"train": 12_936, "query": 3_368, "gallery": 15_913}
