"""What an agent is told when it wakes.

Each section is a list of ranked entries, with a share of the token budget. `layout` then decides which entries
fit, and ends the briefing with a line on what it left out.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from turgit.git import working_tree
from turgit.memory import persona, token_limit
from turgit.model.kind import Doc
from turgit.model.task import RUNNER_AGENT_PREFIX, Task
from turgit.model.team import Session
from turgit.session.briefing import active_task, background, context_sections, memory_sections, task_sections
from turgit.session.briefing.context_sections import message_entry as message_entry
from turgit.session.briefing.layout import SHORT_LIST, Fitted, Section, fit, with_whole_instructions
from turgit.store import schema
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup, queries, readiness
from turgit.tasks.commits import progress
from turgit.team import agents, coordinator, sessions

# A token counts as four characters at most, so this keeps a briefing under the 10,000 that a harness passes on.
_HARNESS_LIMIT_TOKENS = 2490
_SUBAGENT_TOKENS = 500
_MAX_INSTRUCTION_TOKENS = 50_000
"""What a worker's prompt may add to the budget for its task, and again for its plan."""


def _heading(view: View, session: Session) -> str:
    facts = []
    if not _works_for_runner(view):
        facts.append(f"{session['mode']} mode")
    elif sessions.forbids_changes(view):
        facts.append("plan mode; before you edit: tur plan write TEXT && tur plan mode execute")
    level = agents.level(agents.current(view))
    if level != agents.GREEN:
        facts.append(f"context {level}")
    leader = coordinator.current(view)
    if leader:
        facts.append("you coordinate" if view.is_me(leader) else f"{leader} coordinates")
    return f"# You are {view.me} ({', '.join(facts)})".removesuffix(" ()")


def _works_for_runner(view: View) -> bool:
    """Return whether a runner started the caller for one task, so that all other tasks would only distract it."""
    return bool(view.caller.assignment) or view.me.startswith(RUNNER_AGENT_PREFIX)


def build(
    view: View, session: Session, task: Task | None, limit: int | None, is_prompt: bool = False
) -> tuple[Fitted, Doc]:
    """Return the briefing within `limit` tokens (by default, the setting), and the budget report.

    With `is_prompt`, the task's instructions and its plan's text are whole, and come on top of the budget.
    """
    tokens = view.setting("budget.tokens") if limit is None else limit
    active_persona = persona.get(view)
    sections = []
    if task:
        sections = [
            active_task.section(view, task, is_prompt),
            task_sections.pull_request(task),
            background.plan_rules(view, task),
            background.earlier_work(view, task),
        ]
    if is_prompt:
        for position, section in enumerate(sections):
            sections[position], extra = with_whole_instructions(section, _MAX_INSTRUCTION_TOKENS)
            tokens += extra

    def about_others(*builders: Callable[[], Section]) -> list[Section]:
        return [] if _works_for_runner(view) else [each() for each in builders]

    sections += [  # in the order in which they survive a cut
        *about_others(
            lambda: task_sections.other_work(view, task),
            lambda: task_sections.unlanded_work(view),
            lambda: task_sections.finished(view),
        ),
        memory_sections.constitution(view, active_persona, _works_for_runner(view)),
        *about_others(lambda: context_sections.last_epilogue(view)),
        context_sections.unread_messages(view),
        *about_others(lambda: task_sections.others_claims(view)),
        context_sections.plan(session),
        context_sections.own_monitors(view),
        context_sections.project_context(view),
        memory_sections.lessons(view, task, active_persona),
        *about_others(lambda: task_sections.ready_work(view, task)),
    ]
    heading = _heading(view, session)
    ceiling = _HARNESS_LIMIT_TOKENS if tokens < _HARNESS_LIMIT_TOKENS else 10**9
    return token_limit.build_within(
        view, "the briefing", tokens, lambda room: fit(heading, sections, room), ceiling=ceiling
    )


@query
def prefetch(view: View) -> None:
    """Cache what the briefing reads from the worktree, so that the write lock is held only briefly."""
    task = queries.show(view)
    place = progress.worktree_of(view, task) if task else None
    with contextlib.ExitStack() as stack:
        if task and place and progress.reads_whole_worktree(view, task, place):
            stack.enter_context(working_tree.prefetching_status(place))
        # The write will need these slow imports, so they are done while git is busy.
        schema.validator_library()
        view.objects()
        if not _works_for_runner(view):
            readiness.prefetch_files(view, SHORT_LIST + 1)
        if task and place:
            progress.uncommitted(view, task, place)


def for_subagent(view: View) -> str:
    """Return a short briefing for a subagent: the active task, and the files that others have claimed."""
    task = lookup.active(view)
    if view.caller.own_id:
        role = f"a subagent of {view.me}. Its files are yours to edit, until you claim a task of your own"
    elif view.caller.parent:
        role = f"{view.me}, a subagent in a worktree of its own. Claim a task before you edit"
    else:
        role = f"a subagent, and work as {view.me}. Leave `tur sleep` to the agent that started you"
    sections = [active_task.section(view, task)] if task else []
    if not _works_for_runner(view):
        sections.append(task_sections.others_claims(view))
    return fit(f"# You are {role}", [each._replace(share=200) for each in sections], _SUBAGENT_TOKENS).text
