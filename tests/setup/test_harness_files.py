"""`tur setup`, mostly through the command line in this process."""

import codecs
import json
import re
import shlex
import shutil
import tomllib

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from turgit import harnesses, tokens
from turgit.cli import root
from turgit.setup.harness import TARGETS
from turgit.setup.harness.json_text import JsonText

CLAUDE, CODEX, SKILL = ".claude/settings.json", ".codex/config.toml", ".agents/skills/tur/SKILL.md"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}
THEIRS = {"zeta": "é // no comment", "hooks": {"PreToolUse": [THEIR_HOOK]}, "alpha": [1.50, {}]}
COMMENTED = """\
// the team's settings
{
    "theme": "dark", // easy on the eyes
    /* "hooks": {}, */
    "mcpServers": {
        "db": {"command": "db-mcp"} // ours
    },
    "hooks": {
        // none yet
    }
}
"""
TOML = '# models\nmodel = "m"\n\n[mcp_servers.db]\ncommand = "db-mcp"  # ours\n\n# profiles\n[profiles.x]\na = 1\n'


@pytest.fixture
def tur(project, monkeypatch, capsys):
    monkeypatch.chdir(project.path / "src")

    def run(*args, code=0):
        assert root.run("tur", ["setup", *args, "--json"]) == code, capsys.readouterr()
        out, err = capsys.readouterr()
        return json.loads(err) if code else json.loads(out) | {"warnings": err}

    return run


def tree(project):
    found = (path for path in project.path.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(project.path)): path.is_dir() or path.read_bytes() for path in found}


def read(project, name):
    return (tomllib if name.endswith(".toml") else json).loads((project.path / name).read_text())


@pytest.mark.parametrize("target", TARGETS)
def test_it_is_safe_to_repeat_holds_no_path_and_is_undone_in_any_clone(target, project, tur):
    before = tree(project)
    assert {file["action"] for file in tur(target, "--remove")["files"]} == {"unchanged"}
    made = tur(target)["files"]
    after = tree(project)
    for file in made:
        assert file["action"] == "created" and not re.search(rb"""["' ]/\w""", after[file["path"]])
    assert {file["action"] for file in tur(target)["files"]} == {"unchanged"} and tree(project) == after
    assert not (project.path / ".git/tur/setup.json").exists() and project.tip() is None
    tur(target, "--remove")
    assert tree(project) == before


@pytest.mark.parametrize(
    ("target", "name", "args"),
    [
        ("claude", ".mcp.json", []),
        ("copilot", ".mcp.json", []),
        ("codex", CODEX, ["--harness", "codex"]),
        ("gemini", ".gemini/settings.json", ["--harness", "gemini"]),
        ("cursor", ".cursor/mcp.json", ["--harness", "cursor"]),
    ],
)
def test_the_server_is_registered(target, name, args, project, tur):
    tur(target)
    server = read(project, name)["mcp_servers" if target == "codex" else "mcpServers"]["tur"]
    assert (server["command"], server["args"]) == ("tur-mcp", args)


@pytest.mark.parametrize(("first", "second"), [("claude", "copilot"), ("copilot", "claude")])
def test_the_shared_server_stays_until_its_last_harness_goes(first, second, project, tur):
    tur("claude"), tur("copilot")
    assert f"tur setup {second} --remove" in tur(first, "--remove")["warnings"]
    assert "tur" in read(project, ".mcp.json")["mcpServers"]
    tur(second, "--remove")
    assert not (project.path / ".mcp.json").exists()


@pytest.mark.parametrize("indent", [2, 4, "\t"])
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_additions_take_the_files_own_style(indent, newline, encoding, project, tur):
    def saved(value):
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline).encode(encoding)

    project.write({CLAUDE: saved(THEIRS)})
    tur("claude")
    data = (project.path / CLAUDE).read_bytes()
    merged = json.loads(data)
    assert data == saved(merged)
    assert list(merged) == list(THEIRS) and merged["hooks"]["PreToolUse"][0] == THEIR_HOOK
    assert len(merged["hooks"]["PreToolUse"]) == 4
    tur("claude", "--remove")
    assert (project.path / CLAUDE).read_bytes() == saved(THEIRS)


@pytest.mark.parametrize(
    ("target", "name", "content"),
    [
        *(("claude", CLAUDE, text) for text in ("", "\n", "{}", "{ }\n", "{\n}\n", json.dumps(THEIRS))),
        ("claude", CLAUDE, '{"hooks": {"SessionStart": [], "Stop": []}}'),
        ("claude", CLAUDE, '{"hooks": {}, "hooks": {"Stop": []}}'),
        ("claude", ".mcp.json", b'{\n  "note": "caf\xe9",\n  "mcpServers": {}\n}\n'),
        ("gemini", ".gemini/settings.json", COMMENTED),
        ("gemini", ".gemini/settings.json", "// nothing yet"),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {}}\n'),
        ("cursor", ".cursor/hooks.json", '{"hooks": {"stop": [{"command": "x"}]}}\n'),
        ("codex", CODEX, TOML),
        ("codex", CODEX, codecs.BOM_UTF8 + TOML.replace("\n", "\r\n").rstrip().encode()),
        ("codex", CODEX, 'mcp_servers = { db = { command = "db-mcp" } }  # inline\n'),
        ("codex", CODEX, 'mcp_servers.db.command = "db-mcp"\n'),
        *(("agents-md", "AGENTS.md", text) for text in ("", "# Rules", "# Rules\r\n\r\nBe kind.\r\n\r\n")),
        ("agents-md", SKILL, "---\nname: tur\ndescription: Ours.\n---\nBe kind.\n"),
    ],
)
def test_what_was_there_stays_and_removal_gives_its_very_bytes_back(target, name, content, project, tur):
    project.write({name: content})
    before = tree(project)
    tur(target)
    after = tree(project)
    remaining = iter(after[name])
    assert b"tur" in after[name] and all(byte in remaining for byte in b"".join(before[name].split()))
    assert {file["action"] for file in tur(target)["files"]} == {"unchanged"}
    tur(target, "--remove")
    assert tree(project) == before


def test_later_changes_survive_a_repeat_and_a_removal(project, tur):
    tur("claude"), tur("codex"), tur("agents-md")
    config = read(project, CLAUDE) | {"model": "m"}
    config["hooks"]["PreToolUse"][0]["hooks"] += THEIR_HOOK["hooks"]
    config["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 99
    toml = (project.path / CODEX).read_text() + '\n[mcp_servers.tur.env]\nA = "1"\n\n# mine\n[tui]\nx = 1\n'
    stale = (project.path / "AGENTS.md").read_text().replace("Wake", "Rise")
    project.write({CLAUDE: json.dumps(config, indent=1), CODEX: toml, "AGENTS.md": f"Top\n\n{stale}\nEnd\n"})
    tur("claude"), tur("agents-md")
    assert read(project, CLAUDE) == config and "Rise" not in (project.path / "AGENTS.md").read_text()
    for target in ("claude", "codex", "agents-md"):
        tur(target, "--remove")
    group = {"matcher": config["hooks"]["PreToolUse"][0]["matcher"], "hooks": THEIR_HOOK["hooks"]}
    assert read(project, CLAUDE) == {"hooks": {"PreToolUse": [group]}, "model": "m"}
    assert (project.path / CODEX).read_text().strip() == "# mine\n[tui]\nx = 1"
    assert (project.path / "AGENTS.md").read_text() == "Top\n\nEnd\n"


@pytest.mark.parametrize(
    ("target", "name", "content", "cause"),
    [
        ("claude", CLAUDE, '{\n"a": 1,\n}', "line "),
        ("claude", CLAUDE, "{} /* open", "not valid JSON"),
        ("claude", CLAUDE, "[]", "JSON object"),
        ("claude", CLAUDE, '{"hooks": []}', "hooks must be an object"),
        ("claude", CLAUDE, '{"hooks": {"SessionEnd": {}}}', "hooks.SessionEnd must be an array"),
        ("claude", ".mcp.json", '{"mcpServers": null}', "mcpServers must be an object"),
        ("cursor", ".cursor/hooks.json", codecs.BOM_UTF16_LE + b"{", "UTF-16"),
        ("gemini", ".gemini/settings.json", "<<<<<<< HEAD\n{}\n", "line 1"),
        ("copilot", ".github/hooks/tur.json/x", "", "not a file"),
        ("codex", CODEX, "a = 1\n[oops\n", "line 2"),
        ("codex", CODEX, "mcp_servers = 3\n", "must be a table"),
        ("codex", ".codex/hooks.json", "{'a': 1}", "not valid JSON"),
        ("agents-md", "AGENTS.md", "Hi\n<!-- tur:begin -->\nmine\n", "line 2"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_every_write(target, name, content, cause, project, tur):
    project.write({name: content})
    before = tree(project)
    for flags in ((), ("--remove",)):
        error = tur(target, *flags, code=1)
        assert error["error_type"] == "ValidationError" and "nothing was changed" in error["hint"]
        assert name.removesuffix("/x") in error["message"] and cause in error["message"]
        assert tree(project) == before


def test_a_write_that_fails_takes_the_earlier_one_back(project, without_coverage):
    project.write({CLAUDE: json.dumps({"padding": "x" * 2000})})
    before = tree(project)
    # The limit on a file's size lets .mcp.json through, and would cut bytecode short.
    limited = "ulimit -f 1; PYTHONDONTWRITEBYTECODE=1 tur setup claude"
    assert "too large" in project.run("sh", "-c", limited, code=1).stderr
    assert tree(project) == before


def test_anothers_server_and_status_line_are_left_alone(project, tur):
    theirs = {
        ".mcp.json": '{"mcpServers": {"tur": {"command": "uvx"}}}',
        CLAUDE: '{"statusLine": {"command": "x"}}',
    }
    project.write(theirs)
    warnings = tur("claude", "--status-line")["warnings"]
    assert "another server" in warnings and "status line" in warnings
    tur("claude", "--remove")
    assert {name: (project.path / name).read_text() for name in theirs} == theirs


def test_the_status_line_is_optional_and_only_for_claude(project, tur):
    tur("claude")
    assert "statusLine" not in read(project, CLAUDE)
    tur("claude", "--status-line")
    assert read(project, CLAUDE)["statusLine"]["type"] == "command"
    tur("claude", "--remove")
    assert not (project.path / ".claude").exists()
    assert tur("codex", "--status-line", code=2)["error_type"] == "UsageError"


def test_a_link_is_followed_only_inside_the_worktree(project, tur, tmp_path):
    project.write({"CLAUDE.md": "# Rules\n"})
    (project.path / "AGENTS.md").symlink_to("CLAUDE.md")
    tur("agents-md")
    assert (project.path / "AGENTS.md").is_symlink() and "tur wake" in (
        project.path / "CLAUDE.md"
    ).read_text()
    (tmp_path / "elsewhere").mkdir()
    (project.path / ".gemini").symlink_to(tmp_path / "elsewhere")
    assert "outside" in tur("gemini", code=1)["message"] and not list((tmp_path / "elsewhere").iterdir())


def test_codex_is_told_which_folder_to_open_even_from_a_worktree(project):
    shown = project.worktree("side").tur("setup", "codex").stdout
    setting = tomllib.loads(re.search(r"\[sandbox_workspace_write]\n.*", shown)[0])
    git = (project.path / ".git").resolve()
    assert setting["sandbox_workspace_write"]["writable_roots"] == [
        str(git),
        str(git / "worktrees/worktree-side"),
    ]


def test_the_instructions_are_short_and_their_commands_parse(project, tur):
    tur("agents-md")
    section = (project.path / "AGENTS.md").read_text()
    assert tokens.estimate(section) < 300
    _, head, body = (project.path / SKILL).read_text().split("---\n")
    assert (
        YAML().load(head)["name"] == "tur"
        and YAML().load(head)["description"]
        and body.strip() == section.strip()
    )
    examples = re.findall(r"`tur ([^`]+)`", section)
    assert {"wake", "task check N", "task handover -n NOTE", "recall QUERY"} <= set(examples)
    for example in examples:
        command, words = root.group("tur"), shlex.split(example)
        while isinstance(command, click.Group):
            name = words.pop(0) if words[0] in command.list_commands(None) else command.default
            command = command.get_command(click.Context(command), name)
        command.make_context("tur", words)


GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", '/* ", } */', '// "]\n'])


@st.composite
def spelled(draw, depth=0):
    """A JSON value, with any spaces and comments between its tokens."""
    shape = "{}" if depth == 0 else draw(st.sampled_from(["{}", "[]", "1", '"/*\\"//"'][depth // 3 * 2 :]))
    if shape not in ("{}", "[]"):
        return shape
    keys = draw(st.lists(st.sampled_from("abc"), unique=True))
    labels = [f'"{key}"{draw(GAPS)}:' if shape == "{}" else "" for key in keys]
    items = [f"{draw(GAPS)}{label}{draw(spelled(depth + 1))}{draw(GAPS)}" for label in labels]
    return shape[0] + ",".join(items) + draw(GAPS) + shape[1]


@pytest.mark.slow
@settings(max_examples=200)
@given(spelled())
def test_editing_json_in_place_means_what_editing_its_value_means(text):
    config = JsonText(text, "x.json")
    value = config.get(())
    config.append(("new", "list"), {"k": [1]})
    config.append(("new", "list"), 2)
    assert JsonText(config.text, "x.json").get(()) == value | {"new": {"list": [{"k": [1]}, 2]}}
    for key in value:
        without = JsonText(config.text, "x.json")
        without.delete((key,))
        assert without.get(()) == {name: each for name, each in config.get(()).items() if name != key}
    config.delete(("new", "list", 0))
    config.delete(("new", "list", 0))
    assert config.get(()) == value
    assert re.sub(r"\s", "", config.text or "{}") == re.sub(r"\s", "", text)


def checked(project, name):
    return next(each for each in project.json("doctor")["checks"] if each["name"] == name)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["claude", "codex", "gemini", "cursor", "copilot"])
@pytest.mark.parametrize(
    "theirs", [{}, {CLAUDE: json.dumps(THEIRS), CODEX: TOML, ".gemini/settings.json": COMMENTED}]
)
def test_the_releases_files_are_upgraded_and_still_go_without_a_trace(target, theirs, project, tur, release):
    project.write(theirs)
    project.tur("init")
    before = tree(project)
    project.tur("setup", target, env=release.env)
    tur(target, "--remove")
    assert tree(project) == before

    project.tur("setup", target, env=release.env)
    due = checked(project, target)
    assert (due["ok"], due["hint"]) == (False, f"tur setup {target}")
    assert "updated" in {file["action"] for file in tur(target)["files"]}
    assert checked(project, target)["ok"]
    upgraded = b"".join(filter(lambda each: each is not True, tree(project).values()))
    assert b"deliver" in upgraded and b"rebrief" not in upgraded
    assert (b"str_replace_editor" in upgraded) == (target == "copilot")
    tur(target, "--remove")
    assert tree(project) == before


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gemini", "cursor", "copilot"])
def test_the_first_releases_call_of_a_removed_hook_blocks_nothing(target, project, release):
    project.tur("init")
    project.tur("setup", target, env=release.env)
    written = (project.path / harnesses.load(target).hooks_file).read_text()
    command = re.search(r"git-tur hook run \w+ rebrief", written)[0]
    done = project.run(*command.split(), stdin='{"session_id": "s"}')
    assert done.stdout == "" and f"tur setup {target}" in done.stderr


@pytest.mark.slow
def test_doctor_asks_for_setup_only_if_a_releases_files_are_out_of_date(project, tur, release, last_release):
    project.tur("init")
    project.tur("setup", "agents-md", env=release.env)
    due = checked(project, "agents-md")
    assert (due["ok"], due["hint"]) == (False, "tur setup agents-md")
    tur("agents-md")
    for target in ("claude", "gemini", "copilot", "opencode"):
        project.tur("setup", target, env=last_release.env)
    assert project.json("doctor")["ok"]


def test_opencodes_plugin_is_ours_to_rewrite_but_anothers_file_is_not(project, tur):
    plugin = ".opencode/plugins/tur.js"
    tur("opencode")
    ours = (project.path / plugin).read_text()
    project.write({plugin: ours.replace("30_000", "1")})
    assert not checked(project, "opencode")["ok"]
    tur("opencode")
    assert (project.path / plugin).read_text() == ours
    project.write({plugin: "export const Mine = () => ({});\n"})
    before = tree(project)
    assert plugin in tur("opencode", code=1)["message"]
    project.tur("setup", "opencode", "--remove", code=None)
    assert tree(project) == before


def test_doctor_says_that_jj_is_unguarded(project):
    project.tur("init")
    assert project.json("doctor")["ok"]
    if shutil.which("jj"):
        project.run("jj", "git", "init", "--colocate")
    else:
        (project.path / ".jj/repo").mkdir(parents=True)
    assert "commits and pushes are unguarded" in checked(project, "jj")["detail"]
    assert not project.json("doctor")["ok"]
