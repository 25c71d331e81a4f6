"""The three kinds of panel that the dashboards use, built with Grafana's SDK."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    timeseries,
)
from grafana_foundation_sdk.models import common as common_models
from grafana_foundation_sdk.models import dashboard as models

#: The `uid` in grafana/provisioning/datasources.
DATASOURCE = common_models.DataSourceRef(type_val="prometheus", uid="crosscam-prometheus")


def board(uid: str, title: str) -> dashboard.Dashboard:
    """Return an empty dashboard that links to the others."""
    others = dashboard.DashboardLink("crosscam").type(models.DashboardLinkType.DASHBOARDS)
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["crosscam"])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.tags(["crosscam"]).keep_time(True))
    )


def filled(view: dashboard.Dashboard, rows: Mapping[str, list]) -> dashboard.Dashboard:
    """Return the dashboard with these rows of panels, each under its title."""
    ids = count(1)
    for title, panels in rows.items():
        view.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            view.with_panel(panel.id(next(ids)))
    return view


def number(title: str, meaning: str, unit: str, query: str, *, alarm: bool = False) -> stat.Panel:
    """Return one large figure. With `alarm`, it is red from 1 upwards."""
    steps = [models.Threshold(color="green" if alarm else "text")]
    if alarm:
        steps.append(models.Threshold(value=1, color="red"))
    return (
        _described(stat.Panel(), title, meaning, unit, span=4, height=4)
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
    )


def graph(title: str, meaning: str, unit: str, lines: Mapping[str, str]) -> timeseries.Panel:
    """Return a graph over time. `lines` maps each legend to its query."""
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(common_models.LegendDisplayMode.LIST)
        .placement(common_models.LegendPlacement.BOTTOM)
    )
    panel = _described(timeseries.Panel(), title, meaning, unit, span=8, height=8)
    for position, (name, query) in enumerate(lines.items()):
        target = prometheus.Dataquery().ref_id(chr(ord("A") + position))
        panel.with_target(target.expr(query).legend_format(name).range())
    return panel.min(0).fill_opacity(10).legend(legend)


def ranking(
    title: str, meaning: str, unit: str, query: str, *, lowest: bool = False
) -> bargauge.Panel:
    """Return the ten cameras with the highest value, or the lowest, each linked to its graphs."""
    order, pick = ("sort", "bottomk") if lowest else ("sort_desc", "topk")
    target = prometheus.Dataquery().ref_id("A").legend_format("{{camera}}").instant()
    link = "/d/crosscam-cameras?var-camera=${__field.labels.camera:percentencode}"
    return (
        _described(bargauge.Panel(), title, meaning, unit, span=6, height=10)
        .with_target(target.expr(f"{order}({pick}(10, sum by (camera) ({query})))"))
        .orientation(common_models.VizOrientation.HORIZONTAL)
        .display_mode(common_models.BarGaugeDisplayMode.BASIC)
        .color_scheme(
            dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("blue")
        )
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .data_links([dashboard.DashboardLink("Show this camera").url(link)])
        .min(0)
    )


def _described(panel: Any, title: str, meaning: str, unit: str, *, span: int, height: int) -> Any:
    panel.title(title).description(meaning).unit(unit).datasource(DATASOURCE)
    return panel.span(span).height(height)
