import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.errors import InputError
from crosscam.records.digests import row_digests
from crosscam.records.schema import SCHEMA, embeddings, seconds
from crosscam.records.validation import table_from_rows, validate

GOOD = {"camera": "a", "time": 1.0, "embedding": [1, 2]}


def check(*rows, **options):
    return validate(table_from_rows(rows), **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"embedding": [1, float("nan")]}, "NaN"),
        ({"embedding": [1, float("inf")]}, "infinity"),
        ({"embedding": [1, None]}, "NaN"),
        ({"embedding": [0, 0]}, "all zeros"),
        ({"embedding": []}, "empty"),
        ({"embedding": [1, 2, 3]}, "3 numbers, not 2: send the image"),
        ({"embedding": "many"}, "not a list of numbers"),
        ({"embedding": "0,5 1,5"}, "not a list of numbers"),
        ({"time": None}, "time is missing"),
        ({"time": "soon"}, "not a date and time"),
        ({"camera": ""}, "camera is missing"),
        ({"track": "a\0b"}, "control character"),
        ({"source": "x" * 600}, "longer than 512"),
        ({"box": [5, 5, 5, 9]}, "no area"),
        ({"box": [1, 2, 3]}, "four numbers"),
        ({"offset_s": "inf"}, "offset_s"),
        ({"split": "test"}, "train, query or gallery"),
        ({"image": "/some/file.jpg"}, "bytes here, not a path"),
    ],
)
def test_a_bad_row_is_refused_by_name_and_the_others_keep_their_values(change, cause):
    checked = check(GOOD, GOOD | {"id": "bad"} | change, GOOD | {"embedding": [3, 4]})
    (refusal,) = checked.refused
    assert (refusal.row, refusal.name) == (1, "bad")
    assert cause in refusal.reason
    assert checked.rows.tolist() == [0, 2]
    assert embeddings(checked.table).tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="bad: "):
        checked.strict()


def test_derived_ids_depend_on_content_and_not_on_order_or_spelling():
    other = GOOD | {"embedding": [2, 1]}
    ids = check(GOOD, other).table["id"].to_pylist()
    respelled = {"camera": "a", "time": "1970-01-01T00:00:01Z", "embedding": "1 2", "track": None}
    assert check(other, respelled).table["id"].to_pylist() == ids[::-1]
    assert len(set(ids)) == 2


def test_digests_tell_other_content_apart():
    changes = [{}, {"time": 2}, {"camera": "b"}, {"track": "t"}, {"image": b"x"}, {"image": b"y"}]
    table = check(*(GOOD | change for change in changes)).table
    assert len(set(row_digests(table))) == len(changes)
    assert row_digests(table.slice(2, 2)) == row_digests(table)[2:4]


def test_a_time_with_no_zone_is_read_in_its_cameras_zone():
    rows = [{"camera": name, "time": "2026-06-01 12:00"} for name in ("berlin", "tokyo")]
    times = seconds(check(*rows, zone={"berlin": "Europe/Berlin", "tokyo": "Asia/Tokyo"}).table)
    assert times[0] - times[1] == 7 * 3600


@pytest.mark.parametrize("scale", [1e-60, 1e-20, 1e30, 1e300])
def test_embeddings_of_any_scale_keep_their_direction(scale):
    (vector,) = embeddings(check(GOOD | {"embedding": [3 * scale, 4 * scale]}).strict())
    assert vector / np.linalg.norm(vector) == pytest.approx([0.6, 0.8])


def test_other_arrow_types_come_out_in_the_schema():
    table = pa.table(
        {
            "camera": pa.array(["01", "1"]).dictionary_encode(),
            "time": pa.array([0, 10**9], pa.timestamp("ns")),
            "embedding": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
            "track": [7, 8],
            "notes": ["x", "y"],
        }
    )
    valid = validate(table).strict()
    assert valid.schema == pa.schema([SCHEMA.field(name) for name in valid.column_names])
    assert valid["camera"].to_pylist() == ["01", "1"]
    assert seconds(valid).tolist() == [0, 1]
    with pytest.raises(InputError, match="'embedding' cannot be of type int64"):
        validate(table.set_column(2, "embedding", [[1, 2]]))


def test_rows_of_another_camera_are_refused():
    checked = check(GOOD, {"time": 1, "embedding": [1, 2]}, camera="b")
    assert checked.table["camera"].to_pylist() == ["b"]
    assert [str(refusal) for refusal in checked.refused] == ["row 1: its camera is not 'b'"]


_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)
_changes = st.dictionaries(st.sampled_from(SCHEMA.names), _values, max_size=3)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(_changes, max_size=4))
def test_every_row_is_either_sound_or_refused(changes):
    checked = check(*(GOOD | change for change in changes), dimension=2)
    refused = [refusal.row for refusal in checked.refused]
    assert sorted([*checked.rows.tolist(), *refused]) == list(range(len(changes)))
    for row in checked.table.to_pylist():
        assert row["id"] and row["camera"] and row["time"]
        if (vector := row.get("embedding")) is not None:
            assert len(vector) == 2 and np.isfinite(vector).all() and any(vector)
