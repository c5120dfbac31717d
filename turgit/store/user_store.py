"""The user's own store, for what spans projects: a bare repository that no project's sync ever sees."""

from __future__ import annotations

import os
from collections.abc import Mapping

from turgit import git
from turgit.errors import StoreError
from turgit.git import Repo


def path(env: Mapping[str, str]) -> str:
    """Return the folder of the user's store: under TUR_HOME, or else the platform's data folder."""
    home = env.get("TUR_HOME")
    if not home:
        import platformdirs

        home = platformdirs.user_data_dir("turgit", appauthor=False)
    return os.path.abspath(os.path.join(os.path.expanduser(home), "store.git"))


def open_repo(env: Mapping[str, str], create: bool) -> Repo | None:
    """Open the user's store. If it doesn't exist, create it or return None, as `create` says."""
    folder = path(env)
    env = git.without_repository(env)
    if not os.path.isdir(folder):
        if not create:
            return None
        _create(folder, env)
    return Repo(folder, {**env, "GIT_DIR": folder})


def _create(folder: str, env: Mapping[str, str]) -> None:
    """Create the bare repository under a temporary name and rename it, since another process may do the same."""
    import shutil

    hint = "set TUR_HOME to a folder that you can write to"
    try:
        os.makedirs(os.path.dirname(folder), exist_ok=True)
        draft = os.path.join(os.path.dirname(folder), f"tmp_{os.urandom(6).hex()}")
        os.mkdir(draft, 0o700)
        try:
            made = git.run(["init", "--quiet", "--bare", "--template="], draft, env)
            if not made.ok:
                raise StoreError(f"can't create {folder}: {made.error}", hint)
            os.rename(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        if not os.path.isdir(folder):
            raise StoreError(f"can't create {folder}: {error.strerror}", hint) from error
