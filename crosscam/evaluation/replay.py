"""Every query run until the gallery is exhausted, without labels."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscam.errors import InputError
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.testbed import Testbed
from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel


def replay(
    model: SiteModel | None,
    gallery: pa.Table,
    queries: pa.Table,
    strategy: Strategy,
    budget: int | None = None,
) -> Iterator[pa.Table]:
    """Yield each query's `query_id`, `sighting_id`, `round` and `rank`, the last two from 1.

    The ids are dictionary-encoded. The budget defaults to three crops for each camera.
    """
    query_ids, sighting_ids = queries["id"].combine_chunks(), gallery["id"].combine_chunks()
    counts = pc.value_counts(pa.concat_arrays([query_ids, sighting_ids]))
    for repeated in counts.filter(pc.greater(counts.field("counts"), 1)).field("values"):
        raise InputError(f"replay needs ids that are unique across its tables: {repeated} repeats")
    budget = budget or Dataset(gallery.slice(0, 0), queries, gallery).budget
    testbed = Testbed(gallery, queries, model)
    for query in range(len(queries)):
        search = testbed.start(query, strategy=strategy, budget=budget)
        uploads = testbed.advance(search)
        count = len(uploads.rows)
        yield pa.table(
            {
                "query_id": pa.DictionaryArray.from_arrays(np.full(count, query, "i4"), query_ids),
                "sighting_id": pa.DictionaryArray.from_arrays(
                    uploads.rows.astype("i4"), sighting_ids
                ),
                "round": uploads.rounds.astype(np.int32),
                "rank": np.arange(1, count + 1, dtype=np.int32),
            }
        )
