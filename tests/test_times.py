from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.errors import InputError
from crosscam.times import infer_day_first, parse_time, time_in_name, zone_of

NOON = datetime(2026, 6, 13, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "value",
    [
        "2026-06-13T12:00:00Z",
        "2026-06-13 14:00:00+02:00",
        "2026-06-13 12:00:00 UTC",
        "2026-06-13 14:00 UTC+2",
        "2026-06-13 14:00",
        "2026/06/13 14:00:00",
        "13.06.2026 14:00",
        "13/06/26 14:00",
        "6/13/2026 2:00 PM",
        "Sat, 13 Jun 2026 12:00:00 GMT",
        f" {NOON} ",
        f"{NOON:.0f},0",
        NOON,
        int(NOON * 1000),
        datetime(2026, 6, 13, 14),
    ],
)
def test_spellings_of_one_time(value):
    assert parse_time(value, "Europe/Berlin") == NOON


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("2026-10-25 02:30", r"ambiguous in Europe/Berlin.*02:30:00\+02:00 or .*02:30:00\+01:00"),
        ("2026-03-29 02:30", "does not exist"),
        ("01/02/2026 08:00", "day and month are ambiguous"),
        ("2026-06-13 12:00 CST", "zone 'CST' is ambiguous"),
        ("08:00:00", "not a date and time"),
        ("2026-13-01 08:00", "not a date and time"),
        ("yesterday", "not a date and time"),
        ("1,234", "ambiguous"),
        (float("nan"), "not between"),
        (1e18, "not between"),
        ("0001-01-01 00:00", "not between"),
    ],
)
def test_doubtful_times_are_refused_with_the_cause(value, cause):
    with pytest.raises(InputError, match=cause):
        parse_time(value, "Europe/Berlin")


def test_day_and_month_follow_the_option_or_the_other_dates():
    assert parse_time("01/02/2026", day_first=True) == parse_time("2026-02-01")
    assert parse_time("01/02/2026", day_first=False) == parse_time("2026-01-02")
    assert infer_day_first(["01/02/2026", "13/02/2026"]) is True
    assert infer_day_first(["01/02/2026", "02/13/2026"]) is False
    assert infer_day_first(["13/02/2026", "02/13/2026"]) is None
    with pytest.raises(InputError):
        parse_time("13/02/2026", day_first=False)


def test_a_clock_reset_to_1970_is_a_time():
    assert parse_time("1970-01-01 00:00:05", "Europe/Berlin") == 5 - 3600


@pytest.mark.parametrize("name", ["Mars/Olympus", "../etc/passwd", "", "Europe"])
def test_unknown_zones(name):
    with pytest.raises(InputError, match="unknown time zone"):
        zone_of(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("c12_2026-06-13_14-00-00.mp4", NOON),
        ("2026-06-13_14-00-00-500000.mp4", NOON + 0.5),
        ("door-20260613T120000Z.mkv", NOON),
        ("NVR_ch1_20260613140000_20260613150000.mp4", NOON),
        (f"door-{NOON + 0.25}-x7.jpg", NOON + 0.25),
        ("clip_0001.mp4", None),
    ],
)
def test_times_in_file_names(name, expected):
    assert time_in_name(Path(name), "Europe/Berlin") == expected


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text("0123456789-/.:, TZ+PMeJan", max_size=30) | st.floats() | st.integers())
def test_any_value_is_a_time_or_a_clear_refusal(value):
    try:
        assert abs(parse_time(value, "America/New_York")) < 1e10
    except InputError as error:
        assert "\n" not in str(error)
