import pytest

from agentui.protocol.turns import LaunchConfig
from tests.support.project_directory import ProjectDirectory
from tests.support.repositories import run_git


@pytest.fixture
def launch(tmp_path):
    """An `edit` agent in an ordinary repository, which has an ignored `.env`."""
    root = (tmp_path / "project").resolve()
    files = {
        ".gitignore": ".env\nnode_modules/\n",
        ".env": "API_KEY=hunter2\n",
        ".env.example": "API_KEY=\n",
        "src/app.py": "def foo(): return API_KEY\n",
    }
    ProjectDirectory(root, files)
    run_git(root, "init", "--quiet", "--initial-branch=main")
    run_git(root, "add", "--all")
    run_git(root, "commit", "--quiet", "--message=First")
    run_git(root, "commit", "--quiet", "--message=Second", "--allow-empty")
    return LaunchConfig(conversation="c", agent="A", root=root, cwd=root)
