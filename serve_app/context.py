"""What a route works with: `def route(cloud: TheCloud)`."""

from typing import Annotated

from fastapi import Depends, Request

from crosscam.cloud.cloud import Cloud


async def _cloud(request: Request) -> Cloud:
    return request.app.state.cloud


TheCloud = Annotated[Cloud, Depends(_cloud)]
