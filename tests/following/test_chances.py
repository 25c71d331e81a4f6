import pytest

from crosscam.following.chances import bar, stated


def test_an_alert_states_a_probability_only_where_it_holds_among_look_alikes():
    assert [stated(bar(estimate)) for estimate in (0.6, 0.8, 0.94)] == [None] * 3
    assert stated(bar(0.96)) == pytest.approx(0.96)
