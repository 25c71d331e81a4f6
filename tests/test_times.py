from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.errors import InputError
from crosscam.name_times import time_in_name
from crosscam.numerals import parse_number
from crosscam.times import infer_day_first, parse_time, zone_of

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
        "202606131400",
        "202606131400.0",
        "20260613140000",
        "20260613140000000",
        "20260613 140000",
        "2026-06-13 2:00\u202fPM",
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
        ("202613011000", "looks like a date"),
        ("2.02606E+11", "rounded by a spreadsheet"),
        ("2026-06-13 14.30", "not a date and time"),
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
        ("IMG_20260613_0001.jpg", None),
        ("gate_2026-06-13T08-00-00-0400.jpg", NOON),
        ("gate_2026-06-13T08-00-00-04-00.jpg", NOON),
        ("gate - 2026-06-13 - 08.00.00-0400.mp4", NOON),
        ("gate_2026-06-13_17-30-00+0530.mp4", NOON),
        ("gate_2026-06-13_15-00-00+03.mp4", NOON),
        ("gate_2026-06-13_12-00-00_UTC.jpg", NOON),
        ("utc_20260613_120000.jpg", NOON),
        ("20260613120000_20260613130000_GMT.mp4", NOON),
        ("gate 2026-06-13 15.00.00 GMT+3.mp4", NOON),
        ("gate 2026-06-13 14.00.00 CEST.mp4", NOON),
        ("PXL_20260613_120000123.jpg", NOON + 0.123),
        ("gate 2026-06-13 02.00.00 PM.jpg", NOON),
        ("Shot 2026-06-13 at 2.00.00\u202fp.m..png", NOON),
        ("gate 2026-06-13 12.00.00 AM.jpg", NOON - 14 * 3600),
        ("Front Door - 6-13-2026, 2.00.00pm.mp4", NOON),
        ("13.06.2026 14.00.00.mp4", NOON),
        ("2026-06-13_14h00m00s_amber_WEST.mp4", NOON),
        ("2026-06-13_14-00.mp4", NOON),
        ("202606131400.mp4", NOON),
        ("20260613140000-01.jpg", NOON),
        ("2026-06-13_14-00-00-0001.jpg", NOON),
        ("2026-06-13 14.00.00-14.05.00.mp4", NOON),
        ("192.168.1.64_01_20260613140000500_1.mp4", NOON + 0.5),
    ],
)
def test_times_in_file_names(name, expected):
    assert time_in_name(Path(name), "Europe/Berlin") == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("2026-06-13 08.00.00 EDT.mp4", "'EDT' in its name is not that of Europe/Berlin"),
        ("2026-06-13T08-00-00-04.mp4", "not understood"),
        ("2026-06-13_08-00-00+2.mp4", "not understood"),
        ("2026-06-13 14.00.00 PM.mp4", "not understood"),
        ("2026-06-13 2.00.00-2.05.00 PM.mp4", "not understood"),
        ("2026-06-13 PM 2.00.00.mp4", "not understood"),
        ("01-06-2026 14.00.00.mp4", "day and month are ambiguous"),
        ("2026-10-25_02-30-00.mp4", "ambiguous in Europe/Berlin"),
    ],
)
def test_no_part_of_a_names_time_is_dropped(name, cause):
    with pytest.raises(InputError, match=cause):
        time_in_name(Path(name), "Europe/Berlin")


@pytest.mark.parametrize(
    "text", ["-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "-1\xa0234,5", "\u22121'234.5"]
)
def test_spellings_of_one_number(text):
    assert parse_number(text, "x") == -1234.5


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text("0123456789-/.:, TZ+PMeJan", max_size=30) | st.floats() | st.integers())
def test_any_value_is_a_time_or_a_clear_refusal(value):
    try:
        assert abs(parse_time(value, "America/New_York")) < 1e10
    except InputError as error:
        assert "\n" not in str(error)
