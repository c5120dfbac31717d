"""`tur setup github-actions`: writes the workflow that checks claims, and the one that runs the plan."""

from __future__ import annotations

import json
import re
from functools import partial

from turgit import git, resources, text
from turgit.errors import NotARepositoryError, UsageError, ValidationError
from turgit.privacy import outgoing
from turgit.runtime.workspace import Workspace
from turgit.setup.harness import SetupResult, edits
from turgit.sync import remote_config

TARGET = "github-actions"
_HEADER = (
    "# Written by `tur setup github-actions` ({digest}). Once you edit it, that command leaves it alone.\n"
)
_EXAMPLE = "tur setup github-actions --install git+https://HOST/OWNER/turgit.git"


def run(ws: Workspace, spec: str | None, remove: bool) -> SetupResult:
    """Write or remove both workflows. `spec` is what they give to `pip install`."""
    root = ws.repo.worktree
    if root is None:
        raise NotARepositoryError("there is no worktree here to set up", "run it inside a checkout")
    requirement = "" if remove else _requirement(spec)
    shared = remote_config.configured(ws.repo)
    state_ref = shared.ref if shared else git.STATE_REF
    if not re.fullmatch(r"[\w./-]+", state_ref):
        raise ValidationError(
            f"a workflow can't name the state's ref {state_ref}", "use only letters, digits and ./_-"
        )
    planned = []
    for name in ("claims", "run"):
        body = resources.read("hooks", f"workflow-{name}.yml").replace("STATE_REF", state_ref)
        body = body.replace("INSTALL_SPEC", json.dumps(requirement))
        path = f".github/workflows/tur-{name}.yml"
        planned.append(edits.Edit(path, partial(_replaced, ws, path, _with_header(body)), _without_ours))
    files = edits.apply(root, planned, remove, ws.store.local)
    notes = [
        "Commit and push both files, and make the job `claims` a required check.",
        "Add two secrets: your agent's key, such as ANTHROPIC_API_KEY, and TUR_GITHUB_TOKEN. See tur-run.yml.",
    ]
    if shared is None or shared.name != "origin":
        notes.append("The jobs read the plan from the code's own repository: tur sync --remote origin")
    return {"target": TARGET, "removed": remove, "files": files, "notes": [] if remove else notes}


def _requirement(spec: str | None) -> str:
    """Return the argument for `pip install`, given a git URL or a wheel."""
    if not spec:
        raise UsageError("the workflows need a git URL or a wheel to install turgit from", _EXAMPLE)
    if re.search(r"://[^/]*:[^/]*@", spec) or outgoing.mask(spec) != spec:
        raise UsageError("--install has a password or a token, which would be committed", _EXAMPLE)
    if "${{" in spec or spec.startswith("-") or not spec.isprintable():
        raise UsageError("--install is no git URL and no wheel", _EXAMPLE)
    spec = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", spec)
    is_git_url = re.match(r"(?:https?|ssh|git|file)://", spec) and not re.search(
        r"\.(?:whl|zip|tar\.gz)(?:[#?].*)?$", spec
    )
    return f"git+{spec}" if is_git_url else spec


def _with_header(body: str) -> str:
    return _HEADER.format(digest=text.hex_digest(body.encode(errors="replace"))[:12]) + body


def _without_ours(current: str) -> str:
    """Return no text for a file that this command wrote and nobody has edited, and otherwise its own text."""
    content = current.replace("\r\n", "\n")
    return "" if content == _with_header(content.partition("\n")[2]) else current


def _replaced(ws: Workspace, path: str, new: str, current: str) -> str:
    if _without_ours(current):
        ws.warn(f"{path} was edited, and stays as it is; to write it anew, delete it first")
        return current
    return current if current.replace("\r\n", "\n") == new else new
