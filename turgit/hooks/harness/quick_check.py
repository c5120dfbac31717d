"""Decides, without the store or git, whether the hook after a tool or a prompt can end at once.

A full run of that hook caches a summary of the agent's inbox. While the index gives the same summary, nothing is new.
"""

from __future__ import annotations

import json
import os
import time

from turgit import git_folder, log
from turgit.hooks.harness.call import HookCall
from turgit.store import index_peek

CACHE_NAME = "quiet"
_CACHE_SECONDS = 60
"""After this long a full run is due, which renews the agent's leases and fetches from other clones."""


def has_nothing_to_do(call: HookCall) -> bool:
    """Return whether the tool wrote no file, and the agent's inbox is as a recent full run left it."""
    common_dir = git_folder.common_dir(call.folder)
    if common_dir is None:
        return True
    if call.may_have_written or call.harness.ends_subagent(call.payload):
        return False
    with log.ignoring(OSError, ValueError, LookupError, TypeError):  # the cache is missing or damaged
        with open(os.path.join(common_dir, "tur", f"{CACHE_NAME}.json"), "rb") as file:
            folder, cached_at, tags, summary = json.load(file)[call.caller_key]
        if folder == call.folder and 0 <= time.time() - cached_at < _CACHE_SECONDS:
            return bool(index_peek.current_summary(common_dir, tags) == summary)
    return False
