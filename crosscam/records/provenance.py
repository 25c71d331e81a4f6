"""Which backbone made a table's embeddings, kept in the table's metadata."""

import pyarrow as pa

_KEY = b"crosscam.backbone"


def backbone_of(table: pa.Table) -> str | None:
    """Return the fingerprint that the table states, if it states one."""
    stated = (table.schema.metadata or {}).get(_KEY)
    return stated.decode(errors="replace") if stated else None


def with_backbone(table: pa.Table, fingerprint: str | None) -> pa.Table:
    """Return the table, stating this fingerprint and no other metadata."""
    return table.replace_schema_metadata({_KEY: fingerprint} if fingerprint else None)
