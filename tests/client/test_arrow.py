import contextlib

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.client.arrow import read_stream, write_stream
from crosscam.errors import CrosscamError, InputError
from crosscam.records.provenance import backbone_of, with_backbone

TABLE = pa.table({"id": ["a", "b"], "time": [1.0, 2.0], "embedding": [[1.0, 2.0], [3.0, 4.0]]})


def test_a_table_keeps_its_rows_and_its_backbone_and_loses_unknown_columns():
    sent = with_backbone(TABLE.append_column("note", [[{"a": 1}, None]]), "net@1")
    received = read_stream(write_stream(sent), most_rows=2)
    assert (received.to_pylist(), backbone_of(received)) == (TABLE.to_pylist(), "net@1")


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_a_compressed_stream_is_refused_before_it_is_unpacked(codec):
    table, sink = pa.table({"image": [bytes(20_000_000)]}), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=codec)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    body, before = sink.getvalue().to_pybytes(), pa.default_memory_pool().total_bytes_allocated()
    with pytest.raises(InputError, match="without compression"):
        read_stream(body, most_rows=10)
    assert pa.default_memory_pool().total_bytes_allocated() - before < 100_000


@pytest.mark.parametrize(
    "column", [pa.array([b"x"]).dictionary_encode(), pa.array([b"x"], pa.binary_view())]
)
def test_encodings_that_can_repeat_one_value_for_free_are_refused(column):
    with pytest.raises(InputError):
        read_stream(write_stream(pa.table({"image": column})), most_rows=10)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_stream_is_refused_or_is_safe_to_read(data):
    body = bytearray(write_stream(TABLE))
    for _ in range(data.draw(st.integers(1, 3))):
        body[data.draw(st.integers(0, len(body) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(CrosscamError):
        table = read_stream(bytes(body), most_rows=10)
        table.validate(full=True)
        assert len(table) <= 10
