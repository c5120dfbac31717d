import itertools
import re
import shlex
import shutil
import sys
from pathlib import Path

import click
import pytest

from tests.docs import reference
from tests.support import Project
from turgit import errors

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """`sh` fences run here. Those that install things, or are only fragments, are fenced as `bash` or `text`."""
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sh"), reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_shell_examples_run(project, tmp_path, page):
    for name in ("origin", "private"):
        remote = Project.create(tmp_path / name, "--bare", commit=False)
        project.git("remote", "add", name, remote.path)
    project.git("push", "-q", "origin", "main")
    project.run("sh", "-ec", "\n".join(examples(page)))
    assert project.json("verify", "--strict")["status"] == "ok"


def test_the_reference_is_what_the_help_says():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), (
        "run: python -m tests.docs.reference"
    )


def test_the_reference_names_every_error_type():
    names = [each.__name__ for each in errors.TurError.__subclasses__()]
    assert len(names) >= 19
    assert [name for name in names if f"`{name}`" not in reference.OPENING] == []


def test_each_help_has_an_example_made_of_real_commands_and_flags():
    commands = {ctx.command_path: ctx for ctx in reference.contexts()}
    for path, ctx in commands.items():
        shown = ctx.command.get_help(ctx).partition("\nExample:\n")[2].strip()
        assert "tur" in shown, path
        for words in (shlex.split(line) for line in shown.splitlines() if line.strip().startswith("tur")):
            named = next(commands[key] for n in (3, 2, 1) if (key := " ".join(words[:n])) in commands).command
            assert not isinstance(named, click.Group) or named.default, words
            known = {name for each in named.params for name in (*each.opts, *each.secondary_opts)}
            own = itertools.takewhile("--".__ne__, words)  # what follows belongs to another program
            assert {word for word in own if re.fullmatch(r"--?[a-z-]+", word)} <= known, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
    (command,) = [line for line in readme.splitlines() if line.startswith("python3") and "pytest" in line]
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")


def test_the_python_examples_run(project):
    page = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    program = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    assert project.run(sys.executable, "-c", program).stdout == "working on Document the rotation\n"


def test_the_architecture_page_names_every_package_and_only_files_that_exist():
    page = (ROOT / "docs/internals/architecture.md").read_text(encoding="utf-8")
    files = re.findall(r"`((?:turgit|schemas|tests)/[\w./]*)`", page)
    assert len(files) > 20 and [name for name in files if not (ROOT / name).exists()] == []
    packages = [each.parent.name for each in ROOT.glob("turgit/*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []
