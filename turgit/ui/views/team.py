"""The agents, and what each is doing."""

from __future__ import annotations

from itertools import islice

from turgit import times
from turgit.git import working_tree
from turgit.model.kind import Doc
from turgit.model.task import TASK, Task, holder_id, open_packet
from turgit.model.team import AGENT, MESSAGE, MONITOR, SESSION, Agent
from turgit.store import history
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import leases
from turgit.team import agents, coordinator, monitors
from turgit.ui import steering
from turgit.ui.views import cards

_LOOK_BACK = 200
_AGENTS_DO = ("agent.register", "agent.heartbeat", "agent.context", "task.claim", "task.start", "task.accept")


def _is_agent(view: View, agent: Agent) -> bool:
    """A write registers an author who gives a name, even a person who only plans. An agent has done more."""
    name = agent["id"]
    if agent["harness"] or agent["capabilities"] or agent["session_id"] or view.last(SESSION, agent=name):
        return True
    if view.last(MONITOR, agent=name) or view.last(TASK, holder=name) or view.last(TASK, last_holder=name):
        return True
    own = islice(history.entries(view.index, None, name), _LOOK_BACK)
    return any(row["op"] in _AGENTS_DO for row, _ in own)


def names(view: View) -> tuple[list[str], list[str]]:
    """The agents, and the others who have written here. By name, so that nobody jumps about with a heartbeat."""
    registered = view.find(AGENT)
    involved = {each.agent_id.lower() for each in leases.holds(view)}
    involved |= {
        packet["from"].lower() for task in view.scan(TASK, offered="yes") if (packet := open_packet(task))
    }
    working = [each["id"] for each in registered if each["id"].lower() in involved or _is_agent(view, each)]
    # A lease may have come by an import, with no agent registered for it.
    known = {name.lower(): name for name in (*map(holder_id, leases.claimed(view)), *working) if name}
    others = sorted(each["id"] for each in registered if each["id"].lower() not in known)
    return [known[key] for key in sorted(known)], others


def _doing(view: View, agent: Agent, has_task: bool, has_lost: bool) -> str:
    """Only a live lease makes an agent one at work."""
    is_active = agents.is_active(view, agent)
    if has_task and is_active:
        return "working"
    if has_lost and not has_task:
        return "lost"
    if agent["status"] != agents.READY:
        return agent["status"]
    return "free" if is_active else "silent"


@history_query
@working_tree.one_look()
def members(view: View) -> list[Doc]:
    """Every agent with its state, tasks and monitors. Those at work come first."""
    views = [steering.as_agent(view, agent_id) for agent_id in names(view)[0]]
    leader, local = coordinator.current(view), view.local.read(monitors.RECORD)
    offers = [(task, packet) for task in view.scan(TASK, offered="yes") if (packet := open_packet(task))]

    def briefly(tasks: list[Task]) -> list[Doc]:
        return [cards.card(view, task) for task in tasks]

    found: list[Doc] = []
    for theirs, agent in zip(views, agents.with_status(view, [*map(agents.current, views)]), strict=True):
        task, own = lookup.held(theirs), leases.own(theirs)
        lost = [each for each in lookup.lapsed(theirs) if each not in own]
        kept = [
            each for each, _ in offers if (to := leases.hold(each, view.now)) and theirs.is_me(to.agent_id)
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
                "coordinator": theirs.is_me(leader),
                "state": steering.state(view, agent["id"]),
                "task": task and cards.card(view, task),
                "other_tasks": briefly([each for each in own if each != task]),
                "lost": briefly(lost),
                "handing_over": briefly([each for each, packet in offers if theirs.is_me(packet["from"])]),
                "offered": briefly(kept),
                "unread": view.count(MESSAGE, waits_for=view.me, sender=agent["id"]),
                "monitors": watched,
            }
        )
    return sorted(found, key=lambda each: (not each["task"], each["doing"] in ("silent", agents.IDLE)))
