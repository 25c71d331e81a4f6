"""What a site model learned, as replies and commands show it."""

from datetime import UTC, datetime

from crosscam.client.site_models import ClockFault, Link, ModelInfo
from crosscam.site_model import SiteModel


def model_info(model: SiteModel) -> ModelInfo:
    """Return a model's version, links and clock faults."""
    return ModelInfo(
        version=model.version,
        fingerprint=model.fingerprint,
        sightings=model.sightings,
        labelled=model.labelled,
        cameras=list(model.cameras),
        links=[Link(**link._asdict()) for link in model.links()],
        clocks=[
            ClockFault(
                camera=clock.camera,
                offset_s=clock.offset_s,
                since=None if clock.since is None else datetime.fromtimestamp(clock.since, UTC),
            )
            for clock in model.clocks
        ],
    )
