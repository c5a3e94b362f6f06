"""The search for a word gives the same files before and after the words have been indexed."""

from rocm_lsp.features.files.saved_project import SavedProject
from rocm_lsp.semantics.domain.patience import Patience

FILES = {
    "a.py": "def run_it(): pass\n",
    "b.py": "run_it_all = größe\n",
    "c.md": "请调用run_it函数\n",
}
EXPECTED = {"run_it": ["a.py", "c.md"], "run": [], "größe": ["b.py"], "run_it_all": ["b.py"]}


def indexed(root):
    for name, text in FILES.items():
        (root / name).write_text(text, encoding="utf-8")
    saved = SavedProject(lambda work: work(), Patience())
    saved.include([root])
    for number in range(300):
        assert saved.mentioning(f"absent_{number}") == []
    return saved


def names(saved, word):
    return sorted(path.name for path in saved.mentioning(word))


def test_whole_words_are_found(tmp_path):
    saved = indexed(tmp_path)
    assert {word: names(saved, word) for word in EXPECTED} == EXPECTED


def test_files_that_change_come_and_go_are_taken_up(tmp_path):
    saved = indexed(tmp_path)
    (tmp_path / "a.py").write_text("def other(): pass\n")
    saved.reload(tmp_path / "a.py")
    assert (names(saved, "run_it"), names(saved, "other")) == (["c.md"], ["a.py"])
    (tmp_path / "c.md").unlink()
    (tmp_path / "d.py").write_text("run_it()\n")
    saved.doubt()
    assert names(saved, "run_it") == ["d.py"]
