"""Files as people save them give what clean ones give, and a broken one is named with its line."""

import json
import re
import shutil

import pytest

from tests.exchange.sources import (
    BACKLOG,
    BEADS,
    BEADS_FILE,
    PERSONA,
    TASKMASTER,
    TASKMASTER_FILE,
    TUR,
    load,
    save,
)
from tests.library import EXAMPLE, lines
from turgit.cli import import_formats
from turgit.errors import ValidationError
from turgit.exchange import dates, jsonl
from turgit.exchange.export import FILE_SCHEMA
from turgit.model import CONFIG_FILE
from turgit.store import codec, settings

SOURCES = {"beads": BEADS, "backlog": BACKLOG, "taskmaster": TASKMASTER, "tur": TUR}
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n \n" + text.replace("}\n{", "}\n\n{") + "\n\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "keys in capitals": lambda text: re.sub(
        r'(?m)"(id|title|status|tasks|type|created_at)"(?=:)|^(id|title|status|statuses|scope|notes)(?=:)',
        lambda match: match[0].upper(),
        text,
    ).encode(),
    "choices in capitals": lambda text: re.sub(
        r"(?i)\b(in.progress|closed|blocks|done|high|active|conflicts|warn)\b(?!\":)",
        lambda match: match[0].upper(),
        text,
    ).encode(),
    "other dates": lambda text: (
        text.replace("2026-03-15T09:30:00Z", "Sun, 15 Mar 2026 10:30:00 +0100")
        .replace("2026-03-14 09:30", "3/14/2026 9:30 AM")
        .replace("2026-03-14T09:30:00Z", "14.03.2026 09:30")
        .replace("2026-12-01T09:00:00Z", "2026/12/01 09:00")
        .encode()
    ),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", SOURCES)
def test_a_tracker_reads_the_same(tmp_path, name, how):
    folder = tmp_path / "source"
    clean = import_formats.read(save(folder, SOURCES[name]))
    shutil.rmtree(folder)
    other = import_formats.read(
        save(folder, {path: SAVED[how](text) for path, text in SOURCES[name].items()})
    )
    assert clean.records and [each.doc for each in other.records] == [each.doc for each in clean.records]


@pytest.mark.parametrize("how", SAVED)
def test_our_own_lines_read_the_same(tmp_path, how):
    (tmp_path / "in.jsonl").write_bytes(SAVED[how](lines(EXAMPLE, EXAMPLE)))
    assert [each.doc for each in import_formats.read(str(tmp_path / "in.jsonl")).records] == [EXAMPLE] * 2


@pytest.mark.parametrize("how", SAVED)
def test_the_settings_read_the_same(how):
    source = "# Größe\nclaims:\n  enforce: warn\n\nsecrets:\n  mask: false\n"
    source = source.upper() if how == "keys in capitals" else source
    expected = {"claims": {"enforce": "warn"}, "secrets": {"mask": False}}
    assert codec.decode_file(CONFIG_FILE, SAVED[how](source))[1] == expected


def test_settings_from_windows_come_in_and_keep_their_comments(team):
    text = "\ufeff# Ours.\r\nClaims:\r\n  # Not yet strict.\r\n  Enforce: Warn\r\n"
    team.alice.load(lines({"$schema": FILE_SCHEMA, "path": CONFIG_FILE, "text": text}))
    team.alice(settings.change, "claims.ttl_minutes", "5")
    saved = team.out("show", f"refs/tur/state:{CONFIG_FILE}")
    assert saved == "# Ours.\nClaims:\n  # Not yet strict.\n  Enforce: warn\n  ttl_minutes: 5"
    assert team.alice(settings.read, key="claims.enforce")["value"] == "warn"


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_and_indented_objects_are_read(indent):
    for source in (json.dumps([EXAMPLE] * 2, indent=indent), (json.dumps(EXAMPLE, indent=indent) + "\n") * 2):
        assert [each.doc for each in jsonl.read(source, "input").records] == [EXAMPLE] * 2


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T15:30:00.000000999Z",
        "2026-03-14t15:30:00z",
        "2026-03-14 15:30",
        "2026-03-14 07:30:00 -0800 PST",
        "2026/3/14 15:30:00 UTC",
        "14.03.2026, 15:30",
        "3/14/2026 3:30 PM",
        "March 14th, 2026 at 3:30 p.m.",
        "14-Mar-2026 15:30",
        "Sat, 14 Mar 2026 15:30:00 GMT",
        1773502200,
        1773502200000,
    ],
)
def test_spellings_of_one_time(spelling):
    assert dates.stamp(spelling) == "2026-03-14T15:30:00.000Z"


@pytest.mark.parametrize(
    "spelling", ["01/02/2026", "14/03/26", "2026-02-30", "2026-03-14 15:30 CST", 2026, True]
)
def test_what_is_unclear_is_not_guessed(spelling):
    assert dates.stamp(spelling) is None


TASK_FILE, MEMORY_FILE = "backlog/tasks/shop-9 - Broken.md", f".tur/{PERSONA}/memories/active/z.md"


@pytest.mark.parametrize(
    ("source", "path", "content", "line"),
    [
        (BEADS, BEADS_FILE, '{"id": "a"}\n\n{"id": "b", \n{"id": "c"}\n', 3),
        (BEADS, BEADS_FILE, '{"id": "a"}\n{"id": "b", "title": "cut\n{"id": "c"}\n', 2),
        (BEADS, BEADS_FILE, '{"id": "a"}\n<<<<<<< HEAD\n{"id": "b"}\n', 2),
        (BEADS, BEADS_FILE, '{"id": "a"}\n{"title": "No id"}\n', 2),
        (BEADS, BEADS_FILE, b'{"id": "a"}\n{"id": "\xff"}\n', 2),
        (BEADS, BEADS_FILE, '{"id": "\u0a0a"}\n'.encode("utf-16") + b"\x00\xd8\x41\x00", 2),
        (TASKMASTER, TASKMASTER_FILE, '{"master": {\n  "tasks": [\n    {"id": 1}\n    {"id": 2}\n]}}', 4),
        (BACKLOG, TASK_FILE, "---\nid: SHOP-9\ntitle: T\nlabels: [a, {b]\n---\n", 4),
        (BACKLOG, TASK_FILE, "---\nid: SHOP-9\ntitle: 'never closed\nstatus: Live\n---\n", 3),
        (BACKLOG, TASK_FILE, "\n---\nid: SHOP-9\n", 2),
        (BACKLOG, "backlog/config.yml", "a: 1\nstatuses: [a, }\n", 2),
        (TUR, MEMORY_FILE, "---\nhash: zz\ntags: [a, }\n---\nText\n", 3),
    ],
)
def test_a_broken_file_gets_its_name_and_line(team, source, path, content, line):
    error = team.refused(ValidationError, load, team, {**source, path: content})
    assert f"{path.rpartition('/')[2]}, line {line}:" in error.message


def test_broken_settings_get_their_line():
    with pytest.raises(ValidationError, match=r"config\.yaml, line 3:") as caught:
        codec.decode_file(CONFIG_FILE, b"claims:\r\n  enforce: warn\r\n\tttl_minutes: 5\r\n")
    assert "tabs" in caught.value.hint
