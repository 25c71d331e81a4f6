"""Serve's controller times its health checks by the wall clock.

After a step back it would check no replica, and so replace no dead one, until the clock caught up.
"""

import time


def install() -> None:
    """Keep this process's `time.time` from stepping. `cluster/ray_env.py` names it to Serve."""
    start_s = time.time() - time.monotonic()
    time.time = lambda: start_s + time.monotonic()
