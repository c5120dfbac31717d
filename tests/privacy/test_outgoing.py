import json
import os
import random
import stat
import sys

import pytest

from tests.planted import BEGIN, TOKEN, key_lines
from turgit.privacy import outgoing
from turgit.store import log_files
from turgit.store.local import Local


def streamed(data, sizes):
    masker = outgoing.StreamMasker()
    pieces, position = [], 0
    while position < len(data):
        size = sizes()
        pieces.append(masker.feed(data[position : position + size]))
        position += size
    return "".join(pieces) + masker.finish()


def test_text_is_masked_before_it_is_cut():
    output = "\n".join(["start", *key_lines(), "failed", ""])
    assert outgoing.tail(output, lines=2, characters=300) == "[REDACTED]\nfailed"
    assert outgoing.tail(f"token {TOKEN}", characters=12) == "n [REDACTED]"
    assert outgoing.one_line(f"token\n{TOKEN} was refused", 20) == "token [REDACTED] wa…"


@pytest.mark.parametrize("prefix", ["", "-", "E       ", "web-1  | 2026-01-01T10:00:00Z "])
@pytest.mark.parametrize("part", [slice(None), slice(9), slice(-9, None)])
def test_part_of_a_key_is_masked_whatever_precedes_its_lines(prefix, part):
    output = "before\n" + "".join(f"{prefix}{line}\n" for line in key_lines()[part]) + "after\n"
    expected = f"before\n{prefix}[REDACTED]\nafter\n"
    assert outgoing.mask(output) == expected
    assert streamed(output.encode(), lambda: 7) == expected
    assert json.loads(outgoing.mask(json.dumps(output))) == expected


@pytest.mark.parametrize("seed", range(40))
def test_a_stream_is_masked_as_the_whole_text_is(seed):
    chance = random.Random(seed)
    key = key_lines(seed)
    pieces = [
        "\r\n".join(key),
        "\n".join(key[:6]) + "\n",
        "\n".join(key[-6:]),
        json.dumps("\n".join(key)),
        f"\x1b[1;31m{TOKEN[:9]}\x1b[0m{TOKEN[9:]}",
        json.dumps(f"\x1b[31m{TOKEN}"),
        "Authorization: Bearer " + "z9" * 15,
        "naïve ☃ words " * chance.randrange(200),
        BEGIN,
        "\r\n",
    ]
    output = "".join(piece + chance.choice(" \n") for piece in chance.choices(pieces, k=12))
    largest = chance.choice([3, 50, 5000])
    result = streamed(output.encode(), lambda: chance.randint(1, largest))
    assert result == outgoing.mask(output.replace("\r\n", "\n"))
    assert not [secret for secret in [*key[1:-1], TOKEN[9:], "z9z9"] if secret in result]


def test_ordinary_output_is_not_held_back():
    masker = outgoing.StreamMasker()
    assert masker.feed(b"one\r\ntwo thr") == "one\ntwo "
    assert masker.feed(b"ee\n") == "three\n"
    assert "".join(masker.feed(f"{line}\n".encode()) for line in key_lines()) == "[REDACTED]\n"


def test_a_line_without_end_is_released_and_stays_masked():
    masker = outgoing.StreamMasker()
    data = f"{'x' * 500},{TOKEN},".encode() * 2000
    result = "".join(masker.feed(data[start : start + 4096]) for start in range(0, len(data), 4096))
    assert len(result) > 600_000
    assert result + masker.finish() == f"{'x' * 500},[REDACTED]," * 2000
    assert streamed((TOKEN + "a1B2" * 200_000 + " end").encode(), lambda: 4096) == "[REDACTED] end"


def test_the_values_of_secret_variables_are_masked_whatever_their_shape(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "zebra7crossing")
    monkeypatch.setenv("TEST_PASSWORD", "postgres")
    monkeypatch.setenv("SSH_KEY", "/home/dev/id_ed25519")
    output = "postgres refused zebra7crossing from /home/dev/id_ed25519"
    expected = output.replace("zebra7crossing", "[REDACTED]")
    assert outgoing.mask(output) == expected
    assert streamed(output.encode(), lambda: 3) == expected


def test_a_long_log_keeps_its_start_and_its_end(tmp_path):
    with log_files.open_log(Local(str(tmp_path / "tur")), "agent") as log:
        log.write("first\n")
        assert os.path.getsize(log.path) == 6
        for _ in range(200):
            log.write("é" * 50_000 + "\n")
        log.write("last\n")
    kept = (tmp_path / "tur/logs/agent.log").read_text(encoding="utf-8")
    assert os.path.getsize(log.path) <= log_files.MAX_BYTES
    assert kept.startswith("first\n")
    assert kept.endswith("last\n")
    assert kept.count("bytes of output were left out") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_logs_are_private_even_in_an_open_folder(tmp_path):
    (tmp_path / "logs").mkdir(0o755)
    (tmp_path / "logs/agent.log").touch(0o644)
    with log_files.open_log(Local(str(tmp_path)), "agent") as log:
        assert stat.S_IMODE(os.stat(log.path).st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "logs").stat().st_mode) == 0o700


def test_a_log_that_cannot_be_created_takes_writes(tmp_path):
    (tmp_path / "tur").touch()
    with log_files.open_log(Local(str(tmp_path / "tur")), "agent") as log:
        log.write("lost")
    assert not os.path.exists(log.path)
