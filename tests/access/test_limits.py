import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.access.limits import MIB, RateLimiter, RequestLimits, check_json
from crosscam.errors import TooLargeError

TEXT = st.text('[]{},:"\\aü\n')
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=20,
)


def shape(value):
    """Return the depth, and the most keys in one object."""
    if not isinstance(value, list | dict):
        return 0, 0
    keys, items = (len(value), value.values()) if isinstance(value, dict) else (0, value)
    depths, widths = zip((0, keys), *map(shape, items), strict=True)
    return 1 + max(depths), max(widths)


@given(VALUES)
@settings(max_examples=150, derandomize=True, deadline=None)
def test_depth_and_width_agree_with_a_parser(value):
    def check(depth, width):
        with mock.patch("crosscam.access.limits.MOST_KEYS", width):
            text = json.dumps(value, ensure_ascii=False).encode()
            check_json(text, RequestLimits.model_construct(json_depth=depth))

    depth, width = shape(value)
    check(depth, width)
    with pytest.raises(TooLargeError, match="nested"):
        check(depth - 1, width)
    if width:
        with pytest.raises(TooLargeError, match="keys"):
            check(depth, width - 1)


def test_a_long_text_is_one_value_whatever_it_holds():
    text = b'["' + b"[," * MIB + b'",'
    check_json(text + b"1]", RequestLimits(json_values=1000))
    with pytest.raises(TooLargeError, match="values"):
        check_json(text + b"1," * 998 + b"1]", RequestLimits(json_values=1000))


def test_the_rate_allows_a_burst_then_refills_for_each_key():
    now = [0.0]
    limiter = RateLimiter(5, clock=lambda: now[0])
    for _ in range(10):
        assert limiter.wait_s("ann") == 0
        limiter.spend("ann")
    assert (limiter.wait_s("ann"), limiter.wait_s("bob")) == (pytest.approx(0.2), 0)
    now[0] += 0.2
    assert limiter.wait_s("ann") == 0
