"""The error types. Their names are part of the JSON contract, and of the Python API."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import TypedDict, Unpack

    class Details(TypedDict, total=False):
        """The facts that an error's message gives in prose. They are part of the JSON contract."""

        task_id: str | None
        id: str
        key: str
        field: str
        status: str
        version: int | str
        holder: str | None
        path: str | None
        files: list[str]
        missing: str
        cycle: list[str]
        dependants: list[str]
        waits_for: list[str]
        needs: list[str]
        command: str
        run: Mapping[str, object]
        problems: Sequence[Mapping[str, object]]
        remote: str
        unrelated: bool
        # Of a forge.
        http_status: int
        retry_seconds: float
        # Of a landing.
        concerns: list[str]
        check: str
        other: str | None
        commit: str
        trunk: str
        busy: str
        # Of `land --all` and `tur run`.
        completed: list[str]
        landed: list[str]
        failed: Sequence[object]
        waiting: list[str]


class TurError(Exception):
    """A refusal or failure. Its message names the cause, and its hint says what to do next."""

    exit_code = 1
    default_hint = "see: tur --help"

    def __init__(self, message: str, hint: str | None = None, **details: Unpack[Details]) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint or self.default_hint
        self.details = details

    def envelope(self) -> dict[str, object]:
        """Return the error as the JSON object that front ends print."""
        return {
            "status": "error",
            "error_type": type(self).__name__,
            "message": self.message,
            "hint": self.hint,
            # The manual documents these two at the top level too.
            **{name: value for name, value in self.details.items() if name in ("run", "problems")},
            "details": self.details,
        }


class NotARepositoryError(TurError):
    """The folder is not in a usable git repository."""

    default_hint = "run it inside a git repository, or make one: git init"


class TaskNotFoundError(TurError):
    """No task has the given id."""

    default_hint = "list the tasks: tur task list"


class KeyNotFoundError(TurError):
    """Something other than a task doesn't exist, such as a setting, a memory or a revision."""


class TaskClaimedError(TurError):
    """Another agent holds the task."""

    default_hint = "take other work: tur task next --claim"


class FileClaimedError(TurError):
    """Another agent's task has claimed the file."""

    default_hint = "see who holds what: tur status"


class NotHolderError(TurError):
    """The caller doesn't hold the task or role that it tried to change."""


class LeaseLostError(TurError):
    """The caller's lease has ended, or has gone to another agent."""

    default_hint = "take other work: tur task next --claim"


class InvalidTransitionError(TurError):
    """The task's status doesn't allow the change."""


class DependencyError(TurError):
    """A dependency is missing, unfinished or part of a cycle."""

    default_hint = "list the tasks: tur task list"


class ValidationError(TurError):
    """A value or a file is not valid."""

    default_hint = "correct the value and run the command again"


class VersionConflictError(TurError):
    """The document is not at the version that `--if-version` named."""

    default_hint = "read it again, then repeat the change with the new --if-version"


class CapabilityError(TurError):
    """The agent lacks a capability or a permission that the operation needs."""


class NotAllowedError(TurError):
    """A runner's agent tried something that its role doesn't allow."""


class EvidenceError(TurError):
    """The task's baseline has not passed on its current files, or may not run here."""

    default_hint = "run the baseline: tur task verify"


class ContextExhaustedError(TurError):
    """The agent's context is too full for it to take more work."""


class BudgetExceededError(TurError):
    """A text doesn't fit its token budget."""


class LimitExceededError(TurError):
    """Input is over a limit of size, nesting or rate."""

    default_hint = "shorten it, or keep the long form in a file and store its path"


class LandingError(TurError):
    """A task's work can't be merged into the trunk."""

    default_hint = "see what waits to land: tur task list --unlanded"


class ForgeError(TurError):
    """The forge refused a request, or did not answer."""


class RunError(TurError):
    """`tur run` stopped with work unfinished."""

    default_hint = "see what needs you: tur report"


class SyncError(TurError):
    """The state could not be exchanged with the remote."""

    default_hint = "try again: tur sync"


class StoreError(TurError):
    """The state or the git folder can't be read or written."""

    default_hint = "look for the cause, and mend it: tur doctor --fix"


class UsageError(TurError):
    """The command line is malformed."""

    exit_code = 2


class InternalError(TurError):
    """A bug in turgit."""

    exit_code = 3


class DamagedObject(Exception):
    """A git object is missing or unreadable. Only the store raises and catches this, to work around the damage."""

    def __init__(self, message: str, oid: str | None = None) -> None:
        super().__init__(message)
        self.oid = oid

    def as_error(self) -> StoreError:
        """Return the error to show to the user."""
        return StoreError(f"the state is damaged: {self}")
