"""The `tur sleep` command."""

from __future__ import annotations

import os
from typing import Any

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.cli.commit_flag import commit_flag
from turgit.memory import model_answers, transcript
from turgit.session import sleep
from turgit.store import limits


@define(
    "sleep", 'tur sleep -n "Tokens rotate now. The docs are still to do."\ntur sleep --commit answer.json'
)
@click.argument("log", required=False)
@click.option("-n", "--note", type=params.TEXT, help="A note for the top of the session's summary.")
@commit_flag
@click.option(
    "--session", "--session-id", "session_id", metavar="ID", help="The session that the memories are from."
)
@params.budget
def command(call: Call, log: str | None, commit: list[str], **options: Any) -> Output:
    """End your session, and save a summary for the next one.

    You keep your tasks until their leases expire. The command prints a prompt that asks what is worth remembering.
    LOG is a transcript to take memories from: a file, `-`, or the text itself.
    """
    memories: Any = model_answers.memories(commit) if commit else None
    slept = call.run(sleep.run, memories=memories, transcript=_transcript(log or ""), **options)
    lines = [f"Session {slept['session_id']} has ended."]
    if commit:
        lines.append(f"Stored {text.plural(len(slept['memories']), 'memory')}.")
    elif slept["delegation"]:
        lines.append(f"\n{slept['delegation']['prompt']}")
    else:
        lines.append(slept["epilogue"])
    return Output(slept, "\n".join(filter(None, lines)))


def _transcript(log: str) -> str:
    """Return the transcript that the LOG argument stands for: stdin, a file, or the text itself."""
    if log == "-":
        return params.read_stdin(limits.IMPORT)[-transcript.MAX_BYTES :]
    looks_like_file = len(log.split()) == 1 and (
        log.lower().endswith((".jsonl", ".json", ".txt", ".log", ".md")) or os.path.isabs(log)
    )
    if looks_like_file or (len(log) < 4096 and os.path.isfile(log)):
        return transcript.load(log)
    return log
