import os

from turgit.git import Repo, merge_detection


def test_the_files_and_the_patch_id_come_from_one_diff(project):
    project.commit({"edited": "a\n", "gone": "b\n"})
    os.remove(project.path / "gone")
    changes = {"edited": "c\n", "binary": "a\0\0b", "empty": "", "with space \u00df": "d\n"}
    project.write(changes)
    project.git("add", "-A")
    project.git("commit", "-qm", "Change")
    repo = Repo(project.path)
    files, patch = merge_detection.files_and_patch_id(repo, "HEAD~", "HEAD")
    assert files == sorted([*changes, "gone"])
    assert patch == merge_detection.patch_id(repo, "HEAD~", "HEAD")
    assert merge_detection.files_and_patch_id(repo, "HEAD", "HEAD")[0] == []
