"""Routes that list the built-in teams and roles."""

from dataclasses import dataclass

from fastapi import APIRouter

from agentui.project.scaffolding.roles import load_roles
from agentui.project.scaffolding.teams import load_teams

router = APIRouter(prefix="/api", tags=["teams"])


@dataclass
class TeamView:
    name: str
    description: str
    agents: list[str]


@dataclass
class RoleView:
    name: str
    description: str
    permission: str
    needs: list[str]
    instructions: str


@router.get("/teams")
async def list_teams() -> list[TeamView]:
    """The teams that a new project can start with."""
    return [
        TeamView(team.name, team.description, [member["id"] for member in team.members])
        for team in load_teams().values()
    ]


@router.get("/roles")
async def list_roles() -> list[RoleView]:
    """The specialist roles that a new agent can start from."""
    return [
        RoleView(role.name, role.description, role.permission, list(role.needs), role.instructions)
        for role in load_roles().values()
    ]
