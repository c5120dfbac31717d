"""Whatever a source holds, a reader gives documents that the store takes, or a typed error."""

import contextlib
import json
import os
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exchange import sources
from tests.library import EXAMPLE, lines
from turgit.cli import import_formats
from turgit.errors import TurError
from turgit.exchange import dates, importer
from turgit.store import codec, yaml_files

pytestmark = pytest.mark.slow

FUZZ = settings(max_examples=int(os.environ.get("TURGIT_FUZZ", "60")))
TEXT = st.text(max_size=6) | st.sampled_from(
    [
        *("", " ", "a", "A", "1", "1.2", "..", "*", "@", "a/b", "\ud800", "\0", "x" * 600, sources.TOKEN),
        *("done", "blocks", "memory", "handover", "completed", "parent-child", "core", "persona", "refines"),
        *("2026-03-14", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "- [x] a", "{}", "[[]]"),
    ]
)
VALUES = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
SPLINTERS = st.binary(max_size=3) | st.sampled_from(
    [
        each.encode()
        for each in ("\n---\n", "\n", ": ", "[", "{", '"', "'", "&a ", "*a", "!!x ", "\n- ", "\t", "[" * 3000)
    ]
)


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@st.composite
def mutated(draw, original):
    """A sound source with a few values changed, which gets much further into a reader than noise would."""
    value = json.loads(json.dumps(original))
    for _ in range(draw(st.integers(1, 3))):
        found = list(places(value))
        holder, key = found[draw(st.integers(0, len(found) - 1))]
        holder[key] = draw(VALUES)
    return value


def assert_documents_or_typed_error(files, prepare=lambda folder: None):
    with tempfile.TemporaryDirectory() as folder:
        sources.save(
            folder,
            {
                name: text.encode("utf-8", "replace") if isinstance(text, str) else text
                for name, text in files.items()
            },
        )
        prepare(folder)
        try:
            batch = import_formats.read(folder)
        except TurError as error:
            assert folder in error.message
            return
    for record in batch.records:  # no error is allowed here: an oddity would block the whole import
        assert codec.encode(codec.checked(record.kind, record.doc))


@FUZZ
@given(mutated([json.loads(line) for line in sources.BEADS[sources.BEADS_FILE].splitlines()]))
def test_beads(issues):
    assert_documents_or_typed_error(sources.beads(*issues))


@FUZZ
@given(mutated(sources.TASKMASTER_TAGS))
def test_taskmaster(tags):
    assert_documents_or_typed_error({sources.TASKMASTER_FILE: json.dumps(tags)})


def as_yaml(fields):
    return "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())


@FUZZ
@given(
    mutated(
        {
            "id": "T-1",
            "title": "T",
            "status": "Done",
            "dependencies": ["1"],
            "assignee": ["@a"],
            "created_date": 1,
            "folder": 1,
        }
    ),
    mutated({"statuses": ["A", "B"], "task_prefix": "t", "date_format": "dd"}),
)
def test_backlog(task, config):
    assert_documents_or_typed_error(
        {"backlog/config.yml": as_yaml(config), "backlog/tasks/t-1 - T.md": f"---\n{as_yaml(task)}---\n"}
    )


GRAPH = f".tur/{sources.PERSONA}/knowledge_graph.yaml"
TUR_YAML = {
    GRAPH: yaml_files.parse(sources.TUR_HOME[GRAPH], "graph"),
    f".tur/{sources.PERSONA}/persona.yaml": {
        "name": "N",
        "version": 1,
        "aleph": "A",
        "principles": [{"name": "P"}],
    },
    f".tur/{sources.PERSONA}/sessions/s.yaml": {"notes": [{"timestamp": "2026-03-14", "content": "N"}]},
    f".tur/{sources.PERSONA}/memories/active/m.md": {
        **dict.fromkeys(
            ("hash", "memory_type", "scope", "timestamp", "status", "confidence", "superseded_by"), "bb"
        ),
        "tags": ["a"],
        "provenance": {"source_agent": "a", "git_sha": "a"},
    },
}


@FUZZ
@given(
    st.sampled_from(list(TUR_YAML)).flatmap(lambda path: st.tuples(st.just(path), mutated(TUR_YAML[path])))
)
def test_tur_files(changed):
    path, fields = changed
    assert_documents_or_typed_error(
        {path: f"---\n{as_yaml(fields)}---\nText" if ".md" in path else as_yaml(fields)}
    )


@FUZZ
@given(mutated([EXAMPLE, ["key", "1"], ["id", "bob", "*", "warn", "Text", '{"bob": 1}']]))
def test_tur_database(parts):
    def row(values, width):
        values = [*(values if isinstance(values, list) else [values]), *[None] * width][:width]
        return [
            each.encode("utf-8", "surrogatepass") if isinstance(each, str) else json.dumps(each)
            for each in values
        ]

    board, signals = [("task:A", json.dumps(parts[0])), row(parts[1], 2)], [row(parts[2], 6)]
    assert_documents_or_typed_error(
        {}, lambda folder: sources.session_db(f"{folder}/.tur/sessions/s/session.db", board, signals)
    )


@pytest.mark.parametrize(
    "files",
    [sources.BEADS, sources.BACKLOG, sources.TASKMASTER, sources.TUR | sources.TUR_HOME],
    ids=["beads", "backlog", "taskmaster", "tur"],
)
@FUZZ
@given(st.data())
def test_damaged_bytes(files, data):
    path = data.draw(st.sampled_from(list(files)))
    content = files[path].encode()
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(SPLINTERS) + content[at + data.draw(st.integers(0, 8)) :]
    assert_documents_or_typed_error({**files, path: content})


def test_our_own_format(team):
    @FUZZ
    @given(
        mutated(
            [EXAMPLE, {"task_id": "B", "title": "T", "depends_on": ["AUTH-12"], "parent": "A", "version": 2}]
        )
    )
    def run(docs):
        with contextlib.suppress(TurError):
            team.alice(importer.store, import_formats.read_text(lines(*docs), "input"), True)

    run()
    assert team.project.tip() is None


@FUZZ
@given(st.text("0123456789-/.: TZ+apmMar,²", max_size=30) | VALUES)
def test_times(value):
    stamp = dates.stamp(value)
    assert stamp is None or dates.stamp(stamp) == stamp


@FUZZ
@given(mutated(sources.GITHUB_ISSUES))
def test_github(issues):
    try:
        batch = import_formats.read_text(json.dumps(issues), "issues.json", "github")
    except TurError as error:
        assert "issues.json" in error.message
        return
    for record in batch.records:
        assert codec.encode(codec.checked(record.kind, record.doc))


def test_plans(team):
    plans = [(sources.PLAN, "markdown"), (sources.SPEC_KIT, "markdown"), (sources.YAML_PLAN, "yaml")]
    splinters = [
        "- [ ] ",
        "\n  - after: ",
        "\n  - files:",
        "\n  - parent: ",
        "\n  ",
        "`",
        "<!--",
        "\n# ",
        "**",
        "\0",
    ]

    @FUZZ
    @given(st.sampled_from(plans), st.data())
    def damaged(plan, data):
        source, name = plan
        for _ in range(data.draw(st.integers(1, 3))):
            at = data.draw(st.integers(0, len(source)))
            put = data.draw(st.sampled_from(splinters) | SPLINTERS.map(lambda each: each.decode("latin-1")))
            source = source[:at] + put + source[at + data.draw(st.integers(0, 8)) :]
        run(source, name)

    @FUZZ
    @given(mutated(yaml_files.parse(sources.YAML_PLAN, "plan")))
    def odd_values(tasks):
        run(json.dumps(tasks), "yaml")

    def run(source, name):
        try:
            team.alice(importer.store, import_formats.read_text(source, "input", name), True)
        except TurError as error:
            assert "input" in error.message

    damaged()
    odd_values()
