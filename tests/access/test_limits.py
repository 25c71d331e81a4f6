import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.access.limits import MIB, RateLimiter, json_shape

TEXT = st.text('[]{},:"\\aü\n')
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=20,
)


def shape(value):
    if not isinstance(value, list | dict):
        return 0, 1
    inner = [shape(item) for item in (value.values() if isinstance(value, dict) else value)]
    return 1 + max((depth for depth, _ in inner), default=0), 1 + sum(n for _, n in inner)


@given(VALUES)
@settings(max_examples=150, derandomize=True, deadline=None)
def test_json_shape_agrees_with_a_parser(value):
    depth, values = shape(value)
    found_depth, bound = json_shape(json.dumps(value, ensure_ascii=False).encode())
    assert found_depth == depth
    assert values <= bound <= 2 * values


def test_json_shape_carries_quotes_and_depth_from_part_to_part():
    assert json_shape(b'[["' + b"[" * (2 * MIB) + b'",[1]]]') == (3, 5)


def test_the_rate_allows_a_burst_then_refills_for_each_key():
    now = [0.0]
    limiter = RateLimiter(5, clock=lambda: now[0])
    for _ in range(10):
        assert limiter.wait_s("ann") == 0
        limiter.spend("ann")
    assert (limiter.wait_s("ann"), limiter.wait_s("bob")) == (pytest.approx(0.2), 0)
    now[0] += 0.2
    assert limiter.wait_s("ann") == 0
