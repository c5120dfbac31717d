"""Prepares outside text for the state, a log or another machine.

Outside text is what agents, checks, set-up commands, git, hooks and monitors print, and what files hold.
A secret is recognised by its shape, so a secret that was cut, quoted or reflowed may no longer be
recognised. Every function here therefore masks first, and only then changes the text's form.
"""

from __future__ import annotations

import codecs
import os
import re

from turgit import text as plain_text
from turgit.privacy import private_keys, secrets

# A stream holds back at most this much, for example of a line that never ends.
_MAX_HELD_CHARACTERS = 256_000
_CONTEXT_CHARACTERS = 2 * private_keys.MAX_KEY_CHARACTERS
_SECRET_NAMES = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "APIKEY", "_KEY")
_SECRET_VALUE = r"(?![/~.])(?=.*[0-9])(?=.*[A-Za-z])\S{12,4000}"
_UNFINISHED_CONTROL = r"(?:\x1b(?:\[[0-9;?]*|\()?|\r)\Z"


def mask(text: str) -> str:
    """Return the text without terminal colours, and with its secrets replaced."""
    return _mask(plain_text.without_colours(text), _environment_secrets())


def _mask(text: str, known: list[str]) -> str:
    text = secrets.mask(text)[0]
    for value in known:
        text = text.replace(value, secrets.MASK)
    return text


def _environment_secrets() -> list[str]:
    """Return the values of this process's variables that are named like secrets, the longest first.

    Agents and checks inherit them, and may print them. A short or plain value such as `postgres` is left out,
    since masking it would garble ordinary output.
    """
    values = [os.environ[name] for name in os.environ if name.upper().endswith(_SECRET_NAMES)]
    return sorted((value for value in values if re.fullmatch(_SECRET_VALUE, value)), key=len, reverse=True)


def tail(text: str, *, lines: int | None = None, characters: int) -> str:
    """Mask the text, and return at most its last `lines` lines and `characters` characters."""
    kept = mask(text).rstrip()
    kept = kept[max(len(kept) - characters, 0) :]
    if lines is None:
        return kept
    all_lines = kept.split("\n")
    return "\n".join(all_lines[max(len(all_lines) - lines, 0) :])


def one_line(text: str, width: int) -> str:
    """Mask the text, and return its start as one line of at most `width` characters."""
    return plain_text.one_line(mask(text), width)


def line_at(text: str, position: int) -> str:
    """Return the masked line that contains a position. The lines around it tell whether it is part of a key."""
    start = text.rfind("\n", 0, position) + 1
    line = text[start:].partition("\n")[0]
    for key_start, key_end in private_keys.spans(text):
        if key_start < start + len(line) and start < key_end:
            return secrets.MASK
    return mask(line)


class StreamMasker:
    """Masks a program's output as it arrives, wherever the chunks are divided.

    It holds back the last word, an unfinished line that may contain a secret, and lines that may belong
    to a private key. Everything else is returned at once.
    """

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._known = _environment_secrets()
        self._control = ""
        self._held = ""
        self._unexamined = 0

    def feed(self, data: bytes) -> str:
        """Take the next chunk, and return the masked text that is now certain."""
        new = self._normalise(self._decoder.decode(data))
        self._held += new
        self._unexamined += len(new)
        # Examining a long backlog again for every small chunk would take quadratic time.
        is_backlog = len(self._held) > 1000 and self._unexamined < len(self._held) // 4
        if is_backlog and not self._ends_backlog(new):
            return ""
        self._unexamined = 0
        cut = self._certain_length()
        if len(self._held) - cut > _MAX_HELD_CHARACTERS:
            return self._release_overflow()
        return self._release(cut)

    def finish(self) -> str:
        """Return the rest, once the stream has ended."""
        self._held += self._normalise(self._decoder.decode(b"", final=True)) + self._control
        self._control = ""
        return self._release(len(self._held))

    def _normalise(self, new: str) -> str:
        """Remove colours and CRLF, and keep back a control sequence that the next chunk may complete."""
        new = self._control + new
        unfinished = re.search(_UNFINISHED_CONTROL, new[-64:])
        self._control = unfinished[0] if unfinished else ""
        return plain_text.without_colours(new.removesuffix(self._control)).replace("\r\n", "\n")

    def _ends_backlog(self, new: str) -> bool:
        """Return whether the new text ends a long line, or a line that may be a key's last."""
        if "\n" not in new:
            return False
        before = len(self._held) - len(new)
        return "\n" not in self._held[max(before - 1000, 0) : before] or (
            "-----END" in self._held[max(before - 100, 0) :]
        )

    def _certain_length(self) -> int:
        """Return the length of the held text that no later text can make part of a secret."""
        held = self._held
        line_start = max(held.rfind("\n"), held.rfind("\r")) + 1
        cut = max(line_start, held.rfind(" ") + 1)
        words = held[line_start:cut]
        if "-----" in words or secrets.may_contain_secret(words):
            cut = line_start
        key_start = private_keys.unfinished_start(held[:cut])
        if key_start < cut:
            cut = held.rfind("\n", 0, key_start) + 1
        for start, end in reversed(private_keys.spans(held)):
            if start < cut < end:
                cut = held.rfind("\n", 0, start) + 1
        return cut

    def _release_overflow(self) -> str:
        """Release all but the end of the held text, at a point that is inside no secret."""
        target = len(self._held) - _CONTEXT_CHARACTERS
        cut = target
        spans = secrets.spans(self._held)
        for value in self._known:
            spans += [match.span() for match in re.finditer(re.escape(value), self._held)]
        for start, end in sorted(spans, reverse=True):
            if start < cut < end:
                cut = start
        if cut + _CONTEXT_CHARACTERS < target:
            # One secret fills the buffer. Its middle would be masked anyway, so drop it.
            self._held = self._held[: cut + _CONTEXT_CHARACTERS] + self._held[target:]
        return self._release(cut)

    def _release(self, length: int) -> str:
        ready = self._held[:length]
        self._held = self._held[length:]
        if not ready:
            return ""
        return _mask(ready, self._known)
