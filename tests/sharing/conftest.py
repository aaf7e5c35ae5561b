import pytest

from tests.support.project_directory import ProjectDirectory

SHOP_FILES = {
    ".agentui/project.yaml": """
        agents:
          - {id: BOSS, role: Leads, permission: plan, instructions: Lead well.}
          - id: API
            role: "Builds: the API"
            parents: BOSS
            model: codex
            tools: [Read, Edit, "Bash(git add:*)"]
            skills: [pdf]
            check: pytest
            instructions: Build well.
          - {id: CODE, role: Writes, parents: API, permission: full, instructions: Write well.}
        """,
    ".agentui/rules/tabs.md": "Use tabs.",
    ".agentui/rules/sql.md": "---\nkeywords: sql\n---\nBind values.",
    ".agentui/rules/types.md": "---\nglobs: src/*.{ts,tsx}\n---\nNo any.",
    ".agentui/workflows/git/ship.md": "---\ndescription: Ships\n---\nShip $1.",
    ".agentui/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Reads PDFs\n---\nRead it.",
    ".agentui/skills/pdf/notes/a.txt": "Notes",
}


@pytest.fixture
def shop(tmp_path):
    return ProjectDirectory(tmp_path / "shop", SHOP_FILES)


@pytest.fixture
def blog(tmp_path):
    """An empty directory."""
    return ProjectDirectory(tmp_path / "blog")
