import os

from cluster.logs import prune


def test_only_the_older_logs_of_ended_workers_go(tmp_path):
    ended, live = 2**22 + 1, os.getpid()
    old = [f"worker-ab-01-{ended}.err.1", f"python-core-worker-ab_{ended}.log"]
    kept = ["raylet.out", f"worker-cd-01-{live}.out", f"worker-ef-01-{ended}.out"]
    for age, name in enumerate(old + kept):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (age, age))
    prune(tmp_path, kept=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == kept
