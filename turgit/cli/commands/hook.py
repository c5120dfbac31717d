"""The `tur hook` commands."""

from __future__ import annotations

import click

from turgit.cli.command import Call, Group, Output, define
from turgit.cli.style import table
from turgit.hooks import run as runner
from turgit.setup import init
from turgit.setup.git_hooks import server
from turgit.setup.git_hooks.status import HookStatus

command = Group("hook", help="Install, remove and inspect the git hooks.")
_server = click.option(
    "--server", "on_server", is_flag=True, help="The pre-receive hook, in a repository that others push to."
)


def _as_table(hooks: list[HookStatus]) -> Output:
    rows = [
        [hook["hook"], "yes" if hook["fires"] else "no", hook["via"] or "", hook["problem"] or ""]
        for hook in hooks
    ]
    return Output(hooks, lambda: table(["HOOK", "FIRES", "VIA", "PROBLEM"], rows))


@define("install", "tur hook install", command)
@_server
def install(call: Call, on_server: bool) -> Output:
    """Install the git hooks, and keep any existing hooks working."""
    if on_server:
        return _as_table(server.install(call.here().repo))
    return _as_table(init.install_hooks(call.here()))


@define("uninstall", "tur hook uninstall", command)
@_server
def uninstall(call: Call, on_server: bool) -> Output:
    """Remove the hooks, and put back what was there before."""
    if on_server:
        return Output(server.uninstall(call.here().repo), "Removed the hooks.")
    return Output(init.uninstall_hooks(call.here()), "Removed the hooks.")


@define("list", "tur hook list", command)
def list_(call: Call) -> Output:
    """Show which hooks git will really run."""
    hooks = init.inspect_hooks(call.here().repo)
    for problem in init.hook_problems(hooks):
        call.ws.warn(problem)
    return _as_table(hooks)


@define("run", "tur hook run pre-commit", command)
@click.argument("args", metavar="NAME [ARG]...", nargs=-1)
def run(call: Call, args: tuple[str, ...]) -> None:
    """Run one hook, as git, a hook manager or a harness does."""
    click.get_current_context().exit(runner.main(args))
