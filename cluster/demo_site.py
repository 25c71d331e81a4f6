"""A simulated site on disk, ready to be served."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crosscam.backbones import load_backbone
from crosscam.camera.camera import Camera
from crosscam.ingest.embedding import embed_table
from crosscam.records.provenance import with_backbone
from crosscam.records.validation import validate
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario
from crosscam.site_file import create_site, set_section
from crosscam.site_folder import SiteFolder

SAMPLE_QUERIES = 6


@dataclass(frozen=True)
class Truth:
    """What only the simulator knows.

    Attributes:
        gallery: Every stored sighting's `id`, `camera`, `time` and `identity`.
        photos: Sightings that are in no gallery, with `image` and `embedding` as well.
    """

    gallery: pa.Table
    photos: pa.Table


def demo_scenario(cameras: int, seed: int = 0) -> Scenario:
    """Return two hours of a site, with fewer walkers for each camera where there are many."""
    each = min(250, max(80, 20_000 // max(cameras, 1)))
    rows = each * cameras
    return Scenario(cameras, rows, hours=2, train_sightings=rows, queries=20, seed=seed)


def write_demo_site(
    folder: SiteFolder,
    scenario: Scenario,
    settings: Mapping[str, Any],
    *,
    camera_settings: Mapping[str, Any] | None = None,
    camera_done: Callable[[], None] = lambda: None,
    ending: float | None = None,
) -> tuple[Truth, pa.Table]:
    """Draw the scenario's crops into new galleries, through the colour backbone.

    `settings` and `camera_settings` are added to the site file. `ending` moves all times, so that
    it is the last. Returns the truth, and the embedded sightings of the earlier period, for
    `fit_demo_model`.
    """
    simulation = Simulation(scenario)
    if ending is not None:
        times = simulation.traffic.time
        simulation.traffic = replace(simulation.traffic, time=times + int(ending - times.max()))
    places = zip(
        simulation.streets.names, simulation.streets.positions.round().tolist(), strict=True
    )
    cameras = {name: {"position": place, **(camera_settings or {})} for name, place in places}
    basics = {
        "name": "Simulated streets",
        "simulated": True,
        "retention": "30 days",
        "backbone": {"kind": "colour"},
        "fitting": {"automatic": False},  # Its model is fitted on the simulator's labels.
    }
    config = create_site(folder, {**basics, **settings, "sample_queries": [], "cameras": cameras})
    backbone = load_backbone(config.backbone)
    stored, photos, train = [], [], []
    for name, table in zip(cameras, simulation.camera_tables(Content.CROPS), strict=True):
        rows = _split(table, "gallery")
        camera = Camera(name, folder, config, backbone)
        camera.add(rows)
        camera.close()
        stored.append(rows.select(["id", "camera", "time", "identity"]))
        others = table.filter(pc.field("split") != "gallery")
        if len(others):
            embedded = embed_table(validate(others), backbone).strict()
            photos.append(_split(embedded, "query"))
            train.append(_split(embedded, "train").drop_columns("image"))
        camera_done()
    truth = Truth(pa.concat_tables(stored), pa.concat_tables(photos))
    set_section(folder, "sample_queries", _sample_queries(truth))
    return truth, with_backbone(pa.concat_tables(train), backbone.fingerprint)


def fit_demo_model(folder: SiteFolder, train: pa.Table) -> None:
    from crosscam.fitting.fit import fit

    fit(train).save(folder.model_file)


def _split(table: pa.Table, name: str) -> pa.Table:
    return table.filter(pc.field("split") == name)


def _sample_queries(truth: Truth) -> list[dict[str, str]]:
    """Return the first sightings of a few walkers whom two cameras or more saw."""
    walkers = truth.photos["identity"].to_pylist()
    walkers = sorted(walkers)[:SAMPLE_QUERIES]
    trips = (truth.gallery.filter(pc.field("identity") == each).sort_by("time") for each in walkers)
    return [trip.select(["camera", "id"]).slice(0, 1).to_pylist()[0] for trip in trips]
