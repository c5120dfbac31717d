"""Works out why a fetch or a push failed. The sync of the state and the push of the trunk both use this.

Facts come first. `git push --porcelain` gives the server's verdict on the ref. git's trace2 events show which transport
was used, whether the server spoke git's protocol, and whether the clone's own hook refused. ssh's exit code shows
whether the server ran a command. Wording decides only what these leave open, and mostly just chooses the remedy.
"""

from __future__ import annotations

import contextlib
import enum
import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from turgit import text
from turgit.git import Repo, Result
from turgit.privacy import outgoing

NEVER_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
SCRATCH_PREFIX = "tmp_download_"
"""Starts the names of the files that exist only while git talks to a remote."""

_SUMMARY_LINES = 5
_FULL_LINES = 120
_LINE_WIDTH = 1000
# ssh exits with 255 for its own errors, and a shell with 126 or 127 if it can't run ssh.
_SSH_CLIENT_CODES = (126, 127, 255)


class Cause(enum.Enum):
    """Why a fetch or a push failed."""

    OFFLINE = enum.auto()
    """No server answered."""
    BUSY = enum.auto()
    """The server reported a temporary fault of its own."""
    INTERRUPTED = enum.auto()
    """The connection broke after the server had answered. A push may have arrived."""
    RACE = enum.auto()
    """Someone else moved the ref first."""
    REJECTED = enum.auto()
    """The server rejected the ref in unknown words. That was a race if the ref has moved, and otherwise a rule."""
    RULE = enum.auto()
    """A hook or a rule on the server declined the push."""
    PROTECTED = enum.auto()
    """The branch takes changes only through pull requests."""
    SECRET = enum.auto()
    """The server found a secret in the pushed commits."""
    OWN_HOOK = enum.auto()
    """The clone's own pre-push hook failed, so nothing was sent."""
    DISK = enum.auto()
    """The objects could not be stored."""
    HOST_KEY = enum.auto()
    CERTIFICATE = enum.auto()
    CREDENTIALS = enum.auto()
    NOT_FOUND = enum.auto()
    RIGHTS = enum.auto()
    """The account or the token may not do this, as with a read-only token."""
    REFUSED = enum.auto()
    """The server answered, and refused in unknown words."""


class Failure(NamedTuple):
    """A failed fetch or push."""

    cause: Cause
    reason: str
    """What git and the server said, with secrets masked."""


ACCESS_REMEDIES = {
    Cause.HOST_KEY: "check the host's key, and accept it once: git ls-remote {remote}",
    Cause.CERTIFICATE: "make git trust the host's certificate; to test: git ls-remote {remote}",
    Cause.CREDENTIALS: (
        "renew the token or key, and keep it in a credential helper or ssh-agent; to test: git ls-remote {remote}"
    ),
    Cause.NOT_FOUND: "check the remote's URL, and that this account may see it; to test: git ls-remote {remote}",
    Cause.RIGHTS: "use an account, token or key with the rights to {action} {remote}",
    Cause.REFUSED: (
        "follow the server's message, and check the remote's URL and this account's rights; "
        "to test: git ls-remote {remote}"
    ),
}

# The patterns stay uncompiled, since most commands never need them.
_PROGRESS = (
    r"To \S+$|Done$|error: failed to push some refs|Total \d+|Checking connectivity|Resolving deltas"
    r"|(Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects|Delta compression"
)
_ADVICE = r"(warning|hint):|\*\* |Please make sure you have|and the repo"
_TROUBLE = r"fatal|error|denied|reject|declin|refus|not allowed|not found|fail|must|invalid|expired"
_STATUS = r"(returned error:|RPC failed; HTTP)"
_NO_ROUTE = (
    r"^ssh: (connect to host|could not resolve)|^fatal: unable to (connect to|look up)"
    r"|^fatal: unable to access .*(connect to |could not resolve|CONNECT tunnel|after CONNECT|error: 407)"
)
_BUSY = (
    rf"{_STATUS} (429|5\d\d)|(kex|ssh)_exchange_identification"
    r"|internal server error|unable to handle this request|rate limit"
)
_BUSY_VERDICT = r"internal (server )?error|service unavailable|bad gateway|timed? ?out|try again"
_BUSY_HOOK = r"^remote: (\w+: )?internal (server error|API)"
_RACE = r"cannot lock ref|failed to (lock|update ref)|incorrect old value|reference already exists|TF401028"
_DISK = r"insufficient permission for adding|No space left|Read-only file system|unpack-objects failed"
_BROKEN = r"hung up unexpectedly|unexpected disconnect|early EOF|RPC failed|connection reset|broken pipe"
_SSH_ANSWERED = r"^remote: |Received disconnect|Unable to negotiate|request failed on channel"
# curl's words for an answer that it can't use: a redirect that leads nowhere, or another protocol than the URL's.
_WRONG_ANSWER = (
    r"redirects followed|url base from redirection|\(in redirect\)|HTTP/0\.9|weird server reply|unsupported HTTP"
    r"|unexpected TLS packet|TLS fatal alert|wrong version number|record layer failure|packet length too long"
    r"|(tlsv1|sslv3|ssl/tls) alert|SEC_E_INVALID_TOKEN"
)
_RULES = {
    Cause.SECRET: r"push protection|secrets? (\w+ )?(detected|found)|contains? secrets|GH009|VS403654",
    Cause.PROTECTED: r"protected (branch|ref)|(pull|merge) request|TF402455",
    Cause.RIGHTS: r"refusing to allow|TF401027|permission denied|not allowed to push|read[- ]only",
}
_REFUSALS = {
    Cause.HOST_KEY: r"host key verification failed",
    Cause.CERTIFICATE: r"SSL certificate|certificate verif",
    Cause.CREDENTIALS: (
        r"authentication failed|could not read (username|password)|permission denied \(|invalid credentials"
        rf"|{_STATUS} 401|too many authentication failures"
    ),
    Cause.NOT_FOUND: rf"repository.* not found|could not be found|not exported|{_STATUS} 404",
    Cause.RIGHTS: (
        rf"{_STATUS} 403|permission to .* denied|access denied|not allowed to|read[- ]only"
        r"|not authorized|access .*not granted"
    ),
    Cause.REFUSED: rf"{_STATUS} [34]\d\d|remote error:|dubious ownership|{_WRONG_ANSWER}",
}


class Trace:
    """The trace2 events of one git command. Run the command with `env`, then ask what happened."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.env = {"GIT_TRACE2_EVENT": path, "GIT_TRACE2_EVENT_NESTING": "10"}

    def _events(self) -> Iterator[dict[str, Any]]:
        """Yield the command's own events, without those of the git commands that it or its hooks started."""
        if not os.path.exists(self._path):
            return
        session = None
        with open(self._path, encoding="utf-8", errors="replace") as file:
            for line in file:
                try:
                    event = json.loads(line, strict=False)
                except ValueError:
                    continue  # git was killed in the middle of the line
                session = session or event["sid"]
                if event["sid"] == session:
                    yield event

    def has_answer(self) -> bool:
        """Return whether the server began to speak git's protocol."""
        return any(event.get("key") == "negotiated-version" for event in self._events())

    def transport(self) -> dict[str, Any]:
        """Return the start event of the program that made the connection, or an empty dictionary."""
        for event in self._events():
            if event.get("child_class", "").startswith(("transport/", "remote-")):
                return event
        return {}

    def is_stopped_by_hook(self) -> bool:
        """Return whether the clone's pre-push hook started and did not succeed."""
        unfinished = set()
        for event in self._events():
            if event.get("hook_name") == "pre-push":
                unfinished.add(event["child_id"])
            elif event["event"] == "child_exit" and event["code"] == 0:
                unfinished.discard(event["child_id"])
        return bool(unfinished)


@contextlib.contextmanager
def tracing(repo: Repo) -> Iterator[Trace]:
    """Give a `Trace` for one git command, and delete its file afterwards."""
    path = os.path.join(repo.local_dir, SCRATCH_PREFIX + os.urandom(6).hex())
    try:
        yield Trace(path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


def diagnose(repo: Repo, done: Result, trace: Trace, seconds: float) -> Failure:
    """Return why a `fetch`, `ls-remote` or `push --porcelain` failed. This may take up to `seconds`."""
    if trace.is_stopped_by_hook():
        output = done.data.decode("utf-8", "replace")
        return Failure(Cause.OWN_HOOK, _in_full(f"{output}\n{done.error}") or "the hook printed nothing")
    for line in done.text.split("\n"):
        if line.startswith("!\t"):
            verdict = line.split("\t")[-1]
            said = "\n".join(each for each in done.error.splitlines() if each.startswith("remote: "))
            return Failure(_cause_of_verdict(verdict, said), _in_full(f"{said}\n{verdict}"))
    return Failure(_cause_without_verdict(repo, done.error, trace, seconds), summary(done.error))


def _says(pattern: str, output: str) -> bool:
    """Return whether a pattern matches the output, in any letter case."""
    return re.search(pattern, output, re.IGNORECASE | re.MULTILINE) is not None


def _first_match(patterns: dict[Cause, str], output: str) -> Cause | None:
    for cause, pattern in patterns.items():
        if _says(pattern, output):
            return cause
    return None


def _cause_of_verdict(verdict: str, said: str) -> Cause:
    """Classify a push by the server's verdict on the ref, and by what its hooks said."""
    if verdict.startswith("[rejected]"):  # git itself saw that the remote is ahead
        return Cause.RACE
    if verdict.startswith("[remote failure]"):
        return Cause.INTERRUPTED
    if _says(_RACE, verdict) or "TF401028" in said:
        return Cause.RACE
    if _says(_BUSY_VERDICT, verdict) or _says(_BUSY_HOOK, said):
        return Cause.BUSY
    if _says(_DISK, said):
        return Cause.DISK
    known = _first_match(_RULES, f"{said}\n{verdict}")
    if known:
        return known
    return Cause.RULE if "declined" in verdict else Cause.REJECTED


def _cause_without_verdict(repo: Repo, error: str, trace: Trace, seconds: float) -> Cause:
    """Classify a failure that came before any verdict on the ref."""
    has_answer = trace.has_answer()
    if has_answer and _says(_DISK, error):
        return Cause.DISK
    if not has_answer and _says(_NO_ROUTE, error):
        return Cause.OFFLINE
    if _says(_BUSY, error):
        return Cause.BUSY
    known = _first_match(_REFUSALS, error)
    if known:
        return known
    if _says(r"^(remote: )?(?-i:ERROR|FATAL): |^remote: (fatal|error|aborting)", error):
        return Cause.REFUSED
    if has_answer:
        return Cause.INTERRUPTED if _says(_BROKEN, error) else Cause.REFUSED

    transport = trace.transport()
    kind = transport.get("child_class", "")
    if kind == "transport/ssh":
        return _cause_over_ssh(repo, error, transport, seconds)
    if kind in ("remote-http", "remote-https") and not _says(rf"unable to access|{_BROKEN}", error):
        return Cause.REFUSED  # curl reported no error, so a server sent something, such as a login page
    return Cause.OFFLINE


def _cause_over_ssh(repo: Repo, error: str, transport: dict[str, Any], seconds: float) -> Cause:
    """Classify a failure over ssh. git drops ssh's exit code, so this runs the same ssh command again to see it."""
    if _says(_SSH_ANSWERED, error):
        return Cause.REFUSED
    if _says(r"^(error|fatal): cannot (run|spawn|exec)", error):
        return Cause.OFFLINE
    program, *arguments = transport["argv"]
    if not transport["use_shell"]:
        program = shlex.quote(program)
    # As an alias it runs in git's own shell, on Windows too. The flush packet ends the session at once.
    alias = ("-c", f"alias.tur-ssh=!{program}", "tur-ssh")
    try:
        again = repo.run(*alias, *arguments, stdin=b"0000", env=NEVER_PROMPT, timeout=seconds)
    except TimeoutError:
        return Cause.OFFLINE
    if again.data and again.ok:
        return Cause.BUSY  # it works now
    return Cause.OFFLINE if again.code in _SSH_CLIENT_CODES else Cause.REFUSED


def _lines(output: str) -> list[str]:
    """Return the lines of the output, masked, without progress and rulers."""
    bare = [
        line.strip().removeprefix("remote:").strip() for line in text.without_colours(output).splitlines()
    ]
    masked = outgoing.mask("\n".join(bare)).split("\n")
    kept = [line for line in masked if _says(r"[^\W_]", line) and not re.match(_PROGRESS, line)]
    return [text.printable(text.one_line(line, _LINE_WIDTH)) for line in kept]


def _in_full(output: str) -> str:
    """Return all that a hook or a rule said. Only a very long text loses its middle."""
    lines = _lines(output)
    if len(lines) > _FULL_LINES:
        half = _FULL_LINES // 2
        lines[half:-half] = [f"({len(lines) - _FULL_LINES} lines left out)"]
    separator = "; " if len(lines) <= _SUMMARY_LINES else "\n"
    return separator.join(lines)


def summary(output: str) -> str:
    """Return git's error on one line. Of a long text, such as a login banner, it keeps the lines that name trouble."""
    lines = [line for line in dict.fromkeys(_lines(output)) if not re.match(_ADVICE, line, re.IGNORECASE)]
    if len(lines) > 1:
        lines = [line for line in lines if "Could not read from remote repository" not in line]
    ranked = sorted(range(len(lines)), key=lambda number: (_says(_TROUBLE, lines[number]), number))
    return "; ".join(lines[number] for number in sorted(ranked[-_SUMMARY_LINES:])) or "git gave no reason"
