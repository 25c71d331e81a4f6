"""What a site model learned, as replies and commands show it."""

from datetime import UTC, datetime

from crosscam.client.site_models import ClockFault, Link, ModelCheck, ModelInfo
from crosscam.site_model import SiteModel


def check_info(model: SiteModel | None) -> ModelCheck | None:
    """Return how a model did on held-out objects, if it was checked."""
    check = model.check if model else None
    return ModelCheck.model_validate(check, from_attributes=True) if check else None


def model_info(model: SiteModel, since: datetime | None = None) -> ModelInfo:
    """Return a model's version, check, links and clock faults."""
    return ModelInfo(
        version=model.version,
        fingerprint=model.fingerprint,
        sightings=model.sightings,
        labelled=model.labelled,
        since=since,
        calibrated=model.calibrated,
        check=check_info(model),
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
