"""The settings in `site.yaml`."""

import ipaddress
import math
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from crosscam.access.limits import RequestLimits
from crosscam.backbones.config import DEFAULT_INTEL_NAME, BackboneConfig
from crosscam.colours.description import Subject
from crosscam.following.config import FollowConfig
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.masks import Masks
from crosscam.playback import check_template
from crosscam.search.query import DEFAULT_BUDGET
from crosscam.search.strategy import Strategy
from crosscam.times import zone_of

MB = 10**6
MAX_CAMERAS = 20_000
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


def _zone(name: str) -> str:
    zone_of(name)
    return name


def _camera_name(name: str) -> str:
    if not 0 < len(name) <= 100 or not name.isprintable() or name != name.strip():
        raise ValueError("a name is 1 to 100 printable characters, with no space at either end")
    return name


def _retention_s(text: str) -> float | None:
    if text.strip().lower() == "forever":
        return None
    found = re.fullmatch(r"([1-9]\d{0,8})\s*([a-z]+?)s?", text.strip().lower())
    for unit, seconds in _SECONDS_IN.items():
        if found and found[2] in (unit, unit[0] if unit != "minute" else "min"):
            return int(found[1]) * seconds
    raise ValueError(f"{text!r} is not a period such as '30 days' or '12 hours', nor 'forever'")


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Zone = Annotated[str, AfterValidator(_zone)]
CameraName = Annotated[str, AfterValidator(_camera_name)]


class Settings(BaseModel):
    """A section of the site file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Uplink(Settings):
    """A simulated slow link, which delays a camera's replies to a search."""

    kbit_s: float = Field(gt=0)
    latency_ms: float = Field(default=0, ge=0, le=60_000)

    def seconds_for(self, size_bytes: float) -> float:
        return self.latency_ms / 1000 + size_bytes * 8 / (self.kbit_s * 1000)


class CameraConfig(Settings):
    """One camera. Every setting is optional."""

    #: For times that name no zone; the site's if unset.
    zone: Zone | None = None
    #: How far its clock runs ahead. It is taken off when sightings are read, old ones included.
    clock_offset_s: float = Field(default=0, ge=-4e9, le=4e9)
    #: The address or host name of the node that holds its gallery; the head if unset.
    node: str | None = Field(default=None, min_length=1)
    #: Where the console's map draws it: x to the east and y to the north, in any one unit.
    position: tuple[float, float] | None = None
    source: SourceConfig | None = None
    #: While it is set, the source is not read and stores nothing.
    paused: bool = False
    #: The site's if unset.
    detector: DetectorConfig | None = None
    #: Polygons in which nothing is detected or stored.
    masks: Masks = ()
    #: Past this many MB of crops, vectors and clips, clips go, and then the earliest arrivals.
    max_size_mb: float | None = Field(default=None, gt=0)
    #: A template for the address of a moment in its recorder.
    playback_url: Annotated[str, AfterValidator(check_template)] | None = None
    uplink: Uplink | None = None


class SearchConfig(Settings):
    """The defaults of a search."""

    strategy: Annotated[Strategy, BeforeValidator(_named)] = Strategy.model_validate({})
    budget: int = Field(default=DEFAULT_BUDGET, ge=1)
    #: How long a round waits for a camera.
    deadline_s: float = Field(default=3, gt=0, le=300)
    #: A search that nobody has touched for this long is closed.
    idle_expiry_s: float = Field(default=3600, gt=0)

    @field_validator("strategy")
    @classmethod
    def _check_live(cls, strategy: Strategy) -> Strategy:
        if strategy.offline_only:
            raise ValueError(f"{strategy.name} uploads whole galleries, so it is for replay only")
        return strategy


class FittingConfig(Settings):
    """How the site fits its own model."""

    automatic: bool = True
    #: The most sightings to draw from all cameras together.
    sample: int = Field(default=50_000, ge=100, le=500_000)
    #: Ingest has settled once no camera has stored a sighting for this long.
    settle_s: float = Field(default=30, ge=0.1)
    #: The site fits again after this long, if any sightings have arrived.
    max_age_days: float = Field(default=7, gt=0)


class Tls(Settings):
    """PEM files."""

    certificate: Path
    key: Path


class ServerConfig(Settings):
    """Where the site listens."""

    host: str = Field(default="127.0.0.1", min_length=1)
    #: 0 takes any free port.
    port: int = Field(default=8000, ge=0, le=65_535)
    replicas: int = Field(default=1, ge=1, le=64)
    tls: Tls | None = None
    #: The owner's statement that a proxy in front of the site provides TLS.
    behind_tls_proxy: bool = False

    @property
    def url(self) -> str:
        """The site's address, as the head reaches it."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http{'s' if self.tls else ''}://{f'[{host}]' if ':' in host else host}:{self.port}"

    @model_validator(mode="after")
    def _check_exposure(self) -> Self:
        loopback = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        if not (loopback or self.tls or self.behind_tls_proxy):
            raise ValueError(
                f"listening on {self.host} needs `tls` (certificate and key), "
                "or `behind_tls_proxy: true` if a proxy provides it"
            )
        return self


class Limits(RequestLimits):
    """Past any of these, a request is refused."""

    budget: int = Field(default=1000, ge=1, description="Crops in one round.")
    batch_rows: int = Field(default=50_000, ge=1, description="Sightings in one request.")
    open_searches: int = Field(default=1000, ge=1, description="Open searches of one user.")
    min_free_disk_mb: int = Field(default=200, ge=0, description="Kept free on cameras' disks.")
    spool_mb: float = Field(default=1000, gt=0, description="Crops that wait for a gallery.")
    reserve_mb: int = Field(default=100, ge=0, description="Held back on the head's disk.")


class SampleQuery(Settings):
    """A stored sighting that the console offers as a query to try."""

    camera: str
    id: str


class SiteConfig(Settings):
    """One camera network with one backbone."""

    format: int = Field(default=1, ge=1, le=1)
    name: str = Field(default="crosscam", min_length=1, max_length=100)
    zone: Zone = "UTC"
    #: How long a sighting is kept after it arrives: "30 days", "12 hours" or "forever".
    retention: str
    #: How long the video of a visit is kept, in the same form. None is kept if it is unset.
    clips: str | None = None
    backbone: BackboneConfig
    detector: DetectorConfig = DetectorConfig()
    #: What descriptions describe, if the backbone and the detectors do not tell.
    subject: Subject | None = None
    cameras: dict[CameraName, CameraConfig] = Field(default={}, max_length=MAX_CAMERAS)
    cameras_per_actor: int = Field(default=1, ge=1)
    search: SearchConfig = SearchConfig()
    follow: FollowConfig = FollowConfig()
    fitting: FittingConfig = FittingConfig()
    server: ServerConfig = ServerConfig()
    limits: Limits = Limits()
    #: Makes the console and the API say that the data is simulated.
    simulated: bool = False
    sample_queries: tuple[SampleQuery, ...] = ()

    @property
    def retention_s(self) -> float | None:
        """None means for ever."""
        return _retention_s(self.retention)

    @property
    def clips_s(self) -> float:
        """0 if no clips are kept. They never outlive sightings, which may be kept for ever."""
        periods = _retention_s(self.clips) if self.clips else 0, self.retention_s
        return min((period for period in periods if period is not None), default=math.inf)

    @property
    def sees(self) -> Subject:
        """Whether it is a site of people or of vehicles."""
        if self.subject:
            return self.subject
        named = {self.detector} if self.detector.path else set()
        named |= {camera.detector for camera in self.cameras.values() if camera.detector}
        no_people = named and not any({"person", 0} & set(each.classes) for each in named)
        vehicles = no_people or (self.backbone.name or "").startswith("vehicle-")
        return "vehicles" if vehicles else "people"

    def zone_of(self, camera: str | None) -> str:
        """Return the name of the zone in which a camera's times are read and shown."""
        settings = self.cameras.get(camera or "")
        return (settings and settings.zone) or self.zone

    @field_validator("clips", mode="before")
    @classmethod
    def _read_no_clips(cls, value: Any) -> Any:
        return None if str(value).strip().lower() in ("none", "no", "off", "false") else value

    @field_validator("retention", "clips")
    @classmethod
    def _check_retention(cls, text: str | None) -> str | None:
        if text is not None:
            _retention_s(text)
        return text

    @field_validator("backbone", mode="before")
    @classmethod
    def _read_short_backbone(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        backbone = BackboneConfig.parse(value)
        return backbone.model_copy(update={"path": Path(value)}) if backbone.path else backbone

    @field_validator("cameras", mode="before")
    @classmethod
    def _read_bare_cameras(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: settings or {} for name, settings in value.items()}
        return {} if value is None else value

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        """The default detector counts only where it is sure to run: on a stream."""
        if self.backbone.kind == "intel" or (self.backbone.kind == "tuned" and self.backbone.name):
            detectors = {self.detector} if self.detector.path else set()
            for camera in self.cameras.values():
                if camera.detector or (camera.source and not camera.source.folder):
                    detectors.add(camera.detector or self.detector)
            for detector in detectors:
                detector.check_against(self.backbone.name or DEFAULT_INTEL_NAME)
        return self

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.search.budget > self.limits.budget:
            raise ValueError(f"search.budget is over limits.budget ({self.limits.budget})")
        return self
