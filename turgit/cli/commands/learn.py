"""The `tur learn` command."""

from __future__ import annotations

from typing import Any

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define, ignored
from turgit.cli.commit_flag import commit_flag
from turgit.errors import UsageError
from turgit.memory import learning, model_answers


@define(
    "learn",
    'tur learn "The clock fixture hides token expiry." --type insight --file tests/conftest.py',
    None,
    ignored("--force", "--allow-conflict", is_flag=True),
)
@click.argument("content", metavar="[TEXT]", type=params.TEXT, required=False)
@click.option("--type", metavar="T", help="fact, preference, event, axiom, insight (default) or core.")
@click.option("--scope", metavar="S", help="incarnation (default: this repo), universal, user or persona.")
@click.option("--tag", "tags", type=params.TEXT, multiple=True, help="Repeatable.")
@click.option("--confidence", type=float, metavar="0-1", help="Default: 1.")
@click.option(
    "--file",
    metavar="F",
    shell_complete=params.complete_path,
    help="Mark the memory as stale when this file changes.",
)
@click.option("-s", "--supersedes", metavar="ID", help="The memory that this one replaces.")
@commit_flag
def command(call: Call, content: str | None, commit: list[str], **options: Any) -> Output:
    """Save a memory for later sessions. With --commit, the flags supply defaults for each entry."""
    if content is not None and call.as_json and not commit:
        payload = params.JSON_TEXT.convert(content, None, None) if content.endswith(".json") else content
        if model_answers.is_batch(payload):
            content = None
            commit = [payload]
        else:
            entry = model_answers.one_memory(payload)
            if entry:
                content = entry["content"]
                options = {name: entry.get(name, value) for name, value in options.items()}
    if commit and content is None:
        defaults = _defaults(options)
        entries = [{**defaults, **entry} for entry in model_answers.memories(commit)]
        memories = call.run(learning.learn_many, entries)
        return Output(memories, f"Stored {text.plural(len(memories), 'memory')}.")
    if commit or content is None:
        raise UsageError("give the text of one memory, or a batch with --commit", "see: tur learn --help")
    memory = call.run(learning.learn, content=content, **options)
    return Output(memory, f"Learned {memory['id']} ({memory['type']}, {memory['scope']}).")


def _defaults(options: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that were given, as defaults for the entries of a batch."""
    if options["supersedes"]:
        raise UsageError("--supersedes is for one memory", 'give that entry a "supersedes" of its own')
    flags = {**options, "tags": list(options["tags"]) or None}
    return {name: value for name, value in flags.items() if value is not None}
