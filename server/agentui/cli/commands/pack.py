"""`agentui pack`."""

import os
import shlex
from pathlib import Path

import click

from agentui.cli.local_project import find_project_root, load_local_project
from agentui.cli.options import project_option
from agentui.cli.terminal.sanitize import print_stderr, sanitize_line
from agentui.protocol.errors import Conflict, NotFound
from agentui.system.project_root import find_root
lazy from agentui.project.config.loader import PROJECT_FILE
lazy from agentui.project.instructions import skills
lazy from agentui.project.model import Skill
lazy from agentui.sharing import install_manifest
lazy from agentui.sharing.install import to_directory_name
lazy from agentui.sharing.pack import pack_skill, pack_team
lazy from agentui.system.files import resolve_symlinks


@click.command()
@click.argument("skill", required=False)
@project_option
@click.option("--name", help="The package's name, such as @acme/review-team.")
@click.option("--version", default="1.0.0", show_default=True, help="The package's version.")
@click.option("--license", metavar="SPDX", help="The package's licence, such as MIT.")
@click.option(
    "-o",
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory to write. By default one here, with the package's name.",
)
@click.option("--force", is_flag=True, help="Replace a package that you have edited.")
@click.option("--dry-run", is_flag=True, help="List its files, and write nothing.")
def pack(
    skill: str | None,
    directory: Path | None,
    name: str | None,
    version: str,
    license: str | None,
    out: Path | None,
    force: bool,
    dry_run: bool,
) -> None:
    """Make an npm package of the team, or of SKILL: a name or a directory."""
    if skill:
        package = pack_skill(_find_skill(skill, directory), name, version, license)
    else:
        project = load_local_project(find_project_root(directory))
        package = pack_team(project, name, version, license)
        package.notes.extend(project.warnings)
    out = resolve_symlinks(out or package.name.removeprefix("@").replace("/", "-"))
    if (
        out.exists()
        and not install_manifest.read_origin(out)
        and (out.is_file() or any(out.iterdir()))
    ):
        raise Conflict(f"{out} holds other files. Name a new directory with --out.")
    if (out / ".git").exists():
        raise Conflict(f"{out} has become a git repository. Name a new directory with --out.")
    if not force:
        install_manifest.require_unmodified(out, "replace")
    click.echo(f"{package.name}@{package.version}")
    for path, file in package.tree.items():
        click.echo(f"  {len(file.data):>9,}  {sanitize_line(path)}")
    for line in package.notes:
        print_stderr(sanitize_line(f"Note: {line}"))
    if dry_run:
        click.echo("No secret was found. Nothing was written.")
        return
    install_manifest.write_with_manifest(out, package.tree, "agentui pack")
    click.echo(sanitize_line(f"Wrote {out}. To publish it: npm publish {shlex.quote(str(out))}"))


def _find_skill(name_or_path: str, directory: Path | None) -> Skill:
    if os.path.isdir(name_or_path):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        for file in resolve_symlinks(name_or_path).glob(skills.FILE, case_sensitive=False):
            return skills.read_skill(file)
    root = find_root(directory)
    imports = load_local_project(root).imports if (root / PROJECT_FILE).exists() else ()
    available = skills.find_skills(root, root, imports)
    for name, skill in available.items():
        if to_directory_name(name) == to_directory_name(name_or_path):
            return skill
    raise NotFound(
        f"There is no skill {name_or_path[:80]!r}. There are: {', '.join(available) or 'none'}."
    )
