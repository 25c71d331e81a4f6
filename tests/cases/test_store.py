import base64

import pytest

from crosscam.access.roles import User
from crosscam.cases.store import CaseStore
from crosscam.errors import ForbiddenError, NotFoundError
from crosscam.site_database import open_site_database

ANN = User(name="ann", role="operator")


def test_a_case_is_kept_until_deleted_and_then_is_in_no_file(tmp_path, make_case):
    def on_disk():
        return any(encoded in file.read_bytes() for file in tmp_path.iterdir())

    case = make_case()
    encoded = base64.b64encode(case.matches[0].image)[-60:]
    CaseStore(open_site_database(tmp_path)).save(case)
    store = CaseStore(open_site_database(tmp_path))
    assert store.read(ANN, "one") == case
    assert on_disk()
    store.delete(ANN, "one")
    assert (on_disk(), store.visible(ANN), store.holding("gate")) == (False, [], [])


def test_a_share_needs_every_camera_and_gives_no_right_to_delete(tmp_path, make_case):
    store = CaseStore(open_site_database(tmp_path))
    store.save(make_case())
    bob = User(name="bob", role="operator", cameras={"gate", "door"})
    assert store.visible(bob) == []
    store.replace(make_case().model_copy(update={"shared_with": ["bob"]}))
    assert store.read(bob, "one").shared_with == ["bob"]
    with pytest.raises(ForbiddenError):
        store.delete(bob, "one")
    for camera in bob.cameras:
        with pytest.raises(NotFoundError):
            store.read(User(name="bob", role="operator", cameras={camera}), "one")


def test_holding_finds_matches_and_the_querys_own_crop(tmp_path, make_case):
    store = CaseStore(open_site_database(tmp_path))
    noon = make_case().saved.timestamp()
    store.save(make_case("gate", "one"))
    store.save(make_case("yard", "two"))
    assert store.holding("gate", ["gate"]) == store.holding("gate", None, noon, noon) == ["one"]
    assert store.holding("door", ["q"]) == ["one", "two"]
    assert store.holding("gate", ["other"]) == store.holding("gate", None, noon + 1, None) == []
