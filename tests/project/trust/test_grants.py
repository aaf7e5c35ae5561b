from dataclasses import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from agentui.project.trust.grants import (
    Grants,
    create_default_grant,
    list_escalations,
    restrict_to_approved,
)
from agentui.protocol.states import PERMISSIONS

ROOT = Path("/project")
name_tuples = st.lists(st.sampled_from("abc"), unique=True).map(tuple)
paths = st.sampled_from([ROOT, ROOT / "sub", Path("/"), Path("/usr")])
grant_fields = st.fixed_dictionaries(
    {
        "engine": st.sampled_from(["claude", "codex"]),
        "permission": st.sampled_from(PERMISSIONS),
        "allow": name_tuples,
        "tools": st.none() | name_tuples,
        "billing": st.sampled_from(["subscription", "api"]),
        "fallback": name_tuples,
        "parents": name_tuples,
        "cwd": paths,
        "prompt_file": st.none() | paths,
    }
)


@st.composite
def grants(draw):
    agents = draw(st.dictionaries(st.sampled_from("abc"), grant_fields))
    for fields in agents.values():
        fields["parents"] = tuple(parent for parent in fields["parents"] if parent in agents)
    hooks = draw(st.dictionaries(st.sampled_from("xy"), st.sampled_from("12")))
    agents = {key: replace(create_default_grant(key, ROOT), **agents[key]) for key in agents}
    return Grants(agents=agents, hooks=hooks)


@given(grants(), grants())
def test_effective_grants_never_exceed_approved_ones_and_escalations_are_listed(
    approved, requested
):
    effective = restrict_to_approved(ROOT, approved, requested)
    assert effective.hooks.items() <= approved.hooks.items()
    for key, grant in effective.agents.items():
        approved_grant = approved.agents[key]
        assert grant.engine == approved_grant.engine
        assert PERMISSIONS.index(grant.permission) <= PERMISSIONS.index(approved_grant.permission)
        assert grant.billing in ("subscription", approved_grant.billing)
        assert approved_grant.tools is None or set(grant.tools) <= set(approved_grant.tools)
        for name in ("allow", "fallback", "parents"):
            assert set(getattr(grant, name)) <= set(getattr(approved_grant, name))
        assert grant.cwd in (ROOT, ROOT / "sub", approved_grant.cwd)
        assert grant.prompt_file in (None, ROOT, ROOT / "sub", approved_grant.prompt_file)
    assert bool(list_escalations(ROOT, effective, requested)) == (effective != requested)
    assert restrict_to_approved(ROOT, effective, requested) == effective
    assert restrict_to_approved(ROOT, requested, requested) == requested
