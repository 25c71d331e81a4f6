"""The overview: throughput, latency, transmissions, bytes saved and the site model."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.panels import board, filled, graph, number
from dashboards.queries import increase, mean, quantiles, rate


def overview() -> Dashboard:
    """Return the view of the whole site."""
    played = 'clip_bytes_total{direction="up"}'
    totals = (
        f"sum({increase(name)})"
        for name in ("search_bytes_total", "fit_bytes_total", "follow_bytes_total", played)
    )
    sent = f"({' + '.join(totals)})"
    recorded = f"sum({increase('camera_ingested_bytes_total')})"
    rows: dict[str, list] = {
        "In the chosen time": [
            number(
                "Searches", "Searches started.", "short", f"round({increase('searches_total')})"
            ),
            number(
                "Crops uploaded",
                "Crops that left a camera, in a round or for browsing.",
                "short",
                f"round({increase('uploaded_crops_total')})",
            ),
            number(
                "Rounds to first match",
                "The mean transmission number of first confirmations.",
                "short",
                mean("transmission_number"),
            ),
            number(
                "Bytes saved",
                "Bytes of the crops ingested, less the bytes that searches, follows, fits and "
                "played clips moved. Negative when searching cost more than uploading everything.",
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
                    "searches": rate("searches_total"),
                    "rounds": rate("rounds_total"),
                    "incomplete rounds": rate("incomplete_rounds_total"),
                },
            ),
            graph(
                "Crops",
                "Sightings stored at the cameras, and crops uploaded from them.",
                "ops",
                {
                    "ingested": rate("camera_ingested_total"),
                    "uploaded": rate("uploaded_crops_total"),
                },
            ),
            graph(
                "Traffic against uploading everything",
                "What searches moved, beside what sending every new crop would.",
                "Bps",
                {
                    "to cameras": rate('search_bytes_total{direction="down"}'),
                    "from cameras": rate('search_bytes_total{direction="up"}'),
                    "every crop": rate("camera_ingested_bytes_total"),
                },
            ),
        ],
        "Latency": [
            graph(
                "First round",
                "From the request to the first crops.",
                "s",
                quantiles("round_seconds", '{round="first"}'),
            ),
            graph(
                "Later rounds",
                "From the operator's answers to the next crops.",
                "s",
                quantiles("round_seconds", '{round="later"}'),
            ),
            graph(
                "Search",
                "From the start to the first confirmation, the operator's time included.",
                "s",
                quantiles("search_seconds"),
            ),
        ],
        "Transmissions": [
            graph(
                "Transmission number",
                "The round that uploaded the first confirmed match.",
                "short",
                {
                    "mean": f"{rate('transmission_number_sum')} / "
                    f"{rate('transmission_number_count')}"
                },
            ),
            graph(
                "Cameras asked",
                "The mean for a round, beside the cameras that are up.",
                "short",
                {
                    "asked": f"{rate('cameras_asked_sum')} / {rate('cameras_asked_count')}",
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
        "Follows": [
            graph(
                "Follows",
                "Those that run, and the likely visits that wait for a budget or a camera.",
                "short",
                {"running": "crosscam_follows", "visits waiting": "crosscam_alerts_waiting"},
            ),
            graph(
                "Alerts",
                "Alerts raised, and tries at posting them to the webhook.",
                "ops",
                {
                    "raised": rate("alert_seconds_count"),
                    "delivered": rate("webhook_deliveries_total"),
                    "failed": rate("webhook_failures_total"),
                },
            ),
            graph(
                "Follows' traffic",
                "Probes to the cameras, and offers and crops from them.",
                "Bps",
                {
                    "to cameras": rate('follow_bytes_total{direction="down"}'),
                    "from cameras": rate('follow_bytes_total{direction="up"}'),
                },
            ),
        ],
        "Site model": [
            graph(
                "Model's age",
                "Since the model in use was fitted or loaded. Empty while the site has none.",
                "s",
                {"age": "crosscam_model_age_seconds"},
            ),
            graph(
                "Model's check",
                "How well it found objects held out of its fit, beside appearance alone.",
                "percentunit",
                {
                    "model": "crosscam_model_check_score",
                    "appearance alone": "crosscam_model_check_appearance_score",
                },
            ),
            graph(
                "Fitting",
                "Each line is 1 while it holds.",
                "bool",
                {
                    "fits itself": "crosscam_self_fitting",
                    "fit running": "crosscam_fit_running",
                    "states probabilities": "crosscam_model_calibrated",
                },
            ),
        ],
    }
    return filled(board("crosscam-overview", "crosscam: overview"), rows)
