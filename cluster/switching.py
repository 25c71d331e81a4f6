"""What the head keeps when a site changes its backbone, so that it can go back.

No embedding is kept: going back makes them again from the crops. What is kept is in `cloud/`, and
so in backups.
"""

from contextlib import closing
from pathlib import Path

from pydantic import BaseModel, ValidationError

from crosscam.access.audit import AuditLog
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.backbones.tuned import SUFFIX, Tuned
from crosscam.cloud.models.store import SITE
from crosscam.errors import InputError, NotFoundError
from crosscam.files import write_whole
from crosscam.site_database import open_site_database
from crosscam.site_file import set_section
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel


class _Switch(BaseModel):
    """The latest change of backbone. Paths inside the site's folder are relative to it."""

    before: BackboneConfig
    after: BackboneConfig


def earlier_backbone(folder: SiteFolder, current: BackboneConfig) -> BackboneConfig:
    """Return the backbone from before the latest switch, also if the site is back on it."""
    try:
        switch = _Switch.model_validate_json(_switch_file(folder).read_bytes())
    except (FileNotFoundError, ValidationError):
        switch = None
    if not switch or _portable(folder, current) not in (switch.before, switch.after):
        raise NotFoundError("the site has no switch to undo: name a backbone with --backbone")
    return switch.before.relative_to(folder.path)


def name_backbone(folder: SiteFolder, settings: BackboneConfig, undoing: bool) -> None:
    """Put a backbone in `site.yaml`. A tuned one is first copied into the site."""
    current, backbone = _portable(folder, folder.load().backbone), load_backbone(settings)
    if isinstance(backbone, Tuned):
        copy = folder.cloud_dir / "backbones" / f"{backbone.fingerprint.split('@')[-1]}{SUFFIX}"
        if settings.path and settings.path != copy:
            write_whole(copy, settings.path.read_bytes())
        settings = BackboneConfig(kind="tuned", name=backbone.name, path=copy)
    if (wanted := _portable(folder, settings)) == current:
        return
    with closing(open_site_database(folder.cloud_dir)) as database:
        AuditLog(database).record(SITE, "switch backbone", backbone=backbone.fingerprint)
    if not undoing:
        switch = _Switch(before=current, after=wanted)
        write_whole(_switch_file(folder), switch.model_dump_json(exclude_none=True).encode())
    set_section(folder, "backbone", wanted.model_dump(mode="json", exclude_none=True))


def change_model(folder: SiteFolder, fingerprint: str, embedding_again: bool) -> bool:
    """Set another backbone's site model aside, and put back this one's if that was set aside.

    Return whether the site has lost its model by this.
    """
    model = folder.model_file
    kept, spare = model.with_name("model-before-reindex.npz"), model.with_name("model-back.new")
    fitted_for = SiteModel.load(model).fingerprint if model.exists() else fingerprint
    stale = fitted_for != fingerprint and bool(fitted_for or embedding_again)
    if (stale or not model.exists()) and _fitted_for(kept) == fingerprint:
        kept.replace(spare)
    if stale:
        model.replace(kept)
    if _fitted_for(spare) == fingerprint:
        spare.replace(model)
    return stale and not model.exists()


def _fitted_for(path: Path) -> str | None:
    try:
        return SiteModel.load(path).fingerprint
    except InputError:
        return None


def _switch_file(folder: SiteFolder) -> Path:
    return folder.cloud_dir / "backbones" / "switch.json"


def _portable(folder: SiteFolder, settings: BackboneConfig) -> BackboneConfig:
    """A site may be restored into another folder."""
    if settings.path and settings.path.is_relative_to(folder.cloud_dir):
        return settings.model_copy(update={"path": settings.path.relative_to(folder.path)})
    return settings
