"""The `tur completion` command."""

from __future__ import annotations

import click
from click.shell_completion import get_completion_class

from turgit.cli.command import Call, Output, define


@define("completion", 'eval "$(tur completion bash)"\ntur completion fish | source')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(call: Call, shell: str) -> Output:
    """Print a shell completion script for commands, flags and task ids."""
    completion_class = get_completion_class(shell)
    root = click.get_current_context().find_root().command
    assert completion_class is not None
    scripts = (
        completion_class(root, {}, name, f"_{name.upper().replace('-', '_')}_COMPLETE").source()
        for name in ("tur", "tur-adm")
    )
    script = "\n".join(scripts)
    return Output({"shell": shell, "script": script}, script)
