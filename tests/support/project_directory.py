"""A directory in which `agentui` commands run, in this process."""

import json
import textwrap
from contextlib import chdir

from click.testing import CliRunner

from agentui.cli.local_project import load_local_project
from agentui.cli.main import main
from agentui.project.config.loader import PROJECT_FILE


class ProjectDirectory:
    def __init__(self, path, files=None):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.write(files or {})

    def __truediv__(self, name):
        return self.path / name

    def write(self, files):
        """`{path: text}`, or the text of project.yaml."""
        for name, text in (files if isinstance(files, dict) else {PROJECT_FILE: files}).items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_text(textwrap.dedent(text), "utf-8")
        return self

    def run(self, *arguments, status=0, input=None):
        """Returns the command's stdout and stderr."""
        return self._invoke(arguments, status, input).output

    def json(self, *arguments, status=0):
        return json.loads(self._invoke((*arguments, "--json"), status).stdout)

    def _invoke(self, arguments, status, input=None):
        with chdir(self.path):
            result = CliRunner().invoke(
                main, list(map(str, arguments)), input, catch_exceptions=False
            )
        assert result.exit_code == status, result.output
        return result

    @property
    def project(self):
        return load_local_project(self.path)

    def snapshot(self):
        """Each file's content and modification time, by relative path."""
        files = (file for file in self.path.rglob("*") if file.is_file())
        return {
            str(file.relative_to(self.path)): (file.read_bytes(), file.stat().st_mtime_ns)
            for file in files
        }
