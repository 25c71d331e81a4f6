"""Grafana dashboards and their generator; Prometheus's scrape config and alert rules."""

from pathlib import Path

FOLDER = Path(__file__).parent
