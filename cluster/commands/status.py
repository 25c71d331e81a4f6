"""`crosscam status`: a running site's model and cameras."""

from datetime import datetime
from zoneinfo import ZoneInfo

from cluster.commands._connect import Target, client_command
from cluster.commands._models import describe_fitting
from cluster.commands._output import JsonOption, print_json, print_table


@client_command
def status(target: Target, as_json: JsonOption = False) -> None:
    """Show each camera's health, size and last sighting, and what needs an admin's attention."""
    from crosscam.access.roles import Role

    with target.connect() as client:
        about, cameras = client.site(), client.cameras()
        conditions = client.conditions() if client.me().role is Role.ADMIN else []
    if as_json:
        print_json({"site": about, "cameras": cameras, "conditions": conditions})
        return
    model = f"site model {about.model.version}" if about.model else "no site model"
    simulated = " (simulated data)" if about.simulated else ""
    print(f"{about.name}{simulated} at {client.url}: backbone {about.fingerprint}, {model}")
    print(*describe_fitting(about), sep="\n")
    print(
        f"{sum(camera.healthy for camera in cameras):,} of {len(cameras):,} cameras healthy,"
        f" {sum(camera.sightings or 0 for camera in cameras):,} sightings\n"
    )
    print_table(
        ["camera", "health", "sightings", "last sighting", "clock"],
        (
            [
                camera.name,
                "ok" if camera.healthy else camera.problem,
                "" if camera.sightings is None else f"{camera.sightings:,}",
                local_time(camera.last_sighting, camera.zone),
                "" if camera.clock_offset_s is None else f"{camera.clock_offset_s:+,.0f} s",
            ]
            for camera in cameras
        ),
    )
    for camera in cameras:
        if camera.last_refusal:
            print(f"\nLast refused at {camera.name}: {camera.last_refusal}")
    for condition in conditions:
        print(f"\nAttention: {condition.message}")


def local_time(time: datetime | None, zone: str) -> str:
    """Return a time as a clock in that zone showed it, with its offset."""
    return time.astimezone(ZoneInfo(zone)).isoformat(" ", "seconds") if time else ""
