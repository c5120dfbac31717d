"""Whatever is typed, the answer is a result or a typed error, and never a bug report."""

import io
import json
import sys
from fnmatch import fnmatchcase

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.docs import reference
from turgit.cli import root
from turgit.git import path_patterns

pytestmark = pytest.mark.slow

# These run what they are given, wait, write files, or reach for a remote.
LEFT_OUT = ("demo", "ui", "setup", "hook", "init", "sync", "doctor", "completion", "verify", "wait")
LEFT_OUT_FLAGS = ("shell", "wait", "output", "trust")

AWKWARD = [
    *(
        "",
        " ",
        "-",
        "--",
        "-x",
        "0",
        "-1",
        "1",
        "1.5",
        "1e999",
        "nan",
        "9" * 30,
        "²",
        "٣",
        "\n",
        "a\nb",
        "\x1b[2J",
    ),
    *(
        "T-1",
        "t-2",
        "alice",
        "bob",
        "all",
        "*",
        "**",
        "task",
        "task:T-1",
        "task:",
        "HEAD",
        "HEAD~1",
        "HEAD..",
        "..",
        "2h",
    ),
    *(
        "../x",
        "/",
        "src/",
        "[",
        "(",
        "a?b",
        "%s",
        "{0}",
        "'",
        '"',
        "\\",
        "\udcff",
        "é缓存",
        "x" * 600,
        "AND OR NOT -",
    ),
    *(
        "[]",
        "{}",
        "null",
        "true",
        "[1]",
        '[{"id": 1}]',
        '{"title": 1}',
        '{"title": "\\ud800"}',
        '["a", {"text": []}]',
    ),
    *(
        '{"memories": [{"content": "x", "tags": 3}]}',
        '{"nodes": [{}], "edges": 1}',
        "[" * 200,
        "claims.enforce",
        "pending",
    ),
]
words = st.sampled_from(AWKWARD) | st.text(st.characters(exclude_characters="\0"), max_size=12)
COMMANDS = [
    ctx
    for ctx in reference.contexts()
    if not isinstance(ctx.command, click.Group) and not set(ctx.command_path.split()) & set(LEFT_OUT)
]


@st.composite
def command_lines(draw):
    ctx = draw(st.sampled_from(COMMANDS))
    line = ctx.command_path.split()
    for param in ctx.command.params:
        if param.name in LEFT_OUT_FLAGS or not (param.required or draw(st.integers(0, 3)) == 3):
            continue
        if isinstance(param, click.Option):
            line.append(param.opts[-1])
        if not getattr(param, "is_flag", False):
            line.append(draw(words))
    return line


def test_no_command_line_is_a_bug(project, monkeypatch, capsys):
    project.tur("task", "claim", "T-1", "-t", "Held", "-i", "a", "--target", "src/", agent="alice")
    project.tur("task", "create", "T-2", "-t", "Waiting", "-d", "T-1", agent="bob")
    project.tur("learn", "The cache is cold at first.", agent="alice")
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("TUR_AGENT_ID", "alice")
    codes = []

    @settings(max_examples=1200, report_multiple_bugs=True)
    @given(command_lines())
    def check(line):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"from stdin\n")))
        depth = 3 if " ".join(line[:3]) in {ctx.command_path for ctx in COMMANDS} else 2
        code = root.run(line[0], [*line[1:depth], "--json", *line[depth:]])
        out, err = capsys.readouterr()
        assert code in (0, 1, 2), err
        answer = json.loads(err if code else out)
        assert not code or (answer["message"] and answer["hint"] and not out)
        codes.append(code)

    check()
    assert set(codes) == {0, 1, 2}
    assert project.json("verify", "--strict")["status"] == "ok"


def by_brute_force(pattern, path):
    if not pattern:
        return True  # what is left of the path lies in the folder that matched
    if pattern[0] == "**":
        return any(by_brute_force(pattern[1:], path[n:]) for n in range(len(path) + 1))
    matches = bool(path) and fnmatchcase(path[0], pattern[0].replace("[", "[[]"))
    return matches and by_brute_force(pattern[1:], path[1:])


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "?", "[a]", "*.py"]), min_size=1, max_size=5),
    st.lists(st.sampled_from(["a", "b", "ab", "[a]", "a.py"]), min_size=1, max_size=5),
)
def test_globs_match_as_a_plain_search_would(pattern, path):
    assert path_patterns.covers("/".join(pattern), "/".join(path)) == by_brute_force(pattern, path)


def test_a_glob_built_to_backtrack_is_answered():
    assert not path_patterns.covers("**/" * 500 + "*a" * 100 + "b", "/".join(["a" * 200] * 20))


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory with ulimit -v")
@pytest.mark.parametrize(
    "command",
    ["note -", "plan write -", "board write key -", "item set -", "learn --commit -", "import -", "sleep -"],
)
def test_endless_input_is_refused_within_a_memory_cap(project, command):
    done = project.run("sh", "-c", f"ulimit -v 700000; yes | tur {command} --json", code=1)
    assert json.loads(done.stderr)["error_type"] == "LimitExceededError"
    assert project.tip() is None
