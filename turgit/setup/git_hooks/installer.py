"""Installs and uninstalls the git hooks. Each hook gets one route and loses the others, so that it fires once."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from turgit import log
from turgit.errors import StoreError
from turgit.git import Repo
from turgit.runtime import ref_hook
from turgit.setup.git_hooks import config_route, disk, file_route, lefthook, line_route, shims, status
from turgit.setup.git_hooks.journal import Journal, remove_text
from turgit.setup.git_hooks.layout import HOOKS, Layout
from turgit.store.local import Local


def install(repo: Repo) -> list[status.HookStatus]:
    """Install every hook that can be installed, and return the status of all. It is safe to repeat."""
    with _install_lock(repo):
        layout = Layout(repo)
        journal = Journal(layout)
        if _prefers_config(layout):
            log.debug("installing the hooks in git's config")
            wanted = [hook for hook in HOOKS if not status.find_user_call(layout, hook)]
            _remove_scripts(layout, journal)
            for hook in HOOKS:
                if hook in wanted:
                    config_route.add(layout, hook)
                else:
                    config_route.remove(layout, hook)
        elif layout.private or (layout.in_worktree and status.can_hold_hooks(layout)):
            log.debug("installing the hooks as scripts in %s", layout.folder)
            _add_scripts(layout, journal)
    return status.inspect(repo)


def uninstall(repo: Repo) -> list[status.HookStatus]:
    """Put hooks and config back as they were, in all worktrees, and return the hooks' status."""
    with _install_lock(repo):
        layout = Layout(repo)
        _remove_scripts(layout, Journal(layout))
        for hook in HOOKS:
            config_route.remove(layout, hook)
        ref_hook.remove(Local(repo.local_dir))
        disk.remove_if_empty(layout.shims_folder)
    return status.inspect(repo)


def _prefers_config(layout: Layout) -> bool:
    """Return whether to use git's config. Files work with any git, so they win unless a tool may replace them."""
    contested = (
        not layout.private
        or _husky_folder(layout)
        or lefthook.configs(layout.repo.worktree)
        or any(lefthook.is_script(layout.slot(hook)) or config_route.is_set(layout, hook) for hook in HOOKS)
    )
    return bool(contested) and layout.runs_config_hooks


def _husky_folder(layout: Layout) -> str | None:
    """Return the worktree's `.husky` folder, whose scripts take over at the next `npm install`."""
    folder = os.path.join(layout.repo.worktree, ".husky") if layout.repo.worktree else None
    return folder if folder and os.path.isdir(folder) and not os.path.islink(folder) else None


def _add_scripts(layout: Layout, journal: Journal) -> None:
    """Install each hook as a shim in the hooks folder, or as a line in the script that is there."""
    prelude = _add_lefthook_setting(layout, journal) if layout.private else ""
    husky_folder = _husky_folder(layout)
    for hook in HOOKS:
        slot = layout.slot(hook)
        config_route.remove(layout, hook)
        if status.find_user_call(layout, hook):
            _remove_shims(layout, hook)
            continue
        shims.write(line_route.shim_path(layout, hook), hook, prelude, shims.template("as-sourced"))
        if not layout.private:
            _add_line(layout, journal, slot, hook, layout.husky)
            continue
        if lefthook.is_script(slot) and not line_route.obstacle(slot, husky=False):
            file_route.restore(layout.folder, hook)  # lefthook renamed any shim of ours to `.old`
            if not lefthook.sources_ours(slot, hook):
                _add_line(layout, journal, slot, hook, husky=False)
        elif not (disk.is_executable(slot) and line_route.has_line(slot, hook)):
            journal.make_folder(layout.folder)
            file_route.place(slot, hook, prelude)
        if husky_folder:
            _add_line(layout, journal, os.path.join(husky_folder, hook), hook, husky=True)
    for folder in _private_folders(layout):
        file_route.link_siblings(folder)


def _add_line(layout: Layout, journal: Journal, script: str, hook: str, husky: bool) -> None:
    """Add the line that sources the shim to a script, or create the script. Skip one that can't take it."""
    if (
        line_route.has_line(script, hook)
        or line_route.obstacle(script, husky)
        or status.calls_gate(script, hook)
    ):
        return
    if os.path.exists(script):
        journal.insert(script, line_route.line_for(hook))
    else:
        journal.hide(os.path.relpath(script, layout.repo.worktree))
        shebang = "" if husky else "#!/bin/sh\n"
        journal.insert(script, shebang + line_route.line_for(hook), 0o777)


def _add_lefthook_setting(layout: Layout, journal: Journal) -> str:
    """Set lefthook's `rc` in every worktree. Return the shell code that sets it in worktrees made later."""
    prelude = ""
    for worktree in layout.worktrees():
        setting = lefthook.setting_for(worktree)
        if not setting:
            continue
        path = os.path.join(worktree, setting.local)
        if setting.text not in disk.read(path):
            if not os.path.exists(path):
                journal.hide(setting.local)
            journal.insert(path, setting.text)
        if worktree == layout.repo.worktree or not prelude:
            prelude = shims.template(
                "seed-lefthook", config=setting.config, local=setting.local, setting=setting.text
            )
            journal.hide(setting.local)
    return prelude


def _remove_scripts(layout: Layout, journal: Journal) -> None:
    """Remove all shims, added lines and lefthook settings. Entries in git's config stay."""
    for hook in HOOKS:
        _remove_shims(layout, hook)
    for folder in _private_folders(layout):
        file_route.link_siblings(folder)
        for path in (os.path.join(folder, name) for name in disk.names_in(folder)):
            if lefthook.is_script(path):
                remove_text(path, lefthook.GENERATED_LINE + "\n", created=False)
    journal.undo()
    for worktree in layout.worktrees():  # the shims wrote these settings, so the journal lacks them
        for name in lefthook.configs(worktree, ("-local",)):
            for text in (lefthook.YAML_SETTING, lefthook.TOML_SETTING):
                remove_text(os.path.join(worktree, name), text, created=True)


def _remove_shims(layout: Layout, hook: str) -> None:
    """Remove one hook's shims, and restore the hook that they displaced."""
    disk.remove(line_route.shim_path(layout, hook))
    for folder in _private_folders(layout):
        file_route.restore(folder, hook)


def _private_folders(layout: Layout) -> set[str]:
    """Return the folders that may hold shims. `core.hooksPath` may have been set since they were written."""
    folders = {layout.folder, os.path.realpath(layout.default_folder)}
    return {folder for folder in folders if disk.is_inside(folder, layout.repo.common_dir)}


@contextmanager
def _install_lock(repo: Repo) -> Iterator[None]:
    """Hold the lock for changing hooks. Two installers at once could displace each other's shim."""
    try:
        with Local(repo.local_dir).lock("hooks"):
            yield
    except OSError as error:
        raise StoreError(
            f"can't change the git hooks: {error}",
            "make that path readable and writable, and run the command again",
        ) from error
