import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crosscam.arrays import unit
from crosscam.backbones import Preprocessing
from crosscam.errors import InputError
from crosscam.fitting.familiar import set_aside
from crosscam.images import encode_jpeg
from crosscam.tuning.batches import altered, batches
from crosscam.tuning.check import check
from crosscam.tuning.checkpoint import Checkpoint, read_checkpoint
from crosscam.tuning.guessing import Guess, hold_out, to_learn
from crosscam.tuning.schedule import Schedule
from crosscam.tuning.sources import read_crops
from tests.tuning.tiny import tiny_backbone

OBJECTS = np.arange(200).repeat(6)
CAMERAS = np.tile([0, 0, 1, 1, 2, 2], 200)


def seen_with(noise, seed, objects=OBJECTS):
    centres = np.random.default_rng(0).normal(size=(200, 16))
    errors = np.random.default_rng(seed).normal(size=(len(OBJECTS), 16))
    return Guess(objects, unit(centres[OBJECTS] + noise * errors), True)


@pytest.mark.parametrize(("noise", "passed"), [(0.6, True), (0.9, False), (1.2, False)])
def test_only_a_clear_gain_passes(noise, passed):
    held, rng = OBJECTS < 60, np.random.default_rng(0)
    verdict = check(seen_with(0.9, 1), seen_with(noise, 2), CAMERAS, held, ~held, rng)
    assert (verdict.passed, verdict.objects) == (passed, 60)


def test_knowing_the_training_crops_by_heart_is_no_gain():
    held, original = OBJECTS < 60, seen_with(0.9, 1)
    looks = np.where(held[:, None], original.looks, seen_with(0, 0).looks)
    tuned = original._replace(looks=looks)
    verdict = check(original, tuned, CAMERAS, held, ~held, np.random.default_rng(0))
    assert verdict.tuned == verdict.original
    assert not verdict.passed


def test_held_out_objects_are_never_learned_however_later_guesses_join_them():
    rng = np.random.default_rng(0)
    held = hold_out(seen_with(0, 0), OBJECTS < 100, rng)
    assert held.sum() == 30 * 6
    assert OBJECTS[held].min() >= 100
    for joined in (1, 2, 40):
        learned = to_learn(OBJECTS // joined, held)
        assert (learned[held] == -1).all()
        assert np.bincount(learned + 1)[1:].min() >= 6
    assert not np.isin(OBJECTS // 2, OBJECTS[held] // 2)[to_learn(OBJECTS // 2, held) >= 0].any()


def test_too_little_to_go_on_is_refused():
    rng, none = np.random.default_rng(0), np.zeros(len(OBJECTS), bool)
    with pytest.raises(InputError, match=r"50 objects .* gather more"):
        hold_out(seen_with(0, 0, OBJECTS // 4), none, rng)
    with pytest.raises(InputError, match="check the crops' cameras and times"):
        hold_out(seen_with(0, 0)._replace(trusted=False), none, rng)


@pytest.mark.parametrize(("new", "wanted"), [(200, 80), (120, 80), (50, 50), (0, 0)])
def test_a_fit_calibrates_only_on_objects_that_were_not_tuned_on(new, wanted):
    aside = set_aside(OBJECTS, new <= OBJECTS, 0.4, np.random.default_rng(0))
    assert not aside[new:].any()
    assert aside.sum() == pytest.approx(wanted, abs=8)


def test_a_batch_holds_different_objects_and_spreads_each_over_its_cameras():
    objects, cameras = np.r_[OBJECTS[: 20 * 6], [-1] * 5, [0] * 94], np.r_[CAMERAS[:125], [0] * 94]
    stream = batches(objects, cameras, np.random.default_rng(0))
    rows = np.array([next(stream) for _ in range(60)])
    assert (objects[rows] == objects[rows[..., :1]]).all()
    assert all(len(set(objects[each[:, 0]]) - {-1}) == 16 for each in rows)
    assert np.mean(cameras[rows[objects[rows] == 0]] == 0) < 0.6


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (128, 64)])
def test_crops_of_any_size_can_be_altered(size):
    crops = np.random.default_rng(0).integers(256, size=(200, *size, 3), dtype=np.uint8)
    assert altered(crops, np.random.default_rng(0)).shape == crops.shape


@pytest.mark.parametrize("seed", range(20))
def test_epochs_and_their_guesses_fit_the_budget(seed):
    rng = np.random.default_rng(seed)
    done, left_s, guess_s = rng.choice([0, 0.6]), rng.uniform(100, 5000), rng.uniform(1, 40)
    schedule = Schedule(done, left_s, guess_s, 1e6)
    for end in schedule.ends:
        left_s -= schedule.seconds(done, end, left_s) + guess_s
        done = end
    assert done == 1
    assert 0 <= left_s < guess_s
    assert not Schedule(0, 2 * guess_s, guess_s, 1e6).ends


def test_a_checkpoint_remembers_what_was_learned_from_and_by_which_backbone(tmp_path):
    path, state = (
        tmp_path / "a.partial",
        Checkpoint(original="a", size=Preprocessing(), most_crops=9),
    )
    state.expose(np.array([2**62 + 1, -7, 3]), 0.2)
    state.expose(np.array([2**62 + 1, 5]), 0.2)
    state.save(path)
    assert read_checkpoint(path, "a").familiar.tolist() == [2**62 + 1]
    with pytest.raises(InputError, match="tuning of a, not of b"):
        read_checkpoint(path, "b")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        read_checkpoint(path, "a")


def jpeg(shade):
    return encode_jpeg(np.full((8, 4, 3), 20 * shade, np.uint8))


def test_a_folder_for_each_camera_is_read_and_the_latest_are_kept(tmp_path):
    for number, camera in enumerate(["gate", "pier [2]", "gate", "pier [2]"]):
        (folder := tmp_path / camera / "June").mkdir(parents=True, exist_ok=True)
        (folder / f"2026-06-01_08-00-0{number}.jpg").write_bytes(jpeg(number))
    table = read_crops(tmp_path, "Europe/Berlin", 3)
    assert table["camera"].to_pylist() == ["pier [2]", "gate", "pier [2]"]
    assert table["time"][0].as_py().isoformat() == "2026-06-01T06:00:01+00:00"
    (tmp_path / "gate" / "unknown.jpg").write_bytes(jpeg(0))
    with pytest.raises(InputError, match=r"gate.*unknown.jpg.*time is unknown"):
        read_crops(tmp_path, "UTC", 3)


@pytest.mark.parametrize("splits", [["train", "query", "gallery"], ["gallery", "query", "query"]])
def test_no_query_is_tuned_on(tmp_path, splits):
    columns = {"camera": ["a"] * 3, "time": [1.8e9] * 3, "image": list(map(jpeg, range(3)))}
    pq.write_table(pa.table(columns | {"split": splits}), tmp_path / "t.parquet")
    assert read_crops(tmp_path / "t.parquet", "UTC", 9)["image"].to_pylist() == [jpeg(0)]


def test_the_command_names_what_it_cannot_use(crosscam, tmp_path):
    def refusal(*arguments, out="a.tuned"):
        return crosscam("tune", tmp_path, "--out", tmp_path / out, *arguments, status=1)

    (tmp_path / "old.tuned").write_text("not a model")
    assert "ends in .tuned" in refusal("--backbone", "0277", out="a.onnx")
    assert "exists already" in refusal("--backbone", "0277", out="old.tuned")
    assert "name the backbone" in refusal("--site", tmp_path)
    assert "no weights to tune" in refusal("--backbone", "colour")
    assert "or is damaged" in refusal("--backbone", tmp_path / "old.tuned")
    assert "set its height and width" in refusal(
        "--backbone", tiny_backbone(tmp_path / "t.onnx").path
    )
