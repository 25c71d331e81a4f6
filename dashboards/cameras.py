"""The camera view, which is as readable at 1,000 cameras as at 10."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, QueryVariable
from grafana_foundation_sdk.models.dashboard import VariableRefresh, VariableSort

from dashboards.panels import DATASOURCE, board, filled, graph, ranking
from dashboards.queries import increase, rate


def cameras() -> Dashboard:
    """Return the view of the cameras: lists of ten and one chosen camera, whatever their number."""
    one = '{camera="$camera"}'
    uploads = increase("camera_uploaded_crops_total")
    answers = "camera_answer_seconds"
    rows: dict[str, list] = {
        "Need attention": [
            ranking(
                "Time up",
                "The share of the chosen time for which the camera answered.",
                "percentunit",
                "avg_over_time(crosscam_camera_up[$__range])",
                lowest=True,
            ),
            ranking(
                "Rounds missed",
                "Rounds that went on without the camera.",
                "short",
                f"round({increase('camera_missed_rounds_total')})",
            ),
            ranking(
                "Latency",
                "The mean time that the camera's actor took to answer a search.",
                "s",
                f"{increase(answers + '_sum')} / ({increase(answers + '_count')} > 0)",
            ),
            ranking(
                "Frames skipped",
                "Frames dropped because the camera could not keep up.",
                "short",
                f"round({increase('camera_skipped_frames_total')})",
            ),
        ],
        "Load": [
            ranking(
                "Share of the budget",
                "The camera's part of all uploaded crops.",
                "percentunit",
                f"{uploads} / scalar(sum({uploads}))",
            ),
            ranking("Gallery size", "Sightings stored.", "short", "crosscam_camera_sightings"),
            ranking(
                "Ingest rate",
                "Sightings stored each second.",
                "ops",
                "rate(crosscam_camera_ingested_total[$__range])",
            ),
            ranking(
                "Quiet for",
                "Time since the camera last stored a sighting.",
                "s",
                "time() - crosscam_camera_last_arrival_timestamp_seconds",
            ),
        ],
        "Camera $camera": [
            graph(
                "Health",
                "1 while the camera answers; and rounds missed each second.",
                "short",
                {
                    "up": f"max(crosscam_camera_up{one})",
                    "rounds missed": rate(f"camera_missed_rounds_total{one}"),
                },
            ),
            graph(
                "Share of the budget",
                "The camera's part of all uploaded crops.",
                "percentunit",
                {
                    "share": f"{rate(f'camera_uploaded_crops_total{one}')} / "
                    f"{rate('uploaded_crops_total')}"
                },
            ),
            graph(
                "Latency",
                "The mean time that the camera's actor took to answer a search.",
                "s",
                {"mean": f"{rate(f'{answers}_sum{one}')} / {rate(f'{answers}_count{one}')}"},
            ),
            graph(
                "Gallery size",
                "Sightings stored.",
                "short",
                {"sightings": f"sum(crosscam_camera_sightings{one})"},
            ),
            graph(
                "Ingest rate",
                "Sightings stored each second.",
                "ops",
                {"sightings": rate(f"camera_ingested_total{one}")},
            ),
            graph(
                "Frames skipped",
                "Frames dropped each second.",
                "ops",
                {"frames": rate(f"camera_skipped_frames_total{one}")},
            ),
        ],
    }
    choice = (
        QueryVariable("camera")
        .label("Camera")
        .datasource(DATASOURCE)
        .query("label_values(crosscam_camera_up, camera)")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.NATURAL_ASC)
    )
    return filled(board("crosscam-cameras", "crosscam: cameras").with_variable(choice), rows)
