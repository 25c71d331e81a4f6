"""Giving a table's rows their embeddings, for the commands that read a table whole."""

from pathlib import Path

import pyarrow as pa

from cluster.commands._output import progress
from crosscam.errors import InputError

_BATCH = 256


def embedded(table: pa.Table, path: Path, backbone: str | None, models: Path | None) -> pa.Table:
    """Return the table read from `path`, with the images embedded if a backbone is named."""
    if backbone is not None:
        from crosscam.backbones import BackboneConfig, load_backbone
        from crosscam.fitting.familiar import with_familiar
        from crosscam.ingest.embedding import embed_table
        from crosscam.records.validation import validate

        loaded = load_backbone(BackboneConfig.parse(backbone, models))
        parts = []
        with progress("Embedding", len(table)) as advance:
            for start in range(0, len(table), _BATCH):
                parts.append(embed_table(validate(table.slice(start, _BATCH)), loaded).strict())
                advance(len(parts[-1]))
        table = with_familiar(pa.concat_tables(parts), loaded)
    if "embedding" not in table.column_names or table["embedding"].null_count:
        raise InputError(f"{path} has rows with no embedding: embed its images with --backbone")
    return table
