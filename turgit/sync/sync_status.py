"""Reports how far this clone is from the remote, for `tur status`, the report and `tur doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.git import FETCHED_REF, STATE_REF
from turgit.model.team import CONFLICT
from turgit.store.operation import query
from turgit.store.view import View
from turgit.sync import record, remote_config

if TYPE_CHECKING:
    from turgit.model.results import SyncStatus


@query
def status(view: View) -> SyncStatus:
    """Return what is unsynced or unconfirmed as of the last sync. It doesn't contact the remote."""

    sharing = remote_config.sharing(view.repo)
    shared = sharing.remote
    saved = view.local.read(record.RECORD) if shared or sharing.awaited else {}
    count = ""
    if shared:
        tip = saved.get("tip", FETCHED_REF)
        exclude = [f"^{tip}"] if tip else []
        count = view.repo.run("rev-list", "--count", "--ignore-missing", STATE_REF, *exclude, "--").text
    return {
        "remote": shared.label if shared else None,
        "ref": shared.ref if shared else None,
        "unsynced": int(count or 0),
        "unconfirmed": list(saved.get("unconfirmed", {})),
        "last_sync": saved.get("at"),
        "last_error": record.why_unshared(view.local, sharing) or saved.get("error"),
        "read_only": bool(shared and shared.read_only),
        "conflicts": view.count(CONFLICT),
    }


def describe(sync: SyncStatus) -> str:
    """Return the sync status as one line of text."""
    if sync["remote"] is None:
        if sync["last_error"]:
            return f"not shared: {sync['last_error']}"
        return "local only; `tur sync` shares it"
    if sync["read_only"]:
        line = f"only reads from {sync['remote']}"
    elif sync["unsynced"]:
        line = f"{text.plural(sync['unsynced'], 'unsynced commit')} for {sync['remote']}"
    else:
        line = f"all pushed to {sync['remote']}"
    if sync["unconfirmed"]:
        line += f"; unconfirmed claims: {text.list_first(sync['unconfirmed'])}"
    if sync["last_error"]:
        line += f"; the last try failed: {sync['last_error']}"
    return line
