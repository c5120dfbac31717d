"""The task document: its fields, helpers that read them, and how it is indexed and merged."""

from typing import Final, Literal, NotRequired, TypedDict

from turgit import times
from turgit.model import pull_request, review
from turgit.model.kind import DELIBERATE, Doc, Document, Kind, Merge, Tag, Tags
from turgit.model.landing import (
    LANDED,
    UNLANDED,
    Landing,
    has_no_commits,
    is_taken_off,
    open_concerns,
)
from turgit.model.pull_request import Published
from turgit.model.review import KeptReview, Reopening

Status = Literal["pending", "in_progress", "blocked", "handover", "completed", "cancelled"]
PENDING: Final = "pending"
IN_PROGRESS: Final = "in_progress"
BLOCKED: Final = "blocked"
HANDOVER: Final = "handover"
COMPLETED: Final = "completed"
CANCELLED: Final = "cancelled"
OPEN: Final = (IN_PROGRESS, HANDOVER, PENDING, BLOCKED)
CLOSED: Final = (COMPLETED, CANCELLED)

RUNNER_AGENT_PREFIX: Final = "run-"
"""Begins the id of every agent that a runner starts."""

_MAX_FORMER_HEADS = 20


class Lease(TypedDict):
    """An agent's claim, which expires unless it is renewed."""

    agent_id: str
    claimed_at: str
    renewed_at: NotRequired[str]
    lease_ttl_minutes: NotRequired[float]


class TaskLease(Lease, total=False):
    guarding_since: str
    """When the task was unblocked, if that came after the claim."""
    head: str | None


class Item(TypedDict):
    """One entry of a task's checklist."""

    id: int
    title: str
    done: bool
    status: str
    added_by: NotRequired[str]
    """The runner's agent that added it."""


class Run(TypedDict):
    """One run of a baseline."""

    at: str
    agent_id: NotRequired[str]
    command: str
    exit_code: int
    timed_out: NotRequired[bool]
    seconds: NotRequired[float]
    counts: NotRequired[dict[str, int]]
    failing: NotRequired[list[str]]
    tail: NotRequired[str]
    fingerprint: NotRequired[str]
    head: NotRequired[str | None]


class Baseline(TypedDict, total=False):
    """The command that verifies a task, and its first and last runs."""

    command: str
    expected_result: str | None
    last_run_exit_code: int | None
    first_run: Run | None
    last_run: Run | None
    stale: bool
    """Only in what `show`, `status` and `wake` return: the task's files have changed since the last run."""


class Changes(TypedDict):
    """The uncommitted work that a handover carries."""

    attachment: str
    taken: list[str]
    left: list[str]
    applied: NotRequired[bool]


HandoverState = Literal["draft", "open", "accepted", "rejected", "withdrawn"]
_Offer = TypedDict("_Offer", {"state": HandoverState, "from": str, "created_at": str})


RUNNER_NOTE = "From the runner: "
"""Starts a handover's note that the runner wrote in place of its agent."""


class Handover(_Offer, total=False):
    """The packet that one holder leaves for the next."""

    to: str | None
    reserved_minutes: float
    task_id: str
    note: str
    summary: str
    results: list[str]
    needs: list[str]
    source_status: str
    source_version: int
    branch: str | None
    head: str | None
    evidence: Run | None
    changes: Changes | None
    closed_by: str
    closed_at: str
    reason: str


class Completion(TypedDict, total=False):
    """Who completed a task, when, and at which commit."""

    agent_id: str
    at: str
    branch: str | None
    head: str | None
    summary: str
    forced: bool
    uncommitted: list[str]


class Override(TypedDict, total=False):
    """One use of --force over another agent's lease, or over the task's concerns."""

    by: str
    holder: str
    action: str
    at: str


class EarlierWork(TypedDict):
    """Where an earlier holder left its work."""

    agent_id: str
    branch: str | None
    head: str | None
    commits: list[str]
    uncommitted: list[str]


class Deferral(TypedDict, total=False):
    """Why a task is put off, and until when."""

    until: str | None
    reason: str
    by: str
    at: str


class Remark(TypedDict):
    """A text with its author and time."""

    text: str
    by: str
    at: str


class Question(Remark):
    answer: Remark | None


Imported = TypedDict("Imported", {"from": str, "digest": str}, total=False)


class Parts(TypedDict):
    """How many of a task's subtasks are done."""

    done: int
    total: int


class Task(Document):
    """A unit of work, as `schemas/task.v1.json` describes it."""

    task_id: str
    title: str
    status: Status
    priority: int
    objective: str
    labels: list[str]
    parent: str | None
    depends_on: list[str]
    manifestation: TaskLease | None
    """The lease. A completed task keeps its last one."""
    last_holder: str | None
    branch: NotRequired[str | None]
    work_items: list[Item]
    next_item_id: int
    target_files: list[str]
    target_since: NotRequired[dict[str, str]]
    """When each target was taken that came later than the claim."""
    shared_files: list[str]
    added_files: NotRequired[list[str]]
    """The targets and shared files that a holder or a runner's agent added, and not the task's writer."""
    verification_baseline: Baseline | None
    given_baseline: NotRequired[str]
    """The writer's baseline command, once a holder has changed it. Empty if the writer gave none."""
    proposed: NotRequired[bool]
    """It waits for a person's approval before it is ready."""
    context_breadcrumbs: list[str]
    handover: Handover | None
    completion: NotRequired[Completion | None]
    landing: Landing | None
    pull_request: NotRequired[Published]
    reviews: NotRequired[list[KeptReview]]
    review_required: NotRequired[bool]
    """A run with a reviewer has had the task, so it lands only with an approval."""
    reopenings: NotRequired[list[Reopening]]
    former_heads: NotRequired[list[str]]
    """Where its work ended before it was amended, reopened or cancelled."""
    started_on: NotRequired[list[str]]
    """The tasks whose unlanded work it may hold, since it needed them or was given their commits."""
    overrides: NotRequired[list[Override]]
    earlier_work: NotRequired[list[EarlierWork]]
    deferred: NotRequired[Deferral | None]
    questions: NotRequired[list[Question]]
    created_by: NotRequired[str]
    created_at: NotRequired[str]
    source: NotRequired[Doc]
    imported: NotRequired[Imported]
    parts: NotRequired[Parts]
    """Only in what `show` returns: how far the tasks are that have this one as their parent."""
    confirmed: NotRequired[bool]
    """Only in the result of a claim, where state is shared: whether the remote has accepted it."""


class TaskTags(Tags, total=False):
    """What tasks can be queried by."""

    status: Tag
    label: Tag
    depends_on: Tag
    parent: Tag
    finished_by: Tag
    holder: Tag
    last_holder: Tag
    branch: Tag
    offered: Tag
    claimed: Tag
    landing: Tag
    landing_head: Tag
    landing_commit: Tag
    landed_file: Tag
    former_head: Tag
    left_work: Tag
    taken_off: Tag
    pull_request: Tag
    published_on: Tag
    published_head: Tag
    rejected: Tag
    unreviewed: Tag
    completed_on: Tag
    guards_in: Tag
    open_part_of: Tag
    lapsed: Tag
    forced_on: Tag
    landed_on: Tag
    flaky_on: Tag
    concerns_on: Tag
    unchanged: Tag
    has_glob: Tag
    asks: Tag
    proposed: Tag
    failing: Tag
    imported_from: Tag
    """Only on a task that is open, or that an agent here has finished."""


def holder_id(task: Task | None) -> str | None:
    """Return the agent that has the task's lease, whether or not the lease has expired."""
    return task["manifestation"]["agent_id"] if task and task["manifestation"] else None


def claimed_at(task: Task | None) -> str:
    """Return when the task's lease was taken, or an empty string."""
    return task["manifestation"]["claimed_at"] if task and task["manifestation"] else ""


def renewed_at(task: Task) -> str | None:
    """Return when the task's lease was last renewed, or None."""
    return task["manifestation"].get("renewed_at") if task["manifestation"] else None


def recipient(task: Task) -> str | None:
    """Return the agent that the task's latest handover was addressed to, or None."""
    return task["handover"].get("to") if task["handover"] else None


def open_handover(task: Task) -> Handover | None:
    """Return the task's handover if it still waits to be taken, or None."""
    packet = task["handover"]
    return packet if packet and packet["state"] == "open" and task["status"] not in CLOSED else None


def baseline_of(task: Task) -> Baseline:
    """Return the task's baseline, or an empty one."""
    return task["verification_baseline"] or {}


def completion_of(task: Task) -> Completion:
    """Return the record of the task's completion, or an empty one."""
    return task.get("completion") or {}


def author_of(task: Task) -> str | None:
    """Return the agent that did the work of a completed task."""
    return holder_id(task) or completion_of(task).get("agent_id")


def landing_of(task: Task) -> Landing | None:
    """Return the landing record of the task's current completion, or None.

    A stored record may belong to an earlier completion, since a sync merges it apart from the status.
    """
    landing = task["landing"] if task["status"] == COMPLETED else None
    done = completion_of(task).get("at")
    return landing if landing and landing.get("completed_at", done) == done else None


def reviews_of(task: Task) -> list[KeptReview]:
    """Return every review of the task, oldest first. Formats 1 and 2 kept only the last one, in `landing`."""
    last = task["landing"] and task["landing"]["review"]
    if "reviews" in task or not last:
        return task.get("reviews", [])
    return [KeptReview(**last, id=last["at"], overrules=[])]


def with_former_head(task: Task, head: str) -> Task:
    """Return the task with a record of this commit as its work, so that no task that builds on it takes it along."""
    heads = dict.fromkeys([*task.get("former_heads", ()), head])
    return {**task, "former_heads": list(heads)[-_MAX_FORMER_HEADS:]}


def was_taken_off(task: Task) -> bool:
    """Return whether an open task's last landing was reverted or reset."""
    landings = [each for each in task.get("reopenings", ()) if "commit" in each or "taken_off" in each]
    return task["status"] not in CLOSED and bool(landings) and "taken_off" in landings[-1]


def with_landing(task: Task, landing: Landing | None) -> Task:
    """Return the task with this landing record, whose `review` and `pull_request` follow from the task's own."""
    published = task.get("pull_request")
    if landing and published:
        is_its_own = published["state"] == "open" or published["completed_at"] == landing.get("completed_at")
        landing = landing | {"pull_request": pull_request.summary_of(published) if is_its_own else None}
    old = task["landing"]
    if old and not has_no_commits(old) and not (landing and landing["head"] == old["head"]):
        task = with_former_head(task, old["head"])
    reviews = reviews_of(task)
    if not reviews:
        return task | {"landing": landing}
    if landing:
        landing = landing | {"review": review.in_force(reviews, landing["head"])}
    return task | {"landing": landing, "reviews": reviews}


def has_open_pull_request(task: Task) -> bool:
    """Return whether the task's pull request was open when it was last read."""
    return "pull_request" in task and task["pull_request"]["state"] == "open"


def is_published(task: Task) -> bool:
    """Return whether the task is completed, and its latest pull request is about that completion."""
    published = task.get("pull_request")
    done = completion_of(task).get("at") if task["status"] == COMPLETED else None
    return bool(published and done and published["completed_at"] == done)


def files_named_by(task: Task) -> list[str]:
    """Return the task's targets and shared files."""
    return [*task["target_files"], *task["shared_files"]]


def writer_files(task: Task) -> list[str]:
    """Return the exact paths that the task's writer named. Folders, globs and what agents added don't count."""
    added = task.get("added_files", ())
    exact = (path for path in files_named_by(task) if not (path.endswith("/") or "*" in path or "?" in path))
    return [path for path in exact if path not in added]


def given_baseline(task: Task) -> str | None:
    """Return the baseline command that the task's writer gave it, even if a holder has replaced or removed it."""
    return task.get("given_baseline", baseline_of(task).get("command")) or None


def with_baseline_accepted(task: Task) -> Task:
    """Return the task with its present baseline as the given one, which retires any that a holder replaced."""
    task = task.copy()
    task.pop("given_baseline", None)
    return task


def open_questions(task: Task) -> list[Question]:
    """Return the task's questions that have no answer yet."""
    return [each for each in task.get("questions", ()) if not each["answer"]]


def forced_actions(task: Task) -> list[tuple[str, str, str]]:
    """Return the time, the agent and a description of each use of --force on the task."""
    found = [
        (
            each.get("at", ""),
            each.get("by", ""),
            "forced its landing, in spite of its concerns"
            if each.get("action") == "land"
            else f"forced `{each.get('action')}` over the lease of {each.get('holder')}",
        )
        for each in task.get("overrides", ())
    ]
    done = completion_of(task)
    if done.get("forced") and all(at != done.get("at") for at, _, _ in found):
        found.append(
            (done.get("at", ""), done.get("agent_id", ""), "forced its completion, without evidence")
        )
    return found


def is_deferred(task: Task, now: float) -> bool:
    """Return whether the task is deferred, without an end or until a time after `now`."""
    deferral = task.get("deferred")
    if deferral is None:
        return False
    until = deferral.get("until")
    return not until or times.seconds(until) > now


def folders_above(path: str) -> list[str]:
    """Return "/" and each longer prefix of a path or target, up to a wildcard or a letter outside ASCII.

    A claim is indexed by the last of these, so that a gate need only read the claims that are near a file.
    """
    found = ["/"]
    for part in path.split("/"):
        if "*" in part or "?" in part or not part.isascii():
            break
        if part not in ("", "."):
            found.append(f"{found[-1]}{part}/")
    return found


def _prose(task: Task) -> str:
    """Return the text that a search finds a task by. For an open task, that is only its handover notes."""
    packet = task["handover"]
    crumbs = task["context_breadcrumbs"]
    handed = [packet.get("note", ""), *packet.get("results", ()), packet.get("reason", "")] if packet else []
    if task["status"] in CLOSED:
        answers = [each["answer"]["text"] for each in task.get("questions", ()) if each["answer"]]
        handed = [
            task["title"],
            task["objective"],
            *(item["title"] for item in task["work_items"]),
            *crumbs,
            *answers,
            *handed,
        ]
    else:
        handed += [each for each in crumbs if each.startswith("Handover note from ")]
    return "\n".join(filter(None, handed))


def _tidy(task: Task) -> Task:
    """Return the task with the fields that follow from others brought up to date."""
    if "reviews" in task or "pull_request" in task:
        task = with_landing(task, task["landing"])
    return _with_numbered_items(task)


def _with_numbered_items(task: Task) -> Task:
    """Return the task with a unique id for each work item, and with each item's `done` and `status` in agreement."""
    given = [int(item["id"]) for item in task["work_items"] if "id" in item]
    free = int(max(task.get("next_item_id", 1), max(given, default=0) + 1))
    items: list[Item] = []
    seen = set()
    for item in task["work_items"]:
        number: int | None = item.get("id")
        if number is None or number in seen:
            number, free = free, free + 1
        seen.add(number)
        status = item.get("status", PENDING)
        done = item.get("done", status == COMPLETED)
        if done:
            status = COMPLETED
        elif status == COMPLETED:
            status = PENDING
        items.append({**item, "id": int(number), "done": done, "status": status})
    return {**task, "work_items": items, "next_item_id": free}


def _tags(task: Task) -> TaskTags:
    """Return the tags that the index finds a task by."""
    tags = TaskTags(
        status=task["status"], label=task["labels"], depends_on=task["depends_on"], parent=task["parent"]
    )
    if task.get("overrides") or completion_of(task).get("forced"):
        tags["forced_on"] = [at[:10] for at, _, _ in forced_actions(task)]
    if "former_heads" in task:
        tags["former_head"] = task["former_heads"]
        landing = landing_of(task)
        tags["left_work"] = None if landing and landing["state"] == LANDED else "yes"
    if is_taken_off(landing_of(task)) or was_taken_off(task):
        tags["taken_off"] = "yes"
    if "imported" in task and (task["status"] not in CLOSED or task["manifestation"]):
        tags["imported_from"] = task["imported"].get("from")
    published = task.get("pull_request")
    if published:
        tags["pull_request"] = published["state"]
        tags["published_on"] = published["branch"]
        tags["published_head"] = published["heads"]
    return tags | (_closed_tags(task) if task["status"] in CLOSED else _open_tags(task))


def _closed_tags(task: Task) -> TaskTags:
    completion = completion_of(task)
    tags = TaskTags(finished_by=holder_id(task), completed_on=completion.get("at", "")[:10])
    if task["status"] == COMPLETED and review.open_rejections(reviews_of(task)):
        tags["rejected"] = "yes"
    landing = landing_of(task)
    if task["status"] == COMPLETED and task.get("review_required") and not landing:
        approved_at = [each["at"] for each in reviews_of(task) if each["verdict"] == "approved"]
        is_approved = max(approved_at, default="") >= completion.get("at", "")
        tags["unreviewed"] = None if is_approved else "yes"  # one with commits is found by its landing
    if landing:
        tags["landing"] = landing["state"]
        tags["landing_head"] = landing["head"]
        tags["landing_commit"] = [each for each in (landing["commit"], landing.get("reverted_by")) if each]
        tags["landed_on"] = landing.get("landed_at", "")[:10]
        if landing["state"] == LANDED:
            tags["landed_file"] = landing["files"]
        if landing.get("flaky"):
            tags["flaky_on"] = tags["landed_on"]
        if landing.get("concerns"):
            tags["concerns_on"] = tags["landed_on"]
        if any(each["kind"] == "no_change" for each in open_concerns(landing)):
            tags["unchanged"] = "yes"
    elif task["status"] == COMPLETED and completion.get("uncommitted"):
        tags["landing"] = "awaited"
    return tags


def _open_tags(task: Task) -> TaskTags:
    """Return the tags that only open tasks have, so that closed tasks cost a gate nothing."""
    waits = open_handover(task)
    last = baseline_of(task).get("last_run")
    is_claimed = task["manifestation"] or (waits and recipient(task))
    return {
        "holder": holder_id(task),
        "last_holder": task["last_holder"],
        "branch": task.get("branch"),
        "offered": "yes" if waits or task["status"] == HANDOVER else None,
        "claimed": "yes" if is_claimed else None,
        "guards_in": [folders_above(each)[-1] for each in task["target_files"]] if is_claimed else None,
        "has_glob": "yes" if any("*" in each or "?" in each for each in task["target_files"]) else None,
        "open_part_of": task["parent"],
        "lapsed": "yes" if task["last_holder"] and not is_claimed else None,
        "asks": "yes" if open_questions(task) else None,
        "proposed": "yes" if task.get("proposed") and not is_claimed else None,
        "failing": "yes" if last and last["exit_code"] else None,
    }


def _order(task: Task) -> str:
    """Return the sort key: open before closed, then by priority, then oldest first."""
    return f"{int(task['status'] in CLOSED)}{int(task['priority'])}{task.get('created_at', '')}"


def _weight(base: Task, side: Task) -> int:
    """Rank a side for the merge. From highest: a deliberate change, a renewal, an expiry, a change of `blocked`."""

    def deliberate_fields(task: Task) -> tuple[object, ...]:
        # A reservation expires by itself, so the recipient is left out.
        packet = task["handover"] | {"to": None} if task["handover"] else None
        return (
            task["status"] in CLOSED and task["status"],
            packet,
            task.get("completion"),
            task.get("overrides"),
        )

    def lease_terms(task: Task) -> object:
        lease = task["manifestation"]
        return lease and (lease["agent_id"], lease["claimed_at"], lease.get("lease_ttl_minutes"))

    if deliberate_fields(base) != deliberate_fields(side) or recipient(side) not in (None, recipient(base)):
        return DELIBERATE
    if lease_terms(base) == lease_terms(side):
        if base["last_holder"] != side["last_holder"] and not side["last_holder"]:
            return DELIBERATE  # an expired task was released
        return 2 if renewed_at(base) != renewed_at(side) else 0
    expired = not side["manifestation"] and side["last_holder"] == holder_id(base)
    return 1 if expired else DELIBERATE


def _further_landing(ours: Landing | None, theirs: Landing | None) -> Landing | None:
    """Merge two landing records by picking the more advanced. Each reports what git showed, so they don't conflict."""

    def progress(side: Landing | None) -> tuple[str, int, bool, bool, bool]:
        if side is None:
            return ("", 0, False, False, False)
        has_verdict = bool(side.get("checks") or side.get("unchecked"))
        return (
            side.get("completed_at") or "",
            side.get("revision", 0),
            side["state"] != UNLANDED,
            has_verdict,
            bool(side["review"]),
        )

    return ours if progress(ours) > progress(theirs) else theirs


def _in_either(ours: list[str] | None, theirs: list[str] | None) -> list[str]:
    return list(dict.fromkeys([*(theirs or ()), *(ours or ())]))


def lease_seconds(lease: Lease) -> float:
    """Return a lease's length in seconds."""
    return float(lease.get("lease_ttl_minutes", 60)) * times.MINUTE


def expiry(lease: Lease) -> float:
    """Return when a lease runs out, in seconds since the epoch."""
    since = times.seconds(lease.get("renewed_at") or lease["claimed_at"])
    return since + lease_seconds(lease)


TASK = Kind(
    "task",
    Task,
    TaskTags,
    id_field="task_id",
    order=_order,
    tags=_tags,
    defaults={
        "status": PENDING,
        "priority": 2,
        "objective": "",
        **dict.fromkeys(
            ("parent", "manifestation", "last_holder", "verification_baseline", "handover", "landing")
        ),
        **{
            name: []
            for name in (
                "depends_on",
                "labels",
                "target_files",
                "shared_files",
                "work_items",
                "context_breadcrumbs",
            )
        },
    },
    tidy=_tidy,
    prose=_prose,
    in_trailers=True,
    volatile=("manifestation.renewed_at",),
    verbatim=("verification_baseline.command",),
    references={"depends_on": "task", "parent": "task", "handover.task_id": "task"},
    merge=Merge(
        unit=("status", "manifestation", "handover", "last_holder", "branch", "completion"),
        weight=_weight,
        numbered=("work_items", "next_item_id"),
        identity="title",
        atomic=("verification_baseline", "deferred"),
        latest=("created_at", "created_by"),
        settled={
            "landing": _further_landing,
            "pull_request": pull_request.later,
            "reviews": review.union,
            "reopenings": review.union,
            "former_heads": _in_either,
            "started_on": _in_either,
            "target_since": lambda ours, theirs: (ours or {}) | (theirs or {}),
        },
    ),
)
