"""`tur export`: the whole state as a list of JSON objects."""

from __future__ import annotations

import base64

from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES
from turgit.model.kind import SCHEMA_BASE, Doc
from turgit.store import attachments
from turgit.store.operation import query
from turgit.store.view import View

FILE_SCHEMA = SCHEMA_BASE + "file.v1.json"


@query
def export_state(view: View, *, at: str | None = None) -> list[Doc]:
    """Return every document, followed by the settings files and attachments."""
    docs = [doc for kind in KINDS.values() for doc in view.scan(kind)]
    for path in ROOT_FILES:
        source, content = view.file(path)
        if content and path != FORMAT_FILE:
            docs.append({"$schema": FILE_SCHEMA, "path": path, "text": source})
    if view.commit:
        objects = view.objects()
        for path, blob in objects.files(view.commit, attachments.FOLDER):
            encoded = base64.b64encode(objects.blob(blob)).decode()
            docs.append({"$schema": FILE_SCHEMA, "path": path, "base64": encoded})
    for reason in view.damage().values():
        view.warn(f"not exported, since it is damaged: {reason}")
    return docs
