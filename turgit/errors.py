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
        waits_for: list[str]
        needs: list[str]
        command: str
        run: Mapping[str, object]
        problems: Sequence[Mapping[str, object]]
        remote: str
        unrelated: bool
        # Of a landing.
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
    """A refusal or failure that names its cause, with a hint at what helps."""

    exit_code = 1
    default_hint = "see: tur --help"

    def __init__(self, message: str, hint: str | None = None, **details: Unpack[Details]) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint or self.default_hint
        self.details = details

    def envelope(self) -> dict[str, object]:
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
    default_hint = "run it inside a git repository, or make one: git init"


class TaskNotFoundError(TurError):
    default_hint = "list the tasks: tur task list"


class KeyNotFoundError(TurError):
    pass


class TaskClaimedError(TurError):
    default_hint = "take other work: tur task next --claim"


class FileClaimedError(TurError):
    default_hint = "see who holds what: tur status"


class NotHolderError(TurError):
    pass


class LeaseLostError(TurError):
    default_hint = "take other work: tur task next --claim"


class InvalidTransitionError(TurError):
    pass


class DependencyError(TurError):
    default_hint = "list the tasks: tur task list"


class ValidationError(TurError):
    default_hint = "correct the value and run the command again"


class VersionConflictError(TurError):
    default_hint = "read it again, then repeat the change with the new --if-version"


class CapabilityError(TurError):
    pass


class EvidenceError(TurError):
    default_hint = "run the baseline: tur task verify"


class ContextExhaustedError(TurError):
    pass


class BudgetExceededError(TurError):
    pass


class LimitExceededError(TurError):
    default_hint = "shorten it, or keep the long form in a file and store its path"


class LandingError(TurError):
    default_hint = "see what waits to land: tur task list --unlanded"


class RunError(TurError):
    default_hint = "see what needs you: tur report"


class SyncError(TurError):
    default_hint = "try again: tur sync"


class StoreError(TurError):
    default_hint = "look for the cause, and mend it: tur doctor --fix"


class UsageError(TurError):
    exit_code = 2


class InternalError(TurError):
    """A bug of ours."""

    exit_code = 3


class DamagedObject(Exception):
    """A git object is missing or unreadable. Inside the store, where some callers can work around that."""

    def __init__(self, message: str, oid: str | None = None) -> None:
        super().__init__(message)
        self.oid = oid

    def as_error(self) -> StoreError:
        return StoreError(f"the state is damaged: {self}")
