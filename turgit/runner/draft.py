"""`tur draft`: has an agent write a plan in a throwaway worktree, and sends back what the plan check finds."""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple, TypedDict

from turgit import git, log, text, times
from turgit.errors import RunError, TurError, UsageError, ValidationError
from turgit.exchange import importer, source_files
from turgit.exchange.batch import Batch
from turgit.harnesses.headless import events
from turgit.model.run import ATTEMPT, Attempt, AttemptOutcome
from turgit.model.task import RUNNER_AGENT_PREFIX
from turgit.plans import analysis, markdown_reader
from turgit.plans.analysis import Analysis
from turgit.privacy import outgoing
from turgit.runner import agent_process, planner_prompt
from turgit.runner.agent_process import Ending, Job
from turgit.runner.agents import Agent
from turgit.runner.planner_prompt import PLAN_FILE
from turgit.runtime import assignments
from turgit.store import log_files, settings
from turgit.store.operation import Reach, WorkspaceProtocol, write
from turgit.store.transaction import Transaction
from turgit.supervise import runs
from turgit.worktrees import throwaway

_MAX_CORRECTIONS = 2
_MAX_FINDINGS = 30
_DOCUMENTATION = re.compile(
    r"\.(md|mdx|markdown|rst|adoc)$|(^|/)(readme|changelog|changes|news)(\.txt)?$|^docs?/(.*(/|\*|\.txt))?$",
    re.IGNORECASE,
)
_OUTCOME_OF_CAUSE: dict[str | None, AttemptOutcome] = {
    "limit": "limited",
    "outage": "limited",
    "stalled": "timed_out",
    "timed_out": "timed_out",
    "stopped": "stopped",
}


class Request(NamedTuple):
    """What to draft, and where to put it."""

    goal: str
    output: str
    existing: tuple[str, str] | None = None
    """The name and the text of a plan to rewrite."""
    existing_titles: Sequence[str] = ()
    """The titles of that plan's tasks, if it could be read. The draft must keep them."""
    timeout_seconds: float | None = None


class Drafted(TypedDict):
    """The result of `tur draft`."""

    path: str
    tasks: int
    """As many as `tur import` reports, so headings count."""
    headings: int
    analysis: Analysis
    protected: dict[str, list[str]]
    """The protected files that each task lists, and so may change without an approval."""
    warnings: list[str]
    attempts: list[str]
    cost_usd: float | None


class _Checked(NamedTuple):
    """A draft that imports."""

    source: str
    tasks: list[importer.TaskSummary]
    analysis: Analysis
    protected: dict[str, list[str]]
    remarks: list[str]


def require_free(output: str) -> None:
    """Raise unless a new file can be written at this path, before an agent is paid to write it."""
    if os.path.lexists(output):
        raise UsageError(f"{output} exists already", f"name another file: -o {next(_free_names(output))}")
    folder = os.path.dirname(os.path.abspath(output))
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise UsageError(
            f"{folder} is no folder that you can write to", "create it, or name another file with -o"
        )
    if not output.lower().endswith((".md", ".markdown")):
        raise UsageError(
            f"the plan is Markdown, which {output} would not be read as", "end its name with .md"
        )


def _free_names(path: str) -> Iterator[str]:
    stem, ending = os.path.splitext(path)
    names = (f"{stem}-{n}{ending}" for n in count(2))
    return (name for name in names if not os.path.lexists(name))


class Drafter:
    """One run of `tur draft`. If an agent fails, the next of `agents` takes over."""

    def __init__(self, ws: WorkspaceProtocol, agents: Sequence[Agent], request: Request) -> None:
        self.stop = threading.Event()
        self._ws = ws
        self._agents = list(agents)
        self._request = request
        self._attempts: list[Attempt] = []

    def run(self) -> Drafted:
        """Write the last draft that imports to the output file, and describe it. Raise RunError if there is none."""
        ws = self._ws
        head = ws.repo.head
        if not head:
            raise UsageError(
                "the repository has no commit to read", "make one: git commit --allow-empty -m Start"
            )
        with throwaway.worktree(ws, "draft", head) as folder:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, PLAN_FILE))  # a committed plan must not pass for the planner's
            plan = self._draft(folder, ws.run(planner_prompt.project_facts, head))
        return {
            "path": self._save(plan.source),
            "tasks": len(plan.tasks),
            "headings": analysis.count_headings(plan.tasks),
            "analysis": plan.analysis,
            "protected": plan.protected,
            "warnings": plan.remarks,
            "attempts": [each["id"] for each in self._attempts],
            "cost_usd": runs.total_cost(each["cost_usd"] for each in self._attempts),
        }

    def _draft(self, folder: str, facts: list[str]) -> _Checked:
        """Let the planner write and correct the plan, and return its last draft that imports."""
        request = self._request
        best = None
        source = ""
        findings: list[str] = []
        for turn in range(1 + _MAX_CORRECTIONS):
            if findings:
                self._ws.progress(f"The plan check found: {text.one_line('; '.join(findings), 300)}")
            try:
                source = self._take_turn(
                    folder, planner_prompt.build(request.goal, facts, request.existing, findings)
                )
            except RunError as error:
                if best is None:
                    raise self._with_draft_kept(error, source) from None
                self._ws.warn(f"the plan was not corrected: {error.message}")
                break
            if best and source == best.source:
                break  # the planner stands by it
            try:
                best = self._check(source)
            except TurError as error:
                findings = [
                    self._for_planner(f"{error.message} ({error.hint})" if error.hint else error.message)
                ]
                if best and turn == _MAX_CORRECTIONS:
                    self._ws.warn("the last correction broke the plan, so this is the draft before it")
                continue
            findings = [self._for_planner(each) for each in _findings(best)[:_MAX_FINDINGS]]
            if not findings:
                break
        if best is None:
            hint = f"see what the agent did: tur attempt log {self._attempts[-1]['id']}"
            raise self._with_draft_kept(RunError(f"no draft could be imported: {findings[0]}", hint), source)
        return best

    def _for_planner(self, finding: str) -> str:
        """Return a finding with the planner's own file name, and without the advice to call a planner."""
        finding = re.sub(r"; or have an agent rewrite it: .*(?=\))|; nothing was imported", "", finding)
        return text.one_line(finding.replace(self._request.output, PLAN_FILE), 1000)

    def _with_draft_kept(self, error: RunError, source: str) -> RunError:
        """Keep a draft that doesn't import among the logs, and return the error with its path."""
        if not source:
            return error
        name = f"{self._attempts[-1]['id']}-plan"
        with log_files.open_log(self._ws.store.local, name) as file:
            file.write(outgoing.mask(source))
        return RunError(f"{error.message}. The last draft is in {file.path}", error.hint)

    def _take_turn(self, folder: str, prompt: str) -> str:
        """Run a planner, and return the text of the plan's file. Raise RunError if every agent fails."""
        before = _read_plan(folder)
        while True:
            agent = self._agents[0]
            started_at = times.stamp(self._ws.clock())
            attempt_id = f"a-{os.urandom(4).hex()}"
            self._ws.progress(f"{agent.name} is writing the plan.")
            ending = self._run_agent(agent, attempt_id, folder, prompt)
            source = _read_plan(folder)
            # An agent that was cut off may have left half a plan, which would import.
            has_failed = bool(ending.cause) or (ending.exit_code != 0 and source == before)
            self._record(agent, attempt_id, started_at, ending, has_failed or not source)
            if not has_failed:
                return source
            problem = f"{agent.name} {ending.summary}"
            if self.stop.is_set() or len(self._agents) == 1:
                error = RunError(problem, f"see what it did: tur attempt log {attempt_id}")
                raise self._with_draft_kept(error, source if source != before else "")
            self._ws.progress(f"{problem}.")
            del self._agents[0]

    def _run_agent(self, agent: Agent, attempt_id: str, folder: str, prompt: str) -> Ending:
        ws = self._ws
        stall_minutes = ws.run(settings.read, key="run.stall_minutes")["value"]
        env = {name: value for name, value in git.without_repository(ws.env).items() if name != "TUR_TASK_ID"}
        with assignments.assign(ws.store.local, _agent_id(attempt_id), "planner", None, env) as variables:
            job = Job(
                attempt_id, prompt, folder, env | variables, self._request.timeout_seconds, stall_minutes * 60
            )
            try:
                return agent_process.run(
                    ws.store.local,
                    agent,
                    job,
                    self.stop,
                    on_event=self._show,
                    fingerprint=lambda: _read_plan(folder),
                )
            finally:
                ws.show_status("")

    def _show(self, event: events.Event) -> None:
        line = events.headline(event)
        if line:
            self._ws.show_status(line)

    def _record(
        self, agent: Agent, attempt_id: str, started_at: str, ending: Ending, has_failed: bool
    ) -> None:
        """Store an attempt once it has ended. With no run to belong to, a killed one would seem to go on for ever."""
        attempt = ATTEMPT.blank | {
            "id": attempt_id,
            "role": "planner",
            "agent": agent.name,
            "agent_id": _agent_id(attempt_id),
            "started_at": started_at,
            "ended_at": times.stamp(self._ws.clock()),
            "outcome": _OUTCOME_OF_CAUSE.get(ending.cause, "failed") if has_failed else "completed",
            "summary": f"{ending.summary}, with no finished plan" if has_failed else "wrote a plan",
            "cost_usd": ending.cost_usd,
        }
        if ending.tokens:
            attempt["tokens"] = {"input": ending.tokens.input, "output": ending.tokens.output}
        self._attempts.append(attempt)
        self._ws.run(_store_attempt, attempt)

    def _check(self, source: str) -> _Checked:
        """Import a draft as a dry run, under the name that it will have. Raise if it is refused."""
        output = self._request.output
        if not source:
            raise ValidationError(
                f"{output} is missing, empty, or no UTF-8 text", "write the plan to that file"
            )
        batch = Batch("markdown", self._ws.run(settings.read, key="secrets.mask")["value"])
        markdown_reader.read(source, output, batch)
        report = self._ws.run(importer.store, batch, True)
        remarks = [f"{each['id']}: {each['reason']}" for each in report["skipped"]]
        remarks += [each for each in report["warnings"] if each.startswith(output)]
        words = _words(source)
        remarks += [
            f"the existing plan's task {text.one_line(title, 80)!r} is missing, or was reworded"
            for title in self._request.existing_titles
            if _words(title) not in words
        ]
        shared = self._ws.run(settings.read, key="claims.shared")["value"]
        found = analysis.analyse(report["tasks"], shared)
        return _Checked(source, report["tasks"], found, report["protected"], remarks)

    def _save(self, source: str) -> str:
        """Write the plan to a new file, and return its path. That is another one if the output has appeared since."""
        path = self._request.output
        if os.path.lexists(path):
            path = next(_free_names(path))
            self._ws.warn(f"{self._request.output} has appeared meanwhile, and stays as it is")
        try:
            with open(path, "x", encoding="utf-8", newline="") as file:
                file.write(source)
        except OSError as error:
            failure = RunError(f"can't write {path}: {error.strerror}", "copy the draft to where you want it")
            raise self._with_draft_kept(failure, source) from None
        return path


def _findings(plan: _Checked) -> list[str]:
    """Return what a planner should improve in a plan that imports."""
    found = plan.analysis
    documentation = {task["task_id"] for task in plan.tasks if _only_changes_documentation(task)}
    unchecked = [task_id for task_id in found["unchecked"] if task_id not in documentation]
    advice = {
        "have no `baseline`, so nothing shows that they are done": unchecked,
        "have no `files`": found["unscoped"],
        "are named by several tasks, which then wait for each other: divide the work by file, "
        "give those tasks an order with `after`, or use `shared`": found["hot_files"],
    }
    return [
        *(f"these {words}: {text.list_first(names, 30)}" for words, names in advice.items() if names),
        *plan.remarks,
    ]


def _only_changes_documentation(task: importer.TaskSummary) -> bool:
    paths = [*task["target_files"], *task["shared_files"]]
    return bool(paths) and all(map(_DOCUMENTATION.search, paths))


def _words(source: str) -> str:
    """Return a text's words in lower case, without marks, and without a leading "Task 1"."""
    return re.sub(r"^task [\d ]+", "", " ".join(re.findall(r"[^\W_]+", source.casefold())))


def _agent_id(attempt_id: str) -> str:
    return f"{RUNNER_AGENT_PREFIX}{attempt_id.removeprefix('a-')}"


def _read_plan(folder: str) -> str:
    """Return the text of the planner's file, or "" if there is none that can be read."""
    path = os.path.join(folder, PLAN_FILE)
    if os.path.isfile(path) and not os.path.islink(path):
        with log.ignoring(TurError):
            return source_files.read_text(path)
    return ""


@write("draft", Reach.LATER, work=False)
def _store_attempt(tx: Transaction, attempt: Attempt) -> None:
    tx.did(f"records the planner's attempt {attempt['id']}")
    tx.put(ATTEMPT, attempt)
