"""Records each addition to a file that is not turgit's, so that uninstalling removes exactly those."""

from __future__ import annotations

import json
import os
import re
from typing import NamedTuple

from turgit.errors import StoreError
from turgit.setup.git_hooks import disk
from turgit.setup.git_hooks.layout import Layout


class Edit(NamedTuple):
    """One addition: text in a file, or a new folder."""

    path: str  # relative to the git folder, so that the repository can move
    text: str  # what was added; nothing for a folder
    created: bool


class Journal:
    """Makes additions to files, and keeps the list of them in `edits.json` beside the shims."""

    def __init__(self, layout: Layout) -> None:
        self.root = layout.repo.common_dir
        self.path = os.path.join(layout.shims_folder, "edits.json")
        try:
            self.edits = [Edit(*row) for row in json.loads(disk.read_to_edit(self.path) or "[]")]
        except (ValueError, TypeError) as error:
            raise StoreError(f"{self.path} is damaged", "delete it, and run the command again") from error

    def make_folder(self, folder: str) -> None:
        """Create a folder and its missing parents, and record each."""
        if not os.path.lexists(folder):
            self.make_folder(os.path.dirname(folder))
            self._record(folder, "", created=True)
            os.mkdir(folder)

    def insert(self, path: str, text: str, mode: int = 0o666) -> None:
        """Add text at the top of a file, below a `#!` or `---` line, and record that. A missing file is created."""
        self.make_folder(os.path.dirname(path))
        old = disk.read_to_edit(path)
        head = re.match(r"\ufeff?(#!.*\n?|(\s*#.*\n)*\s*---.*\n?)?", old)
        cut = head.end() if head else 0
        if head and head[1] and not head[1].endswith("\n"):
            text = "\n" + text
        self._record(path, text, created=not os.path.exists(path))
        disk.write(path, old[:cut] + text + old[cut:], mode)

    def hide(self, relative_path: str) -> None:
        """List a file in `.git/info/exclude`, to keep it out of `git status`."""
        pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", relative_path.replace(os.sep, "/"))
        exclude = os.path.join(self.root, "info", "exclude")
        text = f"# until `tur hook uninstall`\n/{pattern}\n"
        if text not in disk.read(exclude):
            self.insert(exclude, text)

    def undo(self) -> None:
        """Remove every recorded addition, the latest first."""
        for edit in reversed(self.edits):
            path = os.path.normpath(os.path.join(self.root, edit.path))
            if edit.text:
                remove_text(path, edit.text, edit.created)
            else:
                disk.remove_if_empty(path)
        self.edits = []
        disk.remove(self.path)

    def _record(self, path: str, text: str, created: bool) -> None:
        """Add an entry to the journal, and save it."""
        same_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(self.root)[0]
        edit = Edit(os.path.relpath(path, self.root) if same_drive else path, text, created)
        if edit not in self.edits:
            self.edits.append(edit)
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            disk.write(self.path, json.dumps(self.edits, indent=1) + "\n")


def remove_text(path: str, text: str, created: bool) -> None:
    """Remove added text from a file. With `created`, delete the file if nothing else is left in it."""
    old = disk.read(path)
    new = old.replace(text, "", 1).replace(text.replace("\n", "\r\n"), "", 1)
    if new == old:
        return
    if created and not new:
        os.remove(path)
    else:
        disk.write(path, new)
