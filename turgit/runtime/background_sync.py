"""The entry point of the background sync. Its arguments are the agent's id, and the seconds to wait first."""

from __future__ import annotations

import os
import sys

from turgit import log
from turgit.errors import TurError
from turgit.runtime.workspace import Workspace
from turgit.sync import background_worker
from turgit.sync.failures import RemoteUnreachable

if __name__ == "__main__":
    with log.ignoring(TurError, RemoteUnreachable):  # it is recorded, and `tur status` shows it
        background_worker.serve(Workspace(os.getcwd(), sys.argv[1]).store, float(sys.argv[2]))
