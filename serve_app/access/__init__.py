"""Access control. The gate finds out who calls; each route names whom it is for."""

from serve_app.access.callers import Admin, AnyUser, Ingester, Monitor, Operator, Viewer

__all__ = ["Admin", "AnyUser", "Ingester", "Monitor", "Operator", "Viewer"]
