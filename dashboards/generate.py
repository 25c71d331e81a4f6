"""Write the Grafana dashboards: `python -m dashboards.generate`."""

import json

from grafana_foundation_sdk.builders.dashboard import Dashboard, QueryVariable, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import VariableRefresh, VariableSort

from dashboards import FOLDER
from dashboards.panels import DATASOURCE, board, graph, number, ranking

OUTPUT = FOLDER / "grafana" / "dashboards"


def _rate(metric: str) -> str:
    return f"sum(rate(crosscam_{metric}[$__rate_interval]))"


def _increase(metric: str) -> str:
    return f"increase(crosscam_{metric}[$__range])"


def _mean(histogram: str) -> str:
    return f"sum({_increase(histogram + '_sum')}) / sum({_increase(histogram + '_count')})"


def _quantiles(histogram: str, selector: str = "") -> dict[str, str]:
    buckets = f"sum by (le) (rate(crosscam_{histogram}_bucket{selector}[$__rate_interval]))"
    return {
        "median": f"histogram_quantile(0.5, {buckets})",
        "95th percentile": f"histogram_quantile(0.95, {buckets})",
    }


def overview() -> Dashboard:
    """Return the view of the whole site."""
    sent = f"sum({_increase('search_bytes_total')})"
    recorded = f"sum({_increase('camera_ingested_bytes_total')})"
    rows = {
        "In the chosen time": [
            number(
                "Searches", "Searches started.", "short", f"round({_increase('searches_total')})"
            ),
            number(
                "Crops uploaded",
                "Crops that left a camera, in a round or for browsing.",
                "short",
                f"round({_increase('uploaded_crops_total')})",
            ),
            number(
                "Rounds to first match",
                "The mean transmission number of first confirmations.",
                "short",
                _mean("transmission_number"),
            ),
            number(
                "Bytes saved",
                "Bytes of the crops ingested, less the bytes that searches moved. "
                "Negative when searching cost more than uploading everything.",
                "decbytes",
                f"{recorded} - {sent}",
            ),
            number(
                "Cameras down",
                "Cameras that do not answer now.",
                "short",
                "sum(1 - crosscam_camera_up)",
                alarm=True,
            ),
            number(
                "Sightings stored",
                "On the cameras that answer now.",
                "short",
                "sum(crosscam_camera_sightings)",
            ),
        ],
        "Throughput": [
            graph(
                "Searches and rounds",
                "An incomplete round is one that a camera missed.",
                "ops",
                {
                    "searches": _rate("searches_total"),
                    "rounds": _rate("rounds_total"),
                    "incomplete rounds": _rate("incomplete_rounds_total"),
                },
            ),
            graph(
                "Crops",
                "Sightings stored at the cameras, and crops uploaded from them.",
                "ops",
                {
                    "ingested": _rate("camera_ingested_total"),
                    "uploaded": _rate("uploaded_crops_total"),
                },
            ),
            graph(
                "Traffic against uploading everything",
                "What searches moved, beside what sending every new crop would.",
                "Bps",
                {
                    "to cameras": _rate('search_bytes_total{direction="down"}'),
                    "from cameras": _rate('search_bytes_total{direction="up"}'),
                    "every crop": _rate("camera_ingested_bytes_total"),
                },
            ),
        ],
        "Latency": [
            graph(
                "First round",
                "From the request to the first crops.",
                "s",
                _quantiles("round_seconds", '{round="first"}'),
            ),
            graph(
                "Later rounds",
                "From the operator's answers to the next crops.",
                "s",
                _quantiles("round_seconds", '{round="later"}'),
            ),
            graph(
                "Search",
                "From the start to the first confirmation, the operator's time included.",
                "s",
                _quantiles("search_seconds"),
            ),
        ],
        "Transmissions": [
            graph(
                "Transmission number",
                "The round that uploaded the first confirmed match.",
                "short",
                {
                    "mean": f"{_rate('transmission_number_sum')} / "
                    f"{_rate('transmission_number_count')}"
                },
            ),
            graph(
                "Cameras asked",
                "The mean for a round, beside the cameras that are up.",
                "short",
                {
                    "asked": f"{_rate('cameras_asked_sum')} / {_rate('cameras_asked_count')}",
                    "up": "sum(crosscam_camera_up)",
                },
            ),
            graph(
                "Free disk",
                "The node with the least room for its galleries.",
                "percentunit",
                {"least": "min(crosscam_node_disk_free_bytes / crosscam_node_disk_size_bytes)"},
            ),
        ],
    }
    return _filled(board("crosscam-overview", "crosscam: overview"), rows)


def cameras() -> Dashboard:
    """Return the view of the cameras: lists of ten and one chosen camera, whatever their number."""
    one = '{camera="$camera"}'
    uploads = _increase("camera_uploaded_crops_total")
    answers = "camera_answer_seconds"
    rows = {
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
                f"round({_increase('camera_missed_rounds_total')})",
            ),
            ranking(
                "Latency",
                "The mean time that the camera's actor took to answer a search.",
                "s",
                f"{_increase(answers + '_sum')} / ({_increase(answers + '_count')} > 0)",
            ),
            ranking(
                "Frames skipped",
                "Frames dropped because the camera could not keep up.",
                "short",
                f"round({_increase('camera_skipped_frames_total')})",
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
                    "rounds missed": _rate(f"camera_missed_rounds_total{one}"),
                },
            ),
            graph(
                "Share of the budget",
                "The camera's part of all uploaded crops.",
                "percentunit",
                {
                    "share": f"{_rate(f'camera_uploaded_crops_total{one}')} / "
                    f"{_rate('uploaded_crops_total')}"
                },
            ),
            graph(
                "Latency",
                "The mean time that the camera's actor took to answer a search.",
                "s",
                {"mean": f"{_rate(f'{answers}_sum{one}')} / {_rate(f'{answers}_count{one}')}"},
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
                {"sightings": _rate(f"camera_ingested_total{one}")},
            ),
            graph(
                "Frames skipped",
                "Frames dropped each second.",
                "ops",
                {"frames": _rate(f"camera_skipped_frames_total{one}")},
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
    return _filled(board("crosscam-cameras", "crosscam: cameras").with_variable(choice), rows)


def _filled(dashboard: Dashboard, rows: dict[str, list]) -> Dashboard:
    ids = iter(range(1, 1000))
    for title, panels in rows.items():
        dashboard.with_row(Row(title).id(next(ids)))
        for panel in panels:
            dashboard.with_panel(panel.id(next(ids)))
    return dashboard


def render() -> dict[str, str]:
    """Return each dashboard's file name and JSON."""
    return {
        f"{view.__name__}.json": json.dumps(view().build(), cls=JSONEncoder, indent=1) + "\n"
        for view in (overview, cameras)
    }


if __name__ == "__main__":
    for name, text in render().items():
        (OUTPUT / name).write_text(text)
