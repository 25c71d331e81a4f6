"""Search by description: its mAP on Market-1501, and its first round beside a photo's.

docs/description.md has the method.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import typer

from benchmarks.report import Row, print_rows
from benchmarks.scenario import BUDGET, CITY
from benchmarks.stock import Stock
from benchmarks.timing import WARM_UP, Questions
from cluster.commands._output import print_table
from crosscam.client.models import SearchRequest
from crosscam.colours.description import COLOURS, Description
from crosscam.errors import InputError
from crosscam.records.datasets import read_dataset
from crosscam.records.schema import seconds
from crosscam.search.local import LocalCameras
from crosscam.search.query import Query
from crosscam.sightings import sighting_keys

#: A pair of colours is asked for if this many of the training identities wear it.
_FEWEST_WEARERS = 5
#: How many crops of other people the colours are learned from; None for the gallery's own.
_TEACHERS = {"1,500 other crops": 1500, "300 other crops": 300, "the gallery itself": None}

app = typer.Typer(add_completion=False)


@app.command()
def quality(
    market: Annotated[Path, typer.Argument(help="Market-1501's folder.")],
    clothing: Annotated[Path, typer.Argument(help="Parquet with `identity`, `top`, `bottom`.")],
    tables: Annotated[list[Path], typer.Argument(help="Market-1501 with embeddings, as Parquet.")],
    draws: Annotated[int, typer.Option(min=1, help="Galleries to average over.")] = 5,
) -> None:
    """Search galleries of one crop of each training identity, through the round loop."""
    labels = pq.read_table(clothing).sort_by("identity").to_pylist()
    wears = {row["identity"]: (row["top"], row["bottom"]) for row in labels}
    pairs = [p for p, n in Counter(wears.values()).items() if n >= _FEWEST_WEARERS and all(p)]
    halves = [list(wears), list(wears)[::2], list(wears)[1::2]]
    images, rows = _image_paths(market), []
    for path, (title, count) in product(tables, _TEACHERS.items()):
        table, found = _with_images(pq.read_table(path), images), []
        for seed in range(draws):
            gallery, others = _draw(table, np.random.default_rng(seed), count or 0)
            cameras = LocalCameras.from_table(gallery)
            learned = (LocalCameras.from_table(others) if count else cameras).colour_map("people")
            keys = sighting_keys(gallery["id"].to_pylist()).tolist()
            identity_of = dict(zip(keys, gallery["identity"].to_pylist(), strict=True))
            for top, bottom in pairs:
                asked = Description(top=top, bottom=bottom)
                search = cameras.search(Query(description=asked, colours=learned.query(asked)))
                order = np.array([identity_of[key] for key in search.advance().keys.tolist()])
                fits = np.array([wears[identity] == (top, bottom) for identity in order])
                found.append([_precision(fits[np.isin(order, half)]) for half in halves])
        rows.append([path.stem, title, *(f"{100 * each:.1f}" for each in np.nanmean(found, 0))])
    print(
        f"\nmAP of {len(pairs)} descriptions, the mean of {draws} galleries of {len(wears)} crops"
    )
    print_table(["Table", "Learned from", "All", "Half for the rules", "Other half"], rows)


@app.command()
def speed(
    queries: Annotated[int, typer.Option(min=1, help="First rounds of each kind.")] = 60,
    small: Annotated[bool, typer.Option(help="Use 8 cameras, to try it.")] = False,
) -> None:
    """Time first rounds over HTTP on the site of the search benchmarks, in turns."""
    few = replace(CITY, cameras=8, sightings=4000, hours=4, train_sightings=2000, queries=100)
    stock = Stock(few if small else CITY)
    questions = Questions(stock.dataset, queries + WARM_UP)
    outfits = np.random.default_rng(0).choice(COLOURS, (len(questions), 2)).tolist()

    def described(top: str, bottom: str | None = None) -> SearchRequest:
        return SearchRequest.model_validate(
            {"description": {"top": top, "bottom": bottom}, "budget": BUDGET}
        )

    kinds: list[Callable[[int], SearchRequest]] = [
        lambda number: questions.request(number, placed=False),
        lambda number: described(*outfits[number]),
        lambda number: described(outfits[number][0]),
        questions.request,
    ]
    with stock.site() as site, site.client() as client:

        def milliseconds(request: SearchRequest) -> float:
            began = time.perf_counter()
            if missing := client.search(request).missing:
                raise RuntimeError(f"an incomplete round; missing cameras: {missing}")
            return 1000 * (time.perf_counter() - began)

        cold_photo, cold = (milliseconds(kind(0)) for kind in kinds[:2])
        times = [[milliseconds(kind(n)) for kind in kinds] for n in range(len(questions))]
    photo, both, one, placed = np.median(times[WARM_UP:], axis=0).tolist()
    peer = "a photo alone, already embedded"
    rows = [
        Row("Top and bottom: median ms", both, peer, photo, ("<=", 1)),
        Row("Top alone: median ms", one, peer, photo, ("<=", 1)),
        Row("Top and bottom: median ms", both, "a photo with its camera and time", placed),
        Row(
            "The first, before the site has learned colours: ms",
            cold,
            "the first photo",
            cold_photo,
        ),
    ]
    scenario = stock.scenario
    print_rows(f"{scenario.cameras} packed cameras, {scenario.sightings:,} sightings", rows)


def _names(table: pa.Table) -> list[tuple[object, ...]]:
    """A table's ids need not be those of the files, so a row is known by the rest."""
    columns = (table[name].to_pylist() for name in ("split", "identity", "camera"))
    return list(zip(*columns, seconds(table).round(2).tolist(), strict=True))


def _image_paths(market: Path) -> dict[tuple[object, ...], str]:
    """Return each row's image, but for the few that share their frame with another of the name."""
    if not (files := read_dataset(market)):
        raise InputError(f"{market} is not Market-1501's folder")
    names = _names(files.table)
    counts, paths = Counter(names), files.table["image"].to_pylist()
    return {name: path for name, path in zip(names, paths, strict=True) if counts[name] == 1}


def _with_images(table: pa.Table, images: dict[tuple[object, ...], str]) -> pa.Table:
    paths = pa.array([images.get(name) for name in _names(table)])
    return table.append_column("path", paths).filter(paths.is_valid())


def _draw(table: pa.Table, rng: np.random.Generator, others: int) -> Sequence[pa.Table]:
    """Return one crop of each training identity, and some crops of the test split."""
    table = table.take(rng.permutation(len(table)))
    train, test = (table.filter(pc.field("split") == split) for split in ("train", "gallery"))
    firsts = np.unique(train["identity"].to_pylist(), return_index=True)[1]
    return [
        part.append_column(
            "image", pa.array([Path(p).read_bytes() for p in part["path"].to_pylist()], pa.binary())
        )
        for part in (train.take(firsts), test.slice(0, others))
    ]


def _precision(fits: np.ndarray) -> float:
    """Return the average precision of an order, or NaN if nothing in it fits."""
    ranks = np.flatnonzero(fits) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks)) if len(ranks) else np.nan


if __name__ == "__main__":
    app()
