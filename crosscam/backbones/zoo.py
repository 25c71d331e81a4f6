"""Intel's Open Model Zoo: each model's pinned files, and where they are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

from crosscam.backbones.base import file_hash
from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError, UnavailableError

ZOO_URL = "https://storage.openvinotoolkit.org/repositories/open_model_zoo"
CACHE_VARIABLE = "CROSSCAM_MODELS"


@dataclass(frozen=True)
class ZooModel:
    """A published model. The first of `hashes` is the file that OpenVINO opens."""

    address: str
    hashes: dict[str, str]
    preprocessing: Preprocessing
    dimension: int = 0


def _intel(
    name: str, xml: str, weights: str, size: tuple[int, int], dimension: int = 0
) -> ZooModel:
    return ZooModel(
        f"2023.0/models_bin/1/{name}/FP16",
        {f"{name}.xml": f"sha256:{xml}", f"{name}.bin": f"sha256:{weights}"},
        Preprocessing.raw(*size, "bgr"),
        dimension,
    )


MODELS = {
    "person-reidentification-retail-0277": _intel(
        "person-reidentification-retail-0277",
        "82039b1bb986231c50345550e59def94e63579998e9cddbd1a312f293eb87729",
        "6bb69e09d07733cc3896b29081d2627f92db7b9aacd50f1a8c3df491cb10f1b7",
        (256, 128),
        256,
    ),
    "person-reidentification-retail-0287": _intel(
        "person-reidentification-retail-0287",
        "95125bc630208d9a27370b11bd04d220f93f64b60fe4be5bc576e9aebb69603d",
        "8811b3db2f6ebacbf2c05510593783316026ff779d9b048b6ca2581f17baf86c",
        (256, 128),
        256,
    ),
    "pedestrian-detection-adas-0002": _intel(
        "pedestrian-detection-adas-0002",
        "569e43b60fff50f9e7e635e5b523ac49b69a3858bfdaf3767e4650db165ac87d",
        "a22aa7bda2d71c97689e0535b137f10e05dc57769a2d4bd8726099f45ccafe91",
        (384, 672),
    ),
    # Untested: its address, hash and preprocessing are those of the zoo's model.yml.
    "vehicle-reid-0001": ZooModel(
        "public/2022.1/vehicle-reid-0001",
        {
            "osnet_ain_x1_0_vehicle_reid.onnx": "sha384:0515ce72f653c39780d5b87dfed7255d396dd2b1"
            "e8b6e91fbaacdfad1da189166343157273c02f3b0fede3050ef7abb7"
        },
        Preprocessing.raw(208, 208, "rgb"),
        512,
    ),
}
PEDESTRIAN_DETECTOR = MODELS["pedestrian-detection-adas-0002"]


def cache_folder() -> Path:
    """Return where downloaded models are kept: `$CROSSCAM_MODELS`, or the user's cache."""
    import platformdirs

    return Path(
        os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("crosscam") / "models"
    )


def model_files(model: ZooModel, folder: Path | None = None) -> list[Path]:
    """Return a model's verified files: from `folder` if given, or else by way of the cache."""
    paths = []
    for name, pinned in model.hashes.items():
        path = (folder or cache_folder()) / name
        if folder is None and not path.exists():
            _download(f"{ZOO_URL}/{model.address}/{name}", pinned, path)
        elif file_hash(path, pinned.partition(":")[0]) != pinned:
            raise InputError(f"{path} is not the published FP16 file: its hash differs")
        paths.append(path)
    return paths


def _download(url: str, pinned: str, path: Path) -> None:
    import pooch

    try:
        pooch.retrieve(
            url, pinned, path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=30)
        )
    except ValueError:
        raise UnavailableError(f"the download of {url} does not have the pinned hash") from None
    except OSError as error:
        raise UnavailableError(
            f"cannot download {url} ({type(error).__name__}): put the file in {path.parent}, "
            "or name a folder that holds it"
        ) from None
