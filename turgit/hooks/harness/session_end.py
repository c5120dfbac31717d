"""The session's end. A harness waits a second or two at most, so no memories are asked for."""

from __future__ import annotations

from turgit.hooks.harness.firing import Firing
from turgit.swarm import agents

_PATIENCE = 0.5


def seal(firing: Firing) -> None:
    ws = firing.with_state()
    if ws is None:
        return
    ws.store.patience = _PATIENCE
    try:
        if ws.run(agents.whoami)["session_id"]:
            from turgit.lifecycle import sharing, sleep

            ws.run(sleep.sleep_at_once)
            sharing.sync_in_background(ws.store)
    finally:
        ws.identity.harness_ended()  # last, since sleeping counts as a sign of life
