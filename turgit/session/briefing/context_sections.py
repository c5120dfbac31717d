"""The briefing's sections on the last epilogue, messages, the plan, monitors and the project's context file."""

from __future__ import annotations

from itertools import islice

from turgit import text, times
from turgit.errors import ValidationError
from turgit.model.team import MONITOR, Message, Session
from turgit.privacy import outgoing
from turgit.session.briefing.layout import LONG_LIST, Entry, Section, inline, quoted
from turgit.store import limits
from turgit.store.view import View
from turgit.team import messages, monitors, sessions

CONTEXT_FILE = ".agents/context.md"
_MAX_PLAN_LINES = 1000


def last_epilogue(view: View) -> Section:
    """Return the section with the most recent session's epilogue."""
    entries = []
    session = sessions.last_with_epilogue(view)
    if session:
        ago = times.span(view.now - times.seconds(session.get("ended_at")))
        entries.append(
            quoted(f"By {session['agent_id']}, {ago} ago:", session["epilogue"] or "", "epilogue", 500)
        )
    return Section("## LAST EPILOGUE", entries, 300)


def message_entry(message: Message, width: int = 240, rank: int = 0) -> Entry:
    """Return a message as a quoted entry, labelled with its id, sender and type."""
    label = f"{message['id']} from {message['sender']} ({message['type']}):"
    return quoted(label, message["content"], "messages", width, rank)


def unread_messages(view: View) -> Section:
    """Return the section with the caller's latest unread messages, oldest first."""
    latest = list(islice(messages.unread(view, reverse=True), LONG_LIST))
    entries = []
    for age, message in enumerate(latest):
        rank = age if message["type"] == "warn" else age + LONG_LIST  # warnings survive longest
        entries.append(message_entry(message, rank=rank))
    more = messages.unread_count(view) - LONG_LIST if len(latest) == LONG_LIST else 0
    return Section(
        "## UNREAD MESSAGES (clear them: tur message ack --all)", entries[::-1], 300, ("messages", more)
    )


def plan(session: Session) -> Section:
    """Return the section with the session's plan. Each line is an entry, so that as much is shown as fits."""
    lines = session["plan"].strip().split("\n") if session["plan"].strip() else []
    entries = []
    for line in lines[:_MAX_PLAN_LINES]:
        if len(line) < 200:
            entries.append(Entry(f"> {text.printable(line)}".rstrip(), "plan_lines"))
        else:
            entries.append(quoted("", line, "plan_lines", 400))
    return Section("## PLAN (tur plan show)", entries, 200, ("plan_lines", len(lines) - len(entries)))


def own_monitors(view: View) -> Section:
    """Return the section with the caller's monitors."""
    own = [
        monitors.as_of(each, view.now)
        for each in view.find(MONITOR, limit=LONG_LIST, reverse=True, agent=view.me)
    ]
    entries = [
        inline(f"- {each['name']} ({each['status']}): ", monitors.condition(each), "monitors", 80)
        for each in own
    ]
    return Section("## YOUR MONITORS (tur monitor check)", entries, 100)


def project_context(view: View) -> Section:
    """Return the section with the paragraphs of `.agents/context.md`, which is empty without that file."""
    # A link that leads out of the repository would put any file of the machine into a prompt.
    path = view.repo.file_at(CONTEXT_FILE)
    if path is None:
        return Section("", [], 0)
    entries = [Entry(f"From {CONTEXT_FILE}; read that for the whole of it.")]
    try:
        with open(path, "rb") as file:
            content = outgoing.mask(text.decode(file.read(limits.DOCUMENT), CONTEXT_FILE))
    except (OSError, ValidationError) as error:
        view.warn(f"can't read {CONTEXT_FILE}: {error}")
        content = ""
    paragraphs = [part for part in content.split("\n\n") if part.strip()]
    entries += [quoted("", part, "context_paragraphs", 400) for part in paragraphs[:100]]
    return Section("## PROJECT CONTEXT", entries, 300, ("context_paragraphs", max(len(paragraphs) - 100, 0)))
