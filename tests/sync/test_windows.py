"""What is done differently on Windows, as far as it can be tested elsewhere."""

import os
import sys

import pytest

from turgit import processes
from turgit.checks import process
from turgit.harnesses.cursor import HARNESS as CURSOR


@pytest.fixture
def on_windows(monkeypatch):
    def call(function, *args):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            return function(*args)

    return call


def test_a_process_apart_gets_a_hidden_console_rather_than_none(on_windows, monkeypatch):
    monkeypatch.setattr("subprocess.CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr("subprocess.CREATE_NEW_PROCESS_GROUP", 0x00000200, raising=False)
    no_window, detached = 0x08000000, 0x00000008
    assert on_windows(processes.without_terminal)["creationflags"] & (no_window | detached) == no_window


def test_cursors_roots_become_paths(on_windows):
    payload = {"workspace_roots": ["/c:/Users/ann/shop", "D:\\work", "//server/share"]}
    assert on_windows(CURSOR.folders, payload) == ["c:/Users/ann/shop", "D:\\work", "//server/share"]


def test_a_command_goes_to_the_sh_that_comes_with_git_if_there_is_one(on_windows, tmp_path):
    env = {**os.environ, "GIT_EXEC_PATH": str(tmp_path / "Git/mingw64/libexec/git-core")}
    assert on_windows(process.shell_arguments, "A=1 make", env) == ["cmd.exe", "/c", "A=1 make"]
    sh = tmp_path / "Git/bin/sh.exe"
    sh.parent.mkdir(parents=True)
    sh.touch()
    assert on_windows(process.shell_arguments, "A=1 make", env) == [str(sh), "-c", "A=1 make"]
