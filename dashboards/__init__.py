"""Grafana dashboards and Prometheus configuration."""
