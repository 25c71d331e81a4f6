import pkgutil
import time

import pytest

from cluster.ray_env import node_env


def test_the_time_of_serve_s_controller_runs_on_through_a_step(clock):
    pkgutil.resolve_name(node_env()["RAY_SERVE_CONTROLLER_CALLBACK_IMPORT_PATH"])()
    before = time.time()
    clock.step(-86_400)
    clock.run(100)
    assert time.time() - before == pytest.approx(100, abs=5)
