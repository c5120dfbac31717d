"""The agents, and what each is doing."""

from __future__ import annotations

from itertools import islice

from turgit import times
from turgit.git import working_tree
from turgit.model.task import TASK, Task, holder_id, open_handover
from turgit.model.team import AGENT, MESSAGE, MONITOR, SESSION, Agent
from turgit.store import history
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.supervise import run_report
from turgit.tasks import lookup
from turgit.tasks.claims import leases
from turgit.team import agents, coordinator, monitors
from turgit.ui import steering
from turgit.ui.views import PageData, cards

_RECENT_OPERATIONS = 200
_AGENT_OPERATIONS = (
    "agent.register",
    "agent.heartbeat",
    "agent.context",
    "task.claim",
    "task.start",
    "task.accept",
)


def _is_agent(view: View, agent: Agent) -> bool:
    """Return whether a registered name has done an agent's work. A person who only writes tasks is registered too."""
    name = agent["id"]
    if agent["harness"] or agent["capabilities"] or agent["session_id"] or view.last(SESSION, agent=name):
        return True
    if view.last(MONITOR, agent=name) or view.last(TASK, holder=name) or view.last(TASK, last_holder=name):
        return True
    own = islice(history.entries(view.index, None, name), _RECENT_OPERATIONS)
    return any(row["op"] in _AGENT_OPERATIONS for row, _ in own)


def names(view: View) -> tuple[list[str], list[str]]:
    """Return the names of the agents, and of the other authors. Both are sorted, so that the page stays still."""
    registered = view.find(AGENT)
    involved = {each.agent_id.lower() for each in leases.holds(view)}
    involved |= {
        packet["from"].lower() for task in view.scan(TASK, offered="yes") if (packet := open_handover(task))
    }
    working = [each["id"] for each in registered if each["id"].lower() in involved or _is_agent(view, each)]
    # A lease may have come by an import, with no agent registered for it.
    known = {name.lower(): name for name in (*map(holder_id, leases.claimed(view)), *working) if name}
    others = sorted(each["id"] for each in registered if each["id"].lower() not in known)
    return [known[key] for key in sorted(known)], others


def _doing(view: View, agent: Agent, has_task: bool, has_lost: bool) -> str:
    """Return one word for what an agent is doing. It is "working" only with a live lease."""
    if run_report.dead_run_of(view, agent["id"]):
        return "killed"
    is_active = agents.is_active(view, agent)
    if has_task and is_active:
        return "working"
    if has_lost and not has_task:
        return "lost"
    if agent["status"] != agents.READY:
        return agent["status"]
    return "free" if is_active else "silent"


@history_query
@working_tree.caching()
def members(view: View) -> list[PageData]:
    """Return every agent with its state, tasks and monitors. Those that hold a task come first."""
    views = [steering.as_agent(view, agent_id) for agent_id in names(view)[0]]
    leader = coordinator.current(view)
    local = view.local.read(monitors.RECORD)
    offers = [(task, packet) for task in view.scan(TASK, offered="yes") if (packet := open_handover(task))]

    def cards_of(tasks: list[Task]) -> list[PageData]:
        return [cards.card(view, task) for task in tasks]

    found: list[PageData] = []
    for agent_view, agent in zip(views, agents.with_status(view, [*map(agents.current, views)]), strict=True):
        task = lookup.held(agent_view)
        own = leases.held_tasks(agent_view)
        lost = [each for each in lookup.lapsed(agent_view) if each not in own]
        kept = [
            each
            for each, _ in offers
            if (to := leases.hold(each, view.now)) and agent_view.is_me(to.agent_id)
        ]
        watched = [
            {
                **monitors.as_of(each, view.now),
                "condition": monitors.condition(each),
                "here": each["id"] in local,
            }
            for each in view.scan(MONITOR, agent=agent["id"])
        ]
        found.append(
            {
                "agent": agent,
                "heard_at": times.seconds(agent.get("last_heartbeat")) or None,
                "doing": _doing(view, agent, task is not None, bool(lost)),
                "coordinator": agent_view.is_me(leader),
                "state": steering.state(view, agent["id"]),
                "task": task and cards.card(view, task),
                "other_tasks": cards_of([each for each in own if each != task]),
                "lost": cards_of(lost),
                "handing_over": cards_of(
                    [each for each, packet in offers if agent_view.is_me(packet["from"])]
                ),
                "offered": cards_of(kept),
                "unread": view.count(MESSAGE, waits_for=view.me, sender=agent["id"]),
                "monitors": watched,
            }
        )
    return sorted(found, key=lambda each: (not each["task"], each["doing"] in ("silent", agents.IDLE)))
