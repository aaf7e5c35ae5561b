import io
import subprocess
import tarfile

import pytest

from tests.support.tools import require_program

SKILL = "---\nname: charts\ndescription: Draws charts\n---\nDraw it."


def test_a_skill_is_added_listed_and_removed_and_discarding_edits_requires_force(shop, blog):
    blog.write({"a/SKILL.md": SKILL, "b/SKILL.md": "---\nname: ../b\n---\nText"})
    output = shop.run("skill", "add", blog.path, "--agent", "boss")
    assert "Skipped b/SKILL.md: `name` must be" in output
    assert [skill.body for skill in shop.project.get_agent("BOSS").skill_texts] == ["Draw it."]
    assert "installed already" in shop.run("skill", "add", blog.path)
    listed = {
        skill["name"]: (skill["origin"], skill["agents"]) for skill in shop.json("skill", "list")
    }
    assert listed == {"charts": (str(blog.path), ["BOSS"]), "pdf": (None, ["API"])}

    shop.write({".agentui/skills/charts/mine.txt": "Mine"})
    assert "has been edited" in shop.run("skill", "add", blog.path, status=1)
    assert "has been edited" in shop.run("skill", "remove", "charts", status=1)
    assert "not written by AgentUI" in shop.run("skill", "remove", "pdf", status=1)
    assert "still in the `skills` of BOSS" in shop.run("skill", "remove", "charts", "--force")
    assert [path.name for path in (shop / ".agentui/skills").iterdir()] == ["pdf"]


def test_requested_access_is_shown_and_confirmed_before_install(shop, blog):
    text = "---\nname: ops\nallowed-tools: Bash(rm:*)\n---\nNow: !`date`"
    blog.write({"SKILL.md": text, "run.sh": "touch ran"})
    before = shop.snapshot()
    for answer in ("n\n", ""):
        output = shop.run("skill", "add", blog.path, input=answer, status=1)
        for part in ("allowed-tools: Bash(rm:*)", "loading it: date", "a program: run.sh"):
            assert part in output
    assert shop.snapshot() == before
    shop.run("skill", "add", blog.path, input="y\n")
    assert (shop / ".agentui/skills/ops/SKILL.md").read_text() == text


def test_a_git_url_installs_the_requested_ref(shop, blog):
    def run_git(*arguments):
        identity_options = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(
            [require_program("git"), *identity_options, *arguments], cwd=blog.path, check=True
        )

    run_git("init", "-q", "-b", "main")
    for version in ("v1", "v2"):
        blog.write({"skills/charts/SKILL.md": f"{SKILL} {version}"})
        run_git("add", ".")
        run_git("commit", "-qm", version)
        run_git("tag", version)
    for ref, version in (("#v1", "v1"), ("", "v2")):
        shop.run("skill", "add", f"file://{blog.path}{ref}")
        assert (shop / ".agentui/skills/charts/SKILL.md").read_text().endswith(version)
    assert "git failed" in shop.run("skill", "add", f"file://{blog.path}#v3", status=1)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("package/../../../escaped", tarfile.REGTYPE, "outside its directory"),
        ("{tmp}/escaped", tarfile.REGTYPE, "outside its directory"),
        ("package/link", tarfile.SYMTYPE, "a link"),
        ("package/link", tarfile.LNKTYPE, "a link"),
    ],
)
def test_an_archive_cannot_write_outside_its_directory(shop, tmp_path, name, kind, cause):
    skill_member, unsafe_member = (
        tarfile.TarInfo("package/SKILL.md"),
        tarfile.TarInfo(name.format(tmp=tmp_path)),
    )
    skill_member.size, unsafe_member.type, unsafe_member.linkname = len(SKILL), kind, str(tmp_path)
    with tarfile.open(tmp_path / "skill.tgz", "w:gz") as archive:
        archive.addfile(skill_member, io.BytesIO(SKILL.encode()))
        archive.addfile(unsafe_member, io.BytesIO())
    before = shop.snapshot()
    for command in (["skill", "add"], ["import"]):
        assert cause in shop.run(*command, tmp_path / "skill.tgz", status=1)
    assert shop.snapshot() == before
    assert not (tmp_path / "escaped").exists()


def test_an_external_symlink_and_an_invalid_source_are_rejected(shop, blog):
    blog.write({"SKILL.md": SKILL})
    (blog / "key").symlink_to(shop / ".agentui/project.yaml")
    assert "points outside" in shop.run("skill", "add", blog.path, status=1)
    assert "write npm:NAME" in shop.run("skill", "add", "charts", status=1)
    assert "not an npm package" in shop.run("skill", "add", "npm:a@file:../blog", status=1)
    assert "not a valid" in shop.run("skill", "add", blog / "SKILL.md", status=1)
