"""The route that deletes old history."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StrictBool

from agentui.protocol.responses import PruneResult
from agentui.web.dependencies import (
    RequestBody,
    RetentionDependency,
)

router = APIRouter(prefix="/api", tags=["retention"])


class PruneRequest(RequestBody):
    keep_days: Annotated[int, Field(ge=0, le=36_500, strict=True)]
    dry_run: StrictBool = False


@router.post("/prune")
async def prune_history(retention: RetentionDependency, body: PruneRequest) -> PruneResult:
    """Deletes the runs that ended more than `keep_days` ago, unless something still needs them."""
    return await retention.prune_history(body.keep_days, dry_run=body.dry_run)
