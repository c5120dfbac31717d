"""Removes a purged text from the files that turgit keeps on this machine."""

from __future__ import annotations

import contextlib
import glob
import os

from turgit.errors import StoreError
from turgit.store import limits, log_files
from turgit.store.local import Local, Record
from turgit.sync.purge.scrub import MARK, Scrubber, as_bytes, as_text

_BLOCK_BYTES = 8 * limits.MIB
# Longer than the longest text, even when that is quoted as JSON twice.
_OVERLAP_BYTES = limits.MIB
_DRAFTS = ("edit-*.yaml", "tmp_*")


def scrub_records(local: Local, scrubber: Scrubber, dry_run: bool = False) -> list[str]:
    """Replace the text in the local records, whose ids must keep matching the state's. Return their paths."""
    found = []
    for file in glob.glob("*.json", root_dir=local.folder):
        declared: Record[dict[str, object]] = Record(file.removesuffix(".json"))
        record = local.read(declared)
        if record == scrubber.value(record, numbers=False):
            continue
        found.append(local.path(file))
        if not dry_run:
            with local.edit(declared) as record:
                changed = scrubber.value(record, numbers=False)
                record.clear()
                record.update(changed)
    return found


def scrub_logs(local: Local, scrubber: Scrubber, dry_run: bool = False) -> list[str]:
    """Replace the text in logs, prompts and drafts, and in their names. Return their new paths."""
    paths = log_files.private_files(local)
    for pattern in _DRAFTS:
        paths += map(local.path, glob.glob(pattern, root_dir=local.folder))
    found = []
    for path in filter(os.path.isfile, paths):
        folder, name = os.path.split(path)
        stem, extension = os.path.splitext(name)
        new_path = os.path.join(folder, scrubber.text(stem) + extension)
        try:
            with contextlib.suppress(FileNotFoundError):  # an agent's prompt goes when the agent ends
                if _overwrite(path, scrubber, dry_run) or new_path != path:
                    found.append(new_path)
                if new_path != path and not dry_run:
                    os.replace(path, new_path)
        except OSError as error:
            raise StoreError(
                f"can't remove the text from {path}: {error.strerror}", "delete that file, and try again"
            ) from None
    return found


def _overwrite(path: str, scrubber: Scrubber, dry_run: bool) -> bool:
    """Overwrite the text in place, and return whether the file held it.

    The file keeps its length and its inode, so a running agent's log goes on where it was.
    """
    held = False
    with open(path, "r+b") as file:
        for offset in range(0, os.path.getsize(path), _BLOCK_BYTES):
            file.seek(offset)
            block = as_text(file.read(_BLOCK_BYTES + _OVERLAP_BYTES))
            position = offset
            previous_end = 0
            for start, end in scrubber.spans(block):
                if dry_run:
                    return True
                held = True
                position += len(as_bytes(block[previous_end:start]))
                length = len(as_bytes(block[start:end]))
                file.seek(position)
                position += file.write(MARK.encode().ljust(length, b"*")[:length])
                previous_end = end
    return held
