from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from crosscam.arrays import unit
from crosscam.evaluation import plans
from crosscam.evaluation import runner as runner_module
from crosscam.evaluation.metrics import Metrics, summarise
from crosscam.evaluation.runner import Runner
from crosscam.evaluation.trials import Trial
from crosscam.evaluation.tuning import tune
from crosscam.records.schema import embeddings
from crosscam.search.strategy import Strategy
from crosscam.sightings import Ref


@pytest.fixture(scope="module")
def runner(dataset, model):
    return Runner(dataset, model)


def metrics(runner, trial):
    outcomes = [runner.outcome(trial, query) for query in runner.dataset.answerable()]
    return summarise(outcomes, runner.dataset.budget)


@pytest.mark.parametrize("trial", plans.comparison(), ids=lambda trial: trial.label)
def test_stopping_early_and_sharing_searches_change_no_metric(runner, trial, monkeypatch):
    monkeypatch.setattr(runner_module, "_STRIDES", (1, 2, 4, 8))
    quick = metrics(runner, trial)
    monkeypatch.setattr(runner_module, "_STRIDES", ())
    monkeypatch.setattr(Trial, "as_run", lambda self: self)
    whole = metrics(runner, trial)
    assert quick.model_dump(exclude={"calibration"}) == whole.model_dump(exclude={"calibration"})
    assert quick.calibration[-1:] == whole.calibration[-1:]


def test_the_operator_gets_what_answering_every_round_would_give(runner, dataset):
    trial, ids = Trial(label="", operator=True, budget=4), dataset.gallery["id"].to_pylist()
    for query in dataset.answerable()[:6]:
        uploads = runner.uploads(trial, query)
        target = {ids[row] for row in dataset.sightings_of(query)}
        search, shown = runner.start(trial, query), []
        for _ in range(uploads.rounds[-1]):
            crops = [match.crop for match in search.next_round().matches]
            shown += [crop.id for crop in crops]
            search.answer(
                [Ref.of(crop.camera, crop.id) for crop in crops if crop.id in target],
                [Ref.of(crop.camera, crop.id) for crop in crops if crop.id not in target],
            )
        assert shown == [ids[row] for row in uploads.rows]


def test_pattern_ce_is_a_matchs_place_in_its_camera_over_three(runner, dataset):
    (trial, _), rounds = plans.only(["pattern-ce"]), []
    cameras = dataset.gallery_labels.camera
    for query, cosines in enumerate(
        unit(embeddings(dataset.queries)) @ embeddings(dataset.gallery).T
    ):
        places = [
            np.sum(cosines[cameras == cameras[m]] >= cosines[m])
            for m in dataset.true_matches(query)
        ]
        rounds += [np.ceil(place / 3) for place in places]
    assert metrics(runner, trial).mTN == pytest.approx(np.mean(rounds), rel=0.01)


def test_the_default_beats_every_baseline(runner):
    untimed = [trial for trial in plans.comparison() if trial.blur_s is None]
    baselines = [metrics(runner, trial) for trial in untimed if trial.strategy.name != "default"]
    default = metrics(runner, Trial(label=""))
    assert default.mTN < min(baseline.mTN for baseline in baselines)
    assert default.mAP > max(baseline.mAP for baseline in baselines)


def test_an_exact_target_time_puts_its_match_first_by_time_alone(runner):
    by_time = Trial(label="", strategy=Strategy(name="pattern-c"), blur_s=0)
    assert metrics(runner, by_time).mpR < 1.2
    assert metrics(runner, by_time.model_copy(update={"blur_s": 60})).mpR > 1.2


def test_ids_may_repeat_across_cameras(runner, dataset, model):
    numbers = np.concatenate([np.arange(size) for size in dataset.sizes]).astype(str)
    gallery = dataset.gallery.set_column(0, "id", pa.array(numbers))
    trial = Trial(label="", strategy=Strategy(name="appearance"))
    assert metrics(Runner(replace(dataset, gallery=gallery), model), trial) == metrics(
        runner, trial
    )


def test_held_out_identities_are_neither_fitted_on_nor_tested_on(dataset):
    held_out = dataset.held_out(20)
    fitted, asked, searched, tested = (
        set(part["identity"].to_pylist())
        for part in (held_out.train, held_out.queries, held_out.gallery, dataset.gallery)
    )
    assert len(held_out.queries) == 20
    assert not (asked | searched) & (fitted | tested)


def test_tuning_walks_to_the_best_settings():
    def measure(trial):
        loss = 1 + np.log(trial.strategy.alpha / 10) ** 2 + np.log(trial.strategy.beta / 0.003) ** 2
        return Metrics(queries=1, mTN=loss, recall=[])

    start = Trial(label="", strategy=Strategy(name="oe"), tuned=("alpha", "beta"))
    assert tune(start, measure).strategy == Strategy(name="oe", alpha=10, beta=0.003)
