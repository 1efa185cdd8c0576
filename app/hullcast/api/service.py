"""What routes are given."""

from typing import Annotated

from fastapi import Depends, Request

from hullcast.services.engine import Engine


async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


EngineDependency = Annotated[Engine, Depends(_engine)]
