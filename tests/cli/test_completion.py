"""Completion, in the real shells."""

import os
import select
import shutil
import time

import pytest

BASH = """
eval "$(tur completion bash)"
COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_tur_completion tur
printf '%s\\n' "${{COMPREPLY[@]}}"
"""
FISH = "tur completion fish | source; complete -C '{line}' | cut -f1"
CASES = {
    "tur task show au": ["AUTH-12", "AUTH-13"],
    "tur task check 1 --task UI": ["UI-1"],
    "tur task cl": ["claim"],
    "tur task claim --tt": ["--ttl"],
}


@pytest.fixture
def tasks(project):
    project.tur(
        "import",
        "-",
        stdin="".join(
            f'{{"task_id": "{name}", "title": "A, b"}}\n' for name in ("AUTH-12", "AUTH-13", "UI-1")
        ),
    )
    return project


def need(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")


@pytest.mark.parametrize(("shell", "script"), [("bash", BASH), ("fish", FISH)], ids=["bash", "fish"])
def test_commands_flags_and_task_ids_complete(tasks, shell, script):
    need(shell)
    for line, expected in CASES.items():
        assert sorted(tasks.run(shell, "-c", script.format(line=line)).stdout.split()) == expected


def test_a_target_completes_as_a_path(project):
    need("fish")
    said = project.run("fish", "-c", FISH.format(line="tur task claim --target src/a")).stdout
    assert said.split() == ["src/a.py"]


def test_zsh_completes_a_task_id_at_the_prompt(tasks):
    need("zsh")
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = tasks.start("zsh", "-fi", env={"TERM": "dumb"}, start_new_session=True, **streams)
    os.close(theirs)
    os.write(
        ours, b'autoload -U compinit; compinit -u -D; eval "$(tur completion zsh)"\ntur task show UI\t\n'
    )
    seen, deadline = b"", time.monotonic() + 60
    while b"UI-1: A, b" not in seen and time.monotonic() < deadline:
        seen += os.read(ours, 4096) if select.select([ours], [], [], 1)[0] else b""
    shell.kill()
    shell.wait()
    os.close(ours)
    assert b"UI-1: A, b" in seen


def test_outside_a_repository_nothing_is_offered(project, tmp_path):
    env = {"_TUR_COMPLETE": "bash_complete", "COMP_WORDS": "tur task show ", "COMP_CWORD": "3"}
    done = project.tur(env=env, cwd=tmp_path / "home")
    assert (done.stdout.strip(), done.stderr) == ("", "")
