"""Teams of several shapes, as `project.yaml`."""

import json


def build_project_yaml(parents, engine="demo"):
    """`parents` maps each id to its parents, separated by spaces."""
    agents = [
        {
            "id": name,
            "role": f"Looks after {name.lower()}",
            "model": engine,
            "parents": parent_ids.split(),
        }
        for name, parent_ids in parents.items()
    ]
    return "agents:\n" + "".join(f"  - {json.dumps(agent)}\n" for agent in agents)


SMALL = {"BOSS": "", "LEAD": "BOSS", "DOCS": "BOSS", "API": "LEAD", "WEB": "LEAD"}

# Three roots, a worker that two of them share, a cycle below one, and a cycle that nothing reaches.
TANGLED = {
    "BOSS": "",
    "AUDIT": "",
    "LONER": "",
    "WRITER": "BOSS CRITIC",
    "CRITIC": "WRITER",
    "SHARED": "BOSS AUDIT CRITIC",
    "PING": "PONG",
    "PONG": "PING",
}

BIG = {
    "BOSS": "",
    **{f"LEAD-{lead}": "BOSS" for lead in range(10)},
    **{f"WORKER-{worker}": f"LEAD-{worker % 10}" for worker in range(189)},
}
