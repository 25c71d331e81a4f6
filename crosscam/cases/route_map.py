"""Where a case's report draws its route: over the floor plan, or else among the cameras."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from crosscam.cases.stops import Stop, stops_of
from crosscam.client.case_models import Case

_WIDTH, _MOST_HEIGHT, _MARGIN = 680, 620, 40
#: Of a site with more, the drawing shows the route's part.
_CAMERAS_IN_VIEW = 30

Point = tuple[float, float]


@dataclass(frozen=True)
class RouteMap:
    """All places are in the drawing's own units, with y downwards."""

    size: Point
    #: The floor plan's left, top, width and height.
    plan: tuple[float, float, float, float] | None
    cameras: list[Point]
    stops: list[Stop]


def route_map(case: Case) -> RouteMap | None:
    """Return None if no stop of the route has a position."""
    places: Mapping[str, Point] = {name: at for name, at in case.places.items() if at}
    stops = stops_of(case)
    if not any(stop.camera in places for stop in stops):
        return None
    corners = []
    if case.plan:
        west, south, east, north = case.plan.extent
        corners = [(west, north), (east, south)]
    route = [places[stop.camera] for stop in stops if stop.camera in places]
    whole, zoom = [*places.values(), *corners], math.sqrt(len(places) / _CAMERAS_IN_VIEW)
    (left, across), (bottom, down) = (_span(route, whole, axis, zoom) for axis in (0, 1))
    top = bottom + down
    unit = max(across / (_WIDTH - 2 * _MARGIN), down / (_MOST_HEIGHT - 2 * _MARGIN)) or 1.0

    def drawn(point: Point) -> Point:
        x, y = (point[0] - left - across / 2) / unit, (top - point[1]) / unit
        return round(x + _WIDTH / 2, 1), round(y + _MARGIN, 1)

    for stop in stops:
        stop.at = drawn(places[stop.camera]) if stop.camera in places else None
    plan = None
    if corners:
        (x, y), (far_x, far_y) = map(drawn, corners)
        plan = x, y, round(far_x - x, 1), round(far_y - y, 1)
    size = _WIDTH, round(down / unit + 2 * _MARGIN, 1)
    return RouteMap(size, plan, [drawn(point) for point in places.values()], stops)


def _span(route: list[Point], whole: list[Point], axis: int, zoom: float) -> tuple[float, float]:
    """Return the start and the length of what is shown along one axis: the route, and around it."""
    own, every = ([point[axis] for point in points] for points in (route, whole))
    first, last, low, high = min(own), max(own), min(every), max(every)
    length = max(last - first, (high - low) / max(zoom, 1))
    return min(max((first + last - length) / 2, low), high - length), length
