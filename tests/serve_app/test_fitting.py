"""A site's own fits and an admin's say over them, through the routes."""

import gzip
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from cluster import backups
from crosscam.client.models import Answers
from crosscam.client.site_models import FitRequest, FittingInfo
from crosscam.cloud.models import schedule
from crosscam.config import FittingConfig
from crosscam.errors import ConflictError, InputError, NotFoundError, UnavailableError
from crosscam.site_folder import SiteFolder
from crosscam.site_model import Check, SiteModel
from tests.local_site import LocalSite, photo_request, stored_request
from tests.waiting import wait_until

AUTOMATIC = FittingConfig(settle_s=0.1)


class Fits:
    """Stands for the fitting itself. Each fit is the first model anew, and passes if `passing`."""

    def __init__(self, model):
        self.model, self.passing, self.calls, self.during = model, True, [], lambda: None

    def __call__(self, work):
        sample, _, trails, _, current = work.args
        self.calls.append((len(sample), trails, current and current.version))
        self.during()
        figures = {"objects": len(self.calls), "score": 0.75, "appearance": 0.5}
        check = Check(passed=self.passing, reason="Because.", **figures)
        return SiteModel(**dict(self.model) | {"check": check}).to_bytes()


@pytest.fixture
def local(open_local, monkeypatch):
    monkeypatch.setattr(schedule, "FEWEST_SIGHTINGS", 100)
    with open_local(fitting=AUTOMATIC) as local:
        local.fits = local.hosts.apart = Fits(local.cloud.models.current())
        local.step = local.cloud.fitter.step
        settle(local)
        yield local


def settle(local):
    wait_until(lambda: min(each.quiet_s for each in local.network.census(0).values()) > 0.1)


def version(local):
    return (model := local.admin.site().model) and model.version


def switches(local):
    entries = (
        each for each in local.admin.audit_entries() if re.search("model|fitting", each.action)
    )
    return [(each.user, each.action, each.details.get("version")) for each in entries]


def gauges(local):
    families = text_string_to_metric_families(local.http.get("/metrics").text)
    return {
        each.name.removeprefix("crosscam_"): each.samples[0].value
        for each in families
        if each.samples
    }


def test_a_site_fits_itself_once_and_shows_and_audits_it(local):
    old, began = version(local), datetime.now(UTC)
    reply = local.admin.search(photo_request(local.truth))
    local.admin.answer(reply.search_id, Answers(confirm=[r.ref for r in reply.results[:3]]))
    local.admin.close_search(reply.search_id)

    local.step()
    local.step()

    about = local.client(http=local.replica()).site()
    ((sampled, (trail,), rival),) = local.fits.calls
    assert (sampled, len(trail), rival) == (len(local.truth.gallery), 4, old)
    assert about.model.since >= began
    assert (about.model.check.score, about.fitting.previous) == (0.75, old)
    assert (about.fitting.last.cause, about.fitting.last.outcome) == ("first", "accepted")
    assert switches(local) == [("(site)", "fit model", about.model.version)]
    shown = gauges(local)
    assert (shown["model_check_score"], shown["self_fitting"]) == (0.75, 1)
    assert 0 <= shown["model_age_seconds"] <= (datetime.now(UTC) - began).total_seconds()
    assert shown["fit_bytes"] > sampled * 4 * local.cloud.models.backbone.dimension
    limited = local.user("ann", cameras={local.cameras[0]}).site()
    assert limited.fitting == FittingInfo(state="on")


def test_a_declined_fit_keeps_the_model_and_says_why(local):
    old, local.fits.passing = version(local), False
    local.step()
    local.step()
    reply = local.admin.fit()

    assert len(local.fits.calls) == 2
    assert (reply.outcome, reply.reason, reply.model.version) == ("declined", "Because.", old)
    assert (switches(local), gauges(local)["last_fit_accepted"]) == ([], 0)
    local.admin.drop_model()
    with pytest.raises(InputError, match=r"still has no model\. Because"):
        local.admin.fit()


def test_only_an_admins_fit_on_a_full_sample_spares_the_site_its_own(local):
    assert local.admin.fit(FitRequest(sample=100)).sampled <= 100
    local.step()
    assert len(local.fits.calls) == 2
    local.admin.drop_model()
    local.admin.resume_fitting()
    local.admin.fit()
    local.step()
    assert len(local.fits.calls) == 3


def test_a_fit_that_dies_is_shown_and_repeated_later(local, clock):
    def die():
        raise UnavailableError("the process died")

    local.fits.during = die
    with pytest.raises(UnavailableError):
        local.step()
    local.step()
    last = local.admin.site().fitting.last
    assert (last.outcome, last.reason, len(local.fits.calls)) == ("failed", "The process died.", 1)

    local.fits.during = lambda: None
    clock.run(2 * 3600)
    local.step()
    assert local.admin.site().fitting.last.outcome == "accepted"


@pytest.mark.parametrize("action", ["load model", "drop model", "put back model"])
def test_an_admins_choice_stands_until_they_resume(local, action):
    first, content = local.admin.site().model, local.folder.model_file.read_bytes()
    local.admin.fit(FitRequest(sample=100))
    {
        "load model": lambda: local.admin.load_model(content),
        "drop model": local.admin.drop_model,
        "put back model": local.admin.put_back_model,
    }[action]()
    local.step()

    about, chosen = local.admin.site(), None if action == "drop model" else first
    assert (about.model, about.fitting.state, len(local.fits.calls)) == (chosen, "paused", 1)
    assert local.admin.resume_fitting().state == "on"
    local.step()
    assert switches(local)[1:] == [
        ("admin", action, chosen and chosen.version),
        ("admin", "resume fitting", None),
        ("(site)", "fit model", version(local)),
    ]


def test_putting_back_swaps_two_models_and_undoes_a_drop(local):
    with pytest.raises(NotFoundError, match="no earlier model"):
        local.admin.put_back_model()
    old, new = version(local), local.admin.fit().model.version
    assert [local.admin.put_back_model().version for _ in range(2)] == [old, new]
    local.admin.drop_model()
    assert local.admin.put_back_model().version == new
    assert local.admin.site().fitting.previous is None


def test_a_model_that_an_admin_drops_during_a_fit_stays_dropped(local):
    local.fits.during = local.admin.drop_model
    with pytest.raises(ConflictError, match="changed the site model during the fit"):
        local.step()
    assert version(local) is None


def test_fits_take_turns_across_replicas(local):
    started, finish = threading.Event(), threading.Event()
    local.fits.during = lambda: (started.set(), finish.wait(30))
    other = local.client(http=local.replica())
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(local.admin.fit)
        started.wait(30)
        own = pool.submit(local.step)
        assert other.site().fitting.running
        with pytest.raises(ConflictError, match="running already"):
            other.fit()
        finish.set()
        assert (asked.result().outcome, own.result()) == ("accepted", None)
    assert (len(local.fits.calls), other.site().fitting.running) == (1, False)


@pytest.mark.parametrize("calls_before", [0, 1])
def test_a_switch_in_the_middle_of_a_round_costs_it_no_camera(local, monkeypatch, calls_before):
    exchange, calls = local.network.exchange, []

    def switching(request):
        if len(calls) == calls_before:
            local.step()
        calls.append(request)
        return exchange(request)

    monkeypatch.setattr(local.network, "exchange", switching)
    reply = local.admin.search(stored_request(local.truth, local.cameras[0], budget=5))
    assert (reply.missing, len(reply.results), len(local.fits.calls)) == ([], 5, 1)
    assert local.admin.get_search(reply.search_id).model_version == version(local)


def test_the_setting_turns_self_fitting_off(open_local, monkeypatch):
    monkeypatch.setattr(schedule, "FEWEST_SIGHTINGS", 100)
    with open_local(fitting=FittingConfig(automatic=False, settle_s=0.1)) as local:
        settle(local)
        local.cloud.fitter.step()
        assert local.admin.site().fitting == FittingInfo(state="off")


def test_a_restored_backup_has_both_models_their_ages_and_the_pause(local, tmp_path):
    local.step()
    local.admin.put_back_model()
    before, restored = local.admin.site(), SiteFolder(tmp_path / "restored")
    backups.back_up(local.folder, tmp_path / "backup", None, lambda: None)
    backups.restore(SiteFolder(tmp_path / "backup"), restored, None, replace=False)

    with LocalSite(restored, local.truth, fitting=AUTOMATIC) as again:
        assert again.admin.site() == before
        assert again.admin.put_back_model().version == before.fitting.previous


@pytest.mark.parametrize(("action", "state"), [("load model", "paused"), ("fit model", "on")])
@pytest.mark.parametrize("record", [None, b"", b"{damaged"])
def test_without_its_record_a_site_learns_the_pause_from_the_audit_log(
    local, action, state, record
):
    """Release 0.1.0 kept no record, and its models had no check."""
    fields = json.loads(gzip.decompress(local.folder.model_file.read_bytes()))
    del fields["check"]
    local.folder.model_file.write_bytes(gzip.compress(json.dumps(fields).encode()))
    local.stores.audit.record("admin", "drop model", version=None)
    local.stores.audit.record("admin", action, version="0123456789ab")
    if record is not None:
        (local.folder.cloud_dir / "model.json").write_bytes(record)

    about, reply = local.admin.site(), local.admin.search(photo_request(local.truth))

    assert (about.fitting.state, about.model.check) == (state, None)
    assert (reply.missing, len(reply.results)) == ([], about.budget)


def test_the_models_of_an_earlier_backbone_are_not_put_back(local):
    local.step()
    record = local.folder.cloud_dir / "model.json"
    record.write_text(
        record.read_text().replace(local.cloud.models.backbone.fingerprint, "other@1")
    )
    local.folder.model_file.unlink()

    with pytest.raises(NotFoundError):
        local.admin.put_back_model()
    local.step()
    assert local.fits.calls[1][2] is None
    assert version(local)
