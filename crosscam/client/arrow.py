"""Tables as Arrow IPC streams, the form of bulk ingest."""

import struct

import pyarrow as pa

from crosscam.errors import InputError, TooLargeError
from crosscam.records.schema import SCHEMA

#: Places in Arrow's Message.fbs: `Message.header` and `RecordBatch.compression`.
_HEADER, _COMPRESSION = 2, 3


def write_stream(table: pa.Table) -> bytes:
    """Return a table, with its metadata, as an uncompressed stream."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def read_stream(body: bytes, most_rows: int) -> pa.Table:
    """Return the sightings columns of an untrusted stream.

    Compression and dictionaries are refused, because they let a small body fill the memory.
    """
    try:
        for message in pa.ipc.MessageReader.open_stream(body):
            if message.type != "schema" and _is_packed(message):
                raise InputError("send the Arrow stream without compression or dictionaries")
        table = pa.ipc.open_stream(body).read_all()
        check_rows(table.num_rows, most_rows)
        table = table.select(
            [i for i, name in enumerate(table.column_names) if name in SCHEMA.names]
        )
        for field in table.schema:
            if not _is_plain(field.type):
                raise InputError(f"the column {field.name!r} cannot be of type {field.type}")
        if len(set(table.column_names)) < table.num_columns:
            raise InputError("two columns have the same name")
        if table.nbytes > 2 * len(body):
            raise InputError("the Arrow stream's buffers overlap")
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError, struct.error) as error:
        raise InputError(f"the body is not a valid Arrow IPC stream: {error}") from None
    return table


def check_rows(rows: int, most_rows: int) -> None:
    """Refuse a batch that is too long."""
    if rows > most_rows:
        raise TooLargeError(f"the batch has {rows:,} rows, over the limit of {most_rows:,}")


def _is_plain(kind: pa.DataType) -> bool:
    types = pa.types
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return types.is_floating(kind.value_type) or types.is_integer(kind.value_type)
    texts = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    return types.is_primitive(kind) or types.is_null(kind) or kind in texts


def _is_packed(message: pa.ipc.Message) -> bool:
    """pyarrow decompresses without asking, and does not show the flag, so read its flatbuffer."""
    if message.type != "record batch":
        return True
    data = message.metadata.to_pybytes()

    def follow(place: int) -> int:
        return place + struct.unpack_from("<I", data, place)[0]

    def offset_of(table: int, field: int) -> int:
        slots = table - struct.unpack_from("<i", data, table)[0]
        slot = 4 + 2 * field
        present = slot < struct.unpack_from("<H", data, slots)[0]
        return struct.unpack_from("<H", data, slots + slot)[0] if present else 0

    root = follow(0)
    # The format before version 5 named its codec elsewhere.
    old = message.metadata_version < pa.ipc.MetadataVersion.V5
    return old or bool(offset_of(follow(root + offset_of(root, _HEADER)), _COMPRESSION))
