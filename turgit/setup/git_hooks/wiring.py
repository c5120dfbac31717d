"""Chooses a route for each gate, and clears the others so that it fires once."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from turgit.errors import StoreError
from turgit.git import Repo
from turgit.setup.git_hooks import config, disk, files, lefthook, lines, report, shims
from turgit.setup.git_hooks.journal import Journal, take_out
from turgit.setup.git_hooks.layout import HOOKS, Layout
from turgit.store.local import Local


def wire(repo: Repo) -> None:
    with _changing(repo):
        layout = Layout(repo)
        journal = Journal(layout)
        if _prefers_config(layout):
            wanted = [hook for hook in HOOKS if not report.by_user(layout, hook)]
            _remove_scripts(layout, journal)
            for hook in HOOKS:
                (config.add if hook in wanted else config.remove)(layout, hook)
        elif layout.private or (layout.in_worktree and report.can_hold_hooks(layout)):
            _add_scripts(layout, journal)


def unwire(repo: Repo) -> None:
    with _changing(repo):
        layout = Layout(repo)
        _remove_scripts(layout, Journal(layout))
        for hook in HOOKS:
            config.remove(layout, hook)
        disk.remove_if_empty(layout.home)


def _prefers_config(layout: Layout) -> bool:
    """Files work with any git, an editor's own too, so they come first where nobody will evict them."""
    contested = (
        not layout.private
        or _husky_folder(layout)
        or lefthook.configs(layout.repo.worktree)
        or any(lefthook.is_script(layout.slot(hook)) or config.is_set(layout, hook) for hook in HOOKS)
    )
    return bool(contested) and layout.runs_config_hooks


def _husky_folder(layout: Layout) -> str | None:
    """The scripts of a husky that will take over at the next `npm install`."""
    folder = os.path.join(layout.repo.worktree, ".husky") if layout.repo.worktree else None
    return folder if folder and os.path.isdir(folder) and not os.path.islink(folder) else None


def _add_scripts(layout: Layout, journal: Journal) -> None:
    prelude = _add_lefthook_setting(layout, journal) if layout.private else ""
    for hook in HOOKS:
        slot = layout.slot(hook)
        config.remove(layout, hook)
        if report.by_user(layout, hook):
            _remove_shims(layout, hook)
            continue
        shims.write(lines.script(layout, hook), hook, prelude, shims.fill("as-sourced"))
        if not layout.private:
            _add_line(layout, journal, slot, hook, layout.husky)
            continue
        if lefthook.is_script(slot) and not lines.obstacle(slot, husky=False):
            files.restore(layout.folder, hook)  # lefthook renamed any shim of ours to `.old`
            if not lefthook.sources_ours(slot, hook):
                _add_line(layout, journal, slot, hook, husky=False)
        elif not (disk.is_executable(slot) and lines.is_in(slot, hook)):
            journal.make_folder(layout.folder)
            files.place(slot, hook, prelude)
        if folder := _husky_folder(layout):
            _add_line(layout, journal, os.path.join(folder, hook), hook, husky=True)
    for folder in _private_folders(layout):
        files.link_siblings(folder)


def _add_line(layout: Layout, journal: Journal, script: str, hook: str, husky: bool) -> None:
    if lines.is_in(script, hook) or lines.obstacle(script, husky) or report.calls_gate(script, hook):
        return
    if os.path.exists(script):
        journal.insert(script, lines.line(hook))
    else:
        journal.hide(os.path.relpath(script, layout.repo.worktree))
        journal.insert(script, ("" if husky else "#!/bin/sh\n") + lines.line(hook), 0o777)


def _add_lefthook_setting(layout: Layout, journal: Journal) -> str:
    """Set lefthook's `rc` in every worktree. Returns the shell code that does so in those made later."""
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
            prelude = shims.fill(
                "seed-lefthook", config=setting.config, local=setting.local, setting=setting.text
            )
            journal.hide(setting.local)
    return prelude


def _remove_scripts(layout: Layout, journal: Journal) -> None:
    for hook in HOOKS:
        _remove_shims(layout, hook)
    for folder in _private_folders(layout):
        files.link_siblings(folder)
        for path in (os.path.join(folder, name) for name in disk.names_in(folder)):
            if lefthook.is_script(path):
                take_out(path, lefthook.GENERATED_LINE + "\n", created=False)
    journal.undo()
    for worktree in layout.worktrees():  # those that the shims seeded
        for name in lefthook.configs(worktree, ("-local",)):
            for text in (lefthook.YAML_SETTING, lefthook.TOML_SETTING):
                take_out(os.path.join(worktree, name), text, created=True)


def _remove_shims(layout: Layout, hook: str) -> None:
    disk.remove(lines.script(layout, hook))
    for folder in _private_folders(layout):
        files.restore(folder, hook)


def _private_folders(layout: Layout) -> set[str]:
    """The folders that may hold our shims. `core.hooksPath` may have been set since they were written."""
    folders = {layout.folder, os.path.realpath(layout.default_folder)}
    return {folder for folder in folders if disk.is_inside(folder, layout.repo.common_dir)}


@contextmanager
def _changing(repo: Repo) -> Iterator[None]:
    """Queue installers: two at once could displace each other's shim, and lose the user's hook to it."""
    try:
        with Local(repo.local_dir).lock("hooks"):
            yield
    except OSError as error:
        raise StoreError(
            f"can't change the git hooks: {error}",
            "make that path readable and writable, and run the command again",
        ) from error
