"""A follow's reason, owner and end."""

from datetime import timedelta

import pytest

from crosscam.access.roles import Rights
from crosscam.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    TooManyRequestsError,
)
from crosscam.following.config import FollowConfig
from tests.followed import Followed
from tests.local_site import photo_request

HOUR = timedelta(hours=1)


def audited(local):
    entries = [each for each in local.admin.audit_entries() if "follow" in each.action]
    return [(each.user, each.action, each.details.get("why")) for each in entries]


def watches(local):
    return sum(len(host._watcher._held) for host in local.hosts.by_name.values())


def test_it_needs_a_reason_and_probabilities(local):
    search_id = local.admin.search(photo_request(local.truth)).search_id
    with pytest.raises(InputError, match="reason"):
        local.admin.follow(search_id, " ")
    plain = local.admin.search(photo_request(local.truth, strategy="appearance")).search_id
    with pytest.raises(ConflictError, match="no probabilities"):
        local.admin.follow(plain, "Lost")
    with pytest.raises(NotFoundError):
        local.admin.get_follow(search_id)
    assert local.admin.follows() == audited(local) == []


def test_it_lasts_an_hour_and_keeps_its_search_open_until_then(open_local, clock):
    with open_local() as local:
        settings = local.network.config.search.model_copy(update={"idle_expiry_s": 600})
    with open_local(search=settings) as local:
        followed = Followed(local)
        info = followed.info()
        assert (info.owner, info.reason, info.ends - info.started) == ("admin", "Lost", HOUR)
        clock.run(3590)
        local.housekeeper.expire()
        assert followed.info().ended is None
        clock.run(20)
        followed.appear(local.cameras[1], 100)
        local.housekeeper.expire()
        assert (followed.info().ended, followed.alerts(), watches(local)) == ("expired", [], 0)
        assert audited(local) == [("admin", "follow", None), ("(site)", "end follow", "expired")]
        clock.run(610)
        local.housekeeper.expire()
        local.follower.tick()
        assert local.admin.searches() == local.stores.searches.follows.standings() == []


def test_neither_renewing_nor_starting_again_passes_the_limit(local, followed, clock):
    started = followed.info().started
    with pytest.raises(InputError, match="86,400 s"):
        local.admin.follow(followed.id, duration_s=86_401)
    clock.run(3000)
    assert local.admin.follow(followed.id, duration_s=86_400).ends == started + 24 * HOUR
    clock.run(3000)
    ids = followed.appear(local.cameras[1], 100)
    assert local.admin.end_follow(followed.id).ended == "stopped"
    ids += followed.appear(local.cameras[2], 200)
    assert followed.alerted() == ids[:1]
    assert local.admin.follow(followed.id, duration_s=86_400).ends == started + 24 * HOUR
    local.follower.tick()
    assert followed.alerted() == ids
    clock.run(81_000)
    with pytest.raises(ConflictError, match="limit"):
        local.admin.follow(followed.id)
    assert [action for _, action, _ in audited(local)] == [
        *("follow", "renew follow", "end follow", "follow", "end follow")
    ]


def test_a_site_sets_its_own_limits(open_local):
    with open_local(follow=FollowConfig(longest_s=60, most=1)) as local:
        info = Followed(local).info()
        assert info.ends == info.limit == info.started + timedelta(seconds=60)
        with pytest.raises(TooManyRequestsError):
            Followed(local)


@pytest.mark.parametrize("change", ["removed", "role", "cameras"])
def test_it_ends_with_its_owners_rights(local, change):
    followed = Followed(local, local.user("ann", cameras=set(local.cameras[:2])))
    followed.appear(local.cameras[2], 50)
    ids = followed.appear(local.cameras[1], 100)
    assert (followed.alerted(), watches(local)) == (ids, 2)
    followed.store(local.cameras[1], 300)
    if change == "removed":
        local.admin.remove_user("ann")
    elif change == "role":
        local.admin.change_user("ann", Rights(role="ingest"))
    else:
        local.admin.change_user("ann", Rights(role="operator", cameras={local.cameras[0]}))
    local.follower.tick()
    assert (watches(local), audited(local)[-1]) == (0, ("(site)", "end follow", "access"))
    assert [alert.result.id for alert in local.admin.alerts(followed.id)] == ids


def test_closing_the_search_ends_it(local, followed):
    local.admin.close_search(followed.id)
    local.follower.tick()
    assert (watches(local), audited(local)[-1]) == (0, ("(site)", "end follow", "closed"))


def test_others_hear_only_what_is_shared_and_that_is_audited(local):
    ann, bob = local.user("ann"), local.user("bob")
    followed = Followed(local, ann)
    followed.appear(local.cameras[1], 100)
    (alert,) = ann.alerts()
    assert bob.follows() == bob.alerts() == local.admin.alerts() == []
    assert local.admin.follows() == ann.follows() == [followed.info()]
    ann.share(followed.id, ["bob"])
    assert bob.alerts() == local.admin.alerts(followed.id) == [alert]
    entries = local.admin.audit_entries()[-2:]
    assert [(each.user, each.details["alerts"]) for each in entries] == [
        (name, [alert.id]) for name in ("bob", "admin")
    ]
    for act in (bob.follow, bob.end_follow):
        with pytest.raises(ForbiddenError):
            act(followed.id)
    assert local.admin.end_follow(followed.id).ended == "stopped"
