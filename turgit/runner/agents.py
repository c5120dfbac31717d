"""Turns `--with NAME` or `-- COMMAND` into the agents of a run."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from turgit import log, text
from turgit.checks.process import shell_arguments
from turgit.errors import EvidenceError, RunError, UsageError
from turgit.harnesses.headless import STREAMS
from turgit.harnesses.headless.base import Cost, Stream
from turgit.store import settings
from turgit.store import trust as trusted
from turgit.store.operation import WorkspaceProtocol, query
from turgit.worktrees.settings import require_trust

_ASSIGNMENT = r"[A-Za-z_]\w*="
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_PREFIX_COMMANDS = ("env", "exec", "command", "nice", "nohup")


class Agent(NamedTuple):
    name: str
    line: str
    """The command line, which is not masked."""
    arguments: Sequence[str] = ()
    """What to run. Empty if `line` is run in the shell."""
    stream: type[Stream] | None = None
    """The reader of its output, if it is a harness that the runner recognises."""
    harness_words: Sequence[str] = ()
    """That harness's arguments."""

    @property
    def cost(self) -> Cost:
        """Return when the agent reports its cost."""
        return self.stream.cost if self.stream else "unknown"

    def command(self, flags: Sequence[str], env: Mapping[str, str]) -> list[str]:
        """Return the arguments that start the agent, with these flags appended."""
        if self.arguments:
            return [*self.arguments, *flags]
        return shell_arguments(" ".join([self.line, *map(shlex.quote, flags)]), env)


def resolve(
    ws: WorkspaceProtocol,
    names: Sequence[str],
    command: Sequence[str],
    *,
    trust: bool,
    confirm: Callable[[str], bool] | None = None,
    needs_cost: bool = False,
) -> list[Agent]:
    """Return the named agents, or the one for a command. Raise if one can't or may not run here.

    `confirm` asks the user whether a built-in line may be used in this clone.
    """
    if bool(names) == bool(command):
        raise UsageError(
            "give either --with or a command, not both" if names else "no agent was given",
            f"name one with --with ({', '.join(STREAMS)}), or give its command after --",
        )
    configured = ws.run(query(settings.agent_lines)) if names else {}
    if command:
        agents = [_from_command(command, ws.env)]
    else:
        unique_names = dict.fromkeys(name.strip().lower() for name in names)
        agents = [_from_name(name, configured, ws.env) for name in unique_names]
    for agent in agents:
        if needs_cost and agent.cost == "unknown":
            able = [name for name, stream in STREAMS.items() if stream.cost != "unknown"]
            raise UsageError(
                f"--budget can't be kept with {agent.name}, which does not report its cost",
                f"use {' or '.join(able)}, or bound the run with --max-tasks or --until",
            )
    for agent in agents if names else ():
        if agent.name in configured:
            require_trust(ws.store.local, agent.line, f"agents.{agent.name}", trust, "tur run")
        else:
            _require_consent(ws, agent, trust, confirm)
    return agents


def _require_consent(
    ws: WorkspaceProtocol, agent: Agent, trust: bool, confirm: Callable[[str], bool] | None
) -> None:
    """Show a built-in line before its first use in this clone, and raise unless the user allows it."""
    if trusted.is_trusted(ws.store.local, agent.line):
        return
    notice = (
        f"the built-in line for {agent.name} lets a model edit files and run shell commands without asking:\n"
        f"{agent.line}"
    )
    if trust:
        ws.progress(f"T{notice[1:]}")
    elif not (confirm and confirm(f"T{notice[1:]}\nUse it in this clone?")):
        hint = (
            f"to allow it, add --trust; or give a line of your own: tur config write agents.{agent.name} LINE"
        )
        raise EvidenceError(notice, hint, command=agent.line)
    trusted.allow(ws.store.local, agent.line)


def _from_name(name: str, configured: Mapping[str, str], env: Mapping[str, str]) -> Agent:
    lines = settings.built_in_agent_lines() | dict(configured)
    if name not in lines:
        raise UsageError(
            f"there is no agent {text.one_line(name, 60)!r}",
            f"use one of {', '.join(lines)}, or define it: tur config write agents.NAME LINE",
        )
    agent = _recognise(Agent(name, lines[name]), _simple_command(lines[name]))
    program = _program_words(_simple_command(agent.line))[:1]
    # Any other line may start with a word of the shell, or a program that only a worktree has.
    if agent.stream and program[0] in STREAMS and "PATH=" not in agent.line:
        _find_program(program[0], env, f"install it, or give its path: tur config write agents.{name} LINE")
    return agent


def _from_command(command: Sequence[str], env: Mapping[str, str]) -> Agent:
    program = _find_program(command[0], env, "give a program on the PATH, or its path, after --")
    agent = Agent(_program_name(command[0]), shlex.join(command), [program, *command[1:]])
    if agent.name == "sh" and len(command) == 3 and command[1] == "-c":
        found = _recognise(Agent(agent.name, command[2].strip()), _simple_command(command[2]))
    else:
        found = _recognise(agent, command)
    return found._replace(name=found.stream.name) if found.stream else agent


def _find_program(name: str, env: Mapping[str, str], hint: str) -> str:
    """Return a program's absolute path, since it runs in another folder."""
    path = shutil.which(name, path=env.get("PATH"))
    if path is None:
        problem = "can't be run: it is not executable" if os.path.isfile(name) else "was not found"
        raise RunError(f"the command {name} {problem}", hint)
    return os.path.abspath(path)


def _program_name(path: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", os.path.basename(path).lower())


def _simple_command(line: str) -> list[str]:
    """Return the words of a shell line that is one command, so that flags can be appended. Otherwise none."""
    if not re.search(r"[;&|<>()`#\n]", re.sub(_QUOTED, "", line.strip(), flags=re.DOTALL)):
        with log.ignoring(ValueError):
            return shlex.split(line)
    return []


def _program_words(words: Sequence[str]) -> Sequence[str]:
    """Return a command from its program on, without what precedes that, such as `env NAME=VALUE`."""
    for position, word in enumerate(words):
        if not re.match(_ASSIGNMENT, word) and _program_name(word) not in _PREFIX_COMMANDS:
            return words[position:]
    return []


def _recognise(agent: Agent, words: Sequence[str]) -> Agent:
    """Return the agent with its stream, if the words start a harness that can print one."""
    words = _program_words(words)
    stream = STREAMS.get(_program_name(words[0])) if words else None
    if stream and stream.can_stream(words[1:]):
        return agent._replace(stream=stream, harness_words=words[1:])
    return agent
