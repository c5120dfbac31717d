"""The quick look that follows every tool call. If the tool wrote nothing and nothing is new, the hook ends here.

After a full look, a record says what the agent's mailbox held. While the index still says the same, nothing is new.
"""

from __future__ import annotations

import json
import os
import time

from turgit import git_folder
from turgit.hooks.harness.firing import Firing
from turgit.store import peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc
    from turgit.store.local import Local

_RECORD = "quiet"
_MOST_CALLERS = 100
_SECONDS = 60
"""How long a full look holds. The next one renews the agent's leases, and asks other clones for news."""


def look(firing: Firing) -> Doc | str | None:
    if (common := git_folder.common_dir(firing.folder)) is None:
        return None
    try:
        with open(os.path.join(common, "tur", f"{_RECORD}.json"), "rb") as file:
            folder, at, tags, summary = json.load(file)[firing.caller_key]
        is_fresh = folder == firing.folder and 0 <= time.time() - at < _SECONDS
        is_same_reader = not firing.harness.ends_subagent(firing.payload)
        if (
            is_fresh
            and is_same_reader
            and not firing.may_have_written
            and peek.present_summary(common, tags) == summary
        ):
            return None
    except (OSError, ValueError, LookupError, TypeError):
        pass  # there is no record yet, or it is damaged
    from turgit.hooks.harness import delivery

    return delivery.deliver(firing)


def note(firing: Firing, local: Local, tags: list[str], summary: str) -> None:
    with local.edit(_RECORD, _MOST_CALLERS) as record:
        record.pop(firing.caller_key, None)
        record[firing.caller_key] = [firing.folder, time.time(), tags, summary]


def forget(local: Local, only: Firing | None = None) -> None:
    """Have the next hooks take a full look."""
    with local.edit(_RECORD) as record:
        record.pop(only.caller_key, None) if only else record.clear()
