import subprocess

from agentui.project.files.fuzzy_search import FileIndex


def write_files(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def test_search_excludes_files_that_git_ignores(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    names = "a.log keep.log x.pyc top build/a src/top src/a.log src/b.log src/build doc/a/b/c #d e"
    write_files(tmp_path, dict.fromkeys(names.split(), ""))
    rules = (
        "# note\r\n*.log\r\n!keep.log\r\n*.py[cod]\r\n/top\r\nbuild/\r\ndoc/**\r\n\\#d\r\n[z-a]\r\n"
    )
    write_files(
        tmp_path, {".gitignore": rules, "src/.gitignore": "!b.log", ".git/info/exclude": "e"}
    )
    git_command = ["git", "-C", tmp_path, "ls-files", "--others", "--exclude-standard"]
    expected = subprocess.check_output(git_command, text=True).split()
    assert sorted(FileIndex(tmp_path).search("")) == sorted(expected)
    assert len(expected) == 6


def test_search_ranks_the_best_match_first(tmp_path):
    expected = ["deep/down/Cart.py", "a/my_cart.py", "cart/x.py", "lib/c_a_r_t.py", "ca/rt.py"]
    write_files(tmp_path, dict.fromkeys([*expected, "other.py"], ""))
    assert FileIndex(tmp_path).search("cart") == expected
    assert FileIndex(tmp_path).search("]^\\(") == []
