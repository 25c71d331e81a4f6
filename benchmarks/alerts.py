"""How many of a target's later visits raise an alert, and how many alerts are false.

A labelled table's gallery goes, one sighting at a time and in time order, into a whole site in this
process. Its model is fitted with no labels on the train split. One query of each identity is
searched for at its own time, and followed to the end with no answers. Half of those identities are
taken out of the gallery first.
"""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import typer

from cluster.commands._output import note, print_table, progress
from crosscam.client.follow_models import Alert, FollowRequest
from crosscam.client.models import SearchRequest
from crosscam.cloud.cloud import Cloud
from crosscam.cloud.follows.follower import Follower
from crosscam.cloud.hosts import LocalHosts
from crosscam.evaluation.dataset import Dataset
from crosscam.following.chances import chance
from crosscam.gallery.visits import GAP_S
from crosscam.records.schema import seconds
from crosscam.records.tables import read_table
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel

_BANDS = (0.2, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)


class Target(NamedTuple):
    identity: str
    camera: str
    time: float
    present: bool
    alerts: list[Alert]


@contextmanager
def empty_site(
    cameras: list[str], model: SiteModel, follow: dict[str, float]
) -> Iterator[tuple[Cloud, LocalHosts]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = SiteFolder(Path(scratch))
        settings = {"retention": "forever", "backbone": f"precomputed:{model.dimension}"}
        config = create_site(
            folder, settings | {"follow": follow, "cameras": {name: {} for name in cameras}}
        )
        model.save(folder.model_file)
        with closing(LocalHosts(folder, config, {"all": tuple(cameras)})) as hosts:
            yield Cloud(hosts), hosts


def replay(
    cloud: Cloud, hosts: LocalHosts, gallery: pa.Table, queries: pa.Table
) -> list[list[Alert]]:
    """Return the alerts of each query."""
    follower, admin = Follower(cloud, hosts.calls), cloud.users.named("admin")
    rows, cameras = gallery.select(["id", "time", "embedding"]), gallery["camera"].to_pylist()
    rows = rows.replace_schema_metadata()  # It may name a backbone, which this site lacks.
    asked, searches = queries.select(["embedding", "camera", "time"]).to_pylist(), {}
    order = np.argsort(np.r_[seconds(gallery), seconds(queries)], kind="stable").tolist()
    with progress("Replaying", len(order)) as advance:
        for row in order:
            if row < len(rows):
                cloud.network.add(cameras[row], rows.take([row]))
            else:
                request = SearchRequest(**asked[row - len(rows)], reason="benchmark")
                searches[row] = cloud.searches.start(admin, request).search_id
                cloud.follows.start(admin, searches[row], FollowRequest())
                follower.post_follows()
            while not hosts.calls.empty():
                follower.tick()
            advance(1)
    return [cloud.follows.news(admin, 0, searches[row]).alerts for row in sorted(searches)]


def later_visits(target: Target, gallery: pa.Table) -> Iterator[set[str]]:
    """Yield the ids of each of the target's visits that begins after the query's own."""
    own = gallery.filter(pc.field("identity") == target.identity).sort_by("time")
    for camera in own["camera"].unique().to_pylist():
        rows = own.filter(pc.field("camera") == camera)
        times, ids = seconds(rows), np.array(rows["id"].to_pylist())
        for visit in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(times) > GAP_S) + 1):
            if times[visit[0]] > target.time + GAP_S * (camera == target.camera):
                yield set(ids[visit].tolist())


def report(targets: list[Target], gallery: pa.Table) -> None:
    identity_of = dict(zip(gallery["id"].to_pylist(), gallery["identity"].to_pylist(), strict=True))
    estimates, true, present = np.array(
        [
            (
                chance(alert.result.score),
                identity_of[alert.result.id] == each.identity,
                each.present,
            )
            for each in targets
            for alert in each.alerts
        ]
    ).T
    raised = [
        not visit.isdisjoint(alert.result.id for alert in each.alerts)
        for each in targets
        for visit in later_visits(each, gallery)
    ]
    times = seconds(gallery)

    def false_alerts(among: bool) -> tuple[str, str]:
        scored = sum(np.count_nonzero(times > e.time) for e in targets if e.present == among)
        false = np.count_nonzero((present == among) & (true == 0))
        return f"one in {scored / false:,.0f}" if false else "none", f"{false} in {scored:,}"

    def share(values: np.ndarray) -> tuple[str, str]:
        return f"{np.mean(values):.1%}", f"{np.sum(values):.0f} of {len(values)}"

    rows = [
        ("Later visits of a target that raise an alert", *share(np.array(raised))),
        ("Alerts that are true, of the targets who are there", *share(true[present == 1])),
        ("The same, of all targets", *share(true)),
        ("False alerts for each sighting, of the absent targets", *false_alerts(False)),
        ("The same, of the targets who are there", *false_alerts(True)),
    ]
    print_table(["Measure", "Figure", "Counts"], rows)
    bands = np.digitize(estimates, _BANDS)
    print_table(
        ["Estimate", "Alerts", "Mean estimate", "True"],
        (
            [
                f"From {_BANDS[band - 1]}",
                len(own),
                f"{estimates[own].mean():.2f}",
                f"{true[own].mean():.2f}",
            ]
            for band in np.unique(bands)
            if len(own := np.flatnonzero(bands == band))
        ),
    )


def main(
    table: Annotated[Path, typer.Argument(help="A sightings table with `identity` and `split`.")],
    model: Annotated[Path | None, typer.Option(help="Read the model here, or keep it.")] = None,
    on_train: Annotated[
        bool, typer.Option(help="Replay the training identities, and fit on the gallery.")
    ] = False,
    probability: Annotated[float | None, typer.Option(help="`follow.probability`.")] = None,
    most: Annotated[int, typer.Option(min=2, max=1000, help="Targets.")] = 1000,
    seed: int = 0,
) -> None:
    """Replay a gallery past follows, and judge their alerts."""
    data, rng = Dataset.of(read_table(table)), np.random.default_rng(seed)
    fitted, gallery, queries = data.train, data.gallery, data.queries
    if on_train:
        fitted, gallery, queries = data.gallery, data.train, data.train
    queries = queries.take(rng.permutation(len(queries)))
    firsts = np.unique(queries["identity"].to_pylist(), return_index=True)[1]
    queries = queries.take(rng.permutation(firsts)[:most])
    absent = queries["identity"].slice(len(queries) // 2).combine_chunks()
    left_out = (
        pc.is_in(gallery["identity"], absent),
        pc.is_in(gallery["id"], queries["id"].combine_chunks()),
    )
    gallery = gallery.filter(pc.invert(pc.or_(*left_out)))
    if model and model.exists():
        site_model = SiteModel.load(model)
    else:
        from crosscam.fitting.fit import fit

        note("Fitting a site model")
        site_model = fit(fitted.drop_columns(["identity"]))
        if model:
            site_model.save(model)
    follow = {"most": most} | ({"probability": probability} if probability else {})
    with empty_site(data.cameras, site_model, follow) as (cloud, hosts):
        alerts = replay(cloud, hosts, gallery, queries)
    columns = queries["identity"].to_pylist(), queries["camera"].to_pylist(), seconds(queries)
    there = np.arange(len(queries)) < len(queries) // 2
    print(f"{len(queries)} targets, {len(gallery):,} sightings")
    report(list(map(Target, *columns, there, alerts)), gallery)


if __name__ == "__main__":
    typer.run(main)
