import csv
import io
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest


@pytest.fixture
def entries(local, monkeypatch):
    monkeypatch.setattr("crosscam.cloud.audit_reading._STRETCH", 7)
    draw = random.Random(0)
    for _ in range(40):
        user, action = draw.choice(["ann", "bob"]), draw.choice(["search", "=browse"])
        local.cloud.stores.audit.record(user, action, reasons=[draw.choice(["Tür", "50%"])])
    return local.admin.audit_entries()


def test_pages_in_either_order_hold_exactly_what_matches(local, entries):
    draw = random.Random(1)
    for _ in range(15):
        start, end = sorted(datetime.fromisoformat(each.time) for each in draw.sample(entries, 2))
        local_start = start.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
        options = {
            "user": ("ann", lambda each: each.user == "ann"),
            "action": ("search", lambda each: each.action == "search"),
            "text": ("TÜR", lambda each: each.details["reasons"] == ["Tür"]),
            "start": (local_start, lambda each, at=start: datetime.fromisoformat(each.time) >= at),
            "end": (end.isoformat(), lambda each, at=end: datetime.fromisoformat(each.time) <= at),
        }
        chosen = dict(draw.sample(list(options.items()), draw.randrange(4)))
        expected = [each.number for each in entries if all(f(each) for _, f in chosen.values())]
        for cursor, order in (("after", 1), ("before", -1)):
            query = {name: value for name, (value, _) in chosen.items()}
            query |= {"limit": 9, "newest_first": order < 0}
            found = []
            while page := local.http.get("/v1/audit", params=query).json():
                found += [each["number"] for each in page]
                query[cursor] = found[-1]
            assert found == expected[::order]


def test_an_export_is_safe_in_a_spreadsheet_and_is_audited(local, entries):
    content = local.http.get("/v1/audit/export", params={"user": "bob"}).content
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["hash"] for row in rows] == [each.hash for each in entries if each.user == "bob"]
    assert {row["action"] for row in rows} == {"search", "'=browse"}
    assert {row["details"] for row in rows} == {'{"reasons": ["Tür"]}', '{"reasons": ["50%"]}'}
    last = local.admin.audit_entries()[-1]
    assert (last.action, last.details) == ("export audit", {"user": "bob"})

    now = datetime.now(UTC)
    backwards = {"start": now.isoformat(), "end": (now - timedelta(1)).isoformat()}
    assert local.http.get("/v1/audit/export", params=backwards).status_code == 422
    checks = [local.http.get("/v1/audit/check", params={"known_hash": h}) for h in (last.hash, "f")]
    assert (checks[0].json(), checks[1].status_code) == ({"length": 41, "hash": last.hash}, 409)
