"""What an agent is told when it wakes."""

from __future__ import annotations

from turgit.kinds import Doc
from turgit.lifecycle.briefing import active_task, recollection, team
from turgit.lifecycle.briefing.fit import Fitted, fit
from turgit.memory import budget, persona
from turgit.store.view import View
from turgit.swarm import agents, coordinator
from turgit.tasks import lookup

# A token counts as four characters at most, so this keeps a briefing under the 10,000 that a harness passes on.
_CEILING = 2490
_SUBAGENT_TOKENS = 500


def _heading(view: View, session: Doc) -> str:
    facts = [f"{session['mode']} mode"]
    if (level := agents.level(agents.current(view))) != agents.GREEN:
        facts.append(f"context {level}")
    if leader := coordinator.current(view):
        facts.append("you coordinate" if view.is_me(leader) else f"{leader} coordinates")
    return f"# You are {view.me} ({', '.join(facts)})"


def build(view: View, session: Doc, task: Doc | None, limit: int | None) -> tuple[Fitted, Doc]:
    """The briefing, and the preflight's report on it."""
    tokens: int = view.setting("budget.tokens") if limit is None else limit
    chosen = persona.get(view)
    sections = [  # in the order in which they survive a cut
        *([active_task.section(view, task)] if task else []),
        team.other_work(view, task),
        recollection.constitution(view, chosen),
        team.last_epilogue(view),
        team.unread_messages(view),
        team.others_claims(view),
        team.plan(session),
        team.monitors_of(view),
        team.project_context(view),
        recollection.lessons(view, task, chosen),
        team.ready_work(view, task),
    ]
    heading, ceiling = _heading(view, session), _CEILING if tokens < _CEILING else 10**9
    return budget.plan(
        view, "the briefing", tokens, lambda room: fit(heading, sections, room), ceiling=ceiling
    )


def for_subagent(view: View) -> str:
    """A subagent has a prompt that says what to do. It needs only the task at hand, and the files to leave alone."""
    task = lookup.active(view)
    if view.caller.own_id:
        role = f"a subagent of {view.me}. Its files are yours to edit, until you claim a task of your own"
    elif view.caller.parent:
        role = f"{view.me}, a subagent in a worktree of its own. Claim a task before you edit"
    else:
        role = f"a subagent, and work as {view.me}. Leave `tur sleep` to the agent that started you"
    sections = [*([active_task.section(view, task)] if task else []), team.others_claims(view)]
    return fit(f"# You are {role}", [each._replace(share=200) for each in sections], _SUBAGENT_TOKENS).text
