"""On a full disk the site lives on its reserve, and then refuses. Nothing goes unaudited."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from crosscam.access.roles import User
from crosscam.client.models import Answers
from crosscam.errors import StorageFullError
from crosscam.reserve import Reserve
from tests.camera.rows import rows
from tests.cluster.small_site import conditions, erase_id, search, started, stored

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def test_searches_live_on_the_reserve_and_erasure_outlasts_them(tmp_path):
    if subprocess.run(["sh", "-c", " ".join([*OWN_MOUNTS, "true"])], check=False).returncode:
        pytest.skip("needs mount namespaces")
    command = [*OWN_MOUNTS, sys.executable, "-m", "tests.cluster.on_a_small_disk", tmp_path]
    report = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))

    assert 30 < report["searches"] < 1000
    assert report["actions"] == ["search"] * report["searches"] + ["erase"]
    assert (report["open"], report["erased"]) == (report["searches"], {"gate": 1})
    assert (report["before"], report["full"]) == ([], [["reserve_low", "head"]])
    assert report["results"] == 24


def test_the_reserve_is_made_up_again_and_left_out_of_backups(crosscam, folder, tmp_path):
    with started(folder) as site:
        Reserve(folder.cloud_dir).refill(1000, 0)
        assert conditions(site) == {("reserve_low", "head")}
        site.housekeeper.refill_reserve()
        assert conditions(site) == set()
    crosscam("backup", folder.path, tmp_path / "copy")
    assert not (tmp_path / "copy" / "cloud" / "reserve").exists()
    (folder.cloud_dir / "reserve").unlink()


def test_nothing_happens_that_the_audit_log_has_no_room_for(folder):
    with started(folder) as site:
        admin = site.admin
        admin.add_sightings("gate", rows(range(3)))
        token = admin.add_user(User(name="ann", role="operator"))
        reply = search(site)
        case = admin.save_case(reply.search_id, "Kept")

        def everything():
            found = admin.get_search(reply.search_id), admin.searches(), admin.cases()
            return found, site.stores.users.accounts(), admin.audit_entries()

        def full(*_):
            raise StorageFullError("the disk is full")

        before = everything()
        site.stores.audit._reserve.make_room = full
        for action in (
            lambda: search(site),
            lambda: admin.answer(reply.search_id, Answers(confirm=[reply.results[0].ref])),
            lambda: admin.share(reply.search_id, ["ann"]),
            lambda: admin.recent_sightings("gate"),
            lambda: erase_id(site, 1),
            lambda: admin.add_user(User(name="bob", role="operator")),
            lambda: admin.request("POST", "/v1/users/ann/tokens"),
            lambda: admin.request("DELETE", f"/v1/users/ann/tokens/{token.id}"),
            lambda: admin.remove_user("ann"),
            lambda: admin.save_case(reply.search_id, "Another"),
            lambda: admin.share_case(case.case_id, ["ann"]),
            lambda: admin.export_case(case.case_id),
            lambda: admin.delete_case(case.case_id),
        ):
            with pytest.raises(StorageFullError):
                action()
        del site.stores.audit._reserve.make_room
        site.housekeeper.deliver_erasures()
        assert (everything(), stored(site)) == (before, [0, 1, 2])
