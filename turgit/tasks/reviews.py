"""What a task's reviews allow, and what they and its reopenings tell the next agent."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from turgit import text
from turgit.model import review
from turgit.model.landing import UNLANDED, is_taken_off
from turgit.model.pull_request import FORGE
from turgit.model.review import KeptReview, Reopening, Review
from turgit.model.task import COMPLETED, Task, completion_of, landing_of, reviews_of
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction
    from turgit.store.view import View


def head_of(task: Task) -> str | None:
    """Return the commit that a review of the task is about. Without commits of its own, where it was completed."""
    work = landing_of(task)
    return work["head"] if work else completion_of(task).get("head")


def verdict(task: Task) -> Review | None:
    """Return the rejection that stands, or else the approval of the task's present commits, or None."""
    return review.in_force(reviews_of(task), head_of(task))


def rejection(task: Task) -> Review | None:
    """Return the latest rejection that no approval has lifted, whatever the task's status."""
    found = verdict(task)
    return found if found and found["verdict"] == "rejected" else None


def own_rejection(task: Task) -> Review | None:
    """Return the latest open rejection that was given in turgit, and not by closing a pull request."""
    return next(
        (each for each in review.open_rejections(reviews_of(task))[::-1] if each["by"] != FORGE), None
    )


def is_approved(task: Task) -> bool:
    """Return whether exactly the task's present commits are approved, and no rejection stands."""
    found = verdict(task)
    return found is not None and found["verdict"] == "approved"


def since_completion(task: Task) -> list[KeptReview]:
    """Return the reviews that were given since the task was last completed."""
    return [each for each in reviews_of(task) if each["at"] >= completion_of(task).get("at", "")]


def is_reviewable(task: Task) -> bool:
    """Return whether the task is completed, and has not landed."""
    work = landing_of(task)
    is_unlanded = work is None or work["state"] == UNLANDED
    return task["status"] == COMPLETED and head_of(task) is not None and is_unlanded


def lacks_verdict(task: Task) -> bool:
    """Return whether a task can be reviewed, and nobody has judged its present commits since it was completed."""
    is_judged = is_approved(task) or any(each["head"] == head_of(task) for each in since_completion(task))
    return is_reviewable(task) and not is_judged and not is_taken_off(landing_of(task))


def awaits_required_review(task: Task) -> bool:
    """Return whether a run with a reviewer has had a completed task, and nobody has approved it since.

    Unlike `needs_approval`, this lets an approval outlast a move of the commits, which publishing may make.
    """
    was_approved = any(each["verdict"] == "approved" for each in since_completion(task)[-1:])
    return bool(task.get("review_required")) and not (was_approved or is_approved(task))


def needs_approval(view: View, task: Task) -> bool:
    """Return whether the task can't land until somebody approves its present commits.

    That is so under `landing.review`, once a run with a reviewer has had the task, and after a rejection of the task
    or of one that it is a part of.
    """
    if is_approved(task):
        return False
    is_required = task.get("review_required") or view.setting("landing.review")
    return bool(is_required or _unsettled_rejections(task) or inherited_rejection(view, task))


def _unsettled_rejections(task: Task) -> list[KeptReview]:
    """Return the rejections that new commits must answer for. An approval settles one only once its commits land."""
    reviews = reviews_of(task)
    landed = {each.get("head") for each in task.get("reopenings", ()) if "commit" in each}
    settled = [each for each in reviews if each["verdict"] == "rejected" or each["head"] in landed]
    return review.open_rejections(settled)


def inherited_rejection(view: View, task: Task) -> str | None:
    """Describe the rejection of a task that this one is a part of, since the part may redo the rejected work."""
    for parent in epics.ancestors(view, task):
        approval = verdict(parent) if is_approved(parent) else None
        is_follow_up = approval and approval["at"] <= task.get("created_at", "")
        rejections = _unsettled_rejections(parent)
        if rejections and not is_follow_up:
            reason = text.one_line(rejections[-1]["note"] or "no reason given", 300)
            return f"a part of {parent['task_id']}, which {rejections[-1]['by']} rejected: {reason}"
    return None


def with_review(task: Task, new: Review) -> Task:
    """Return the task with one more review. An approval lifts every rejection that the task has."""
    reviews = reviews_of(task)
    rejections = [each["id"] for each in reviews if each["verdict"] == "rejected"]
    kept = KeptReview(
        **new,
        id=text.hex_digest(text.compact([len(reviews), new]).encode())[:8],
        overrules=rejections if new["verdict"] == "approved" else [],
    )
    return {**task, "reviews": [*reviews, kept]}


def with_reopening(tx: Transaction, task: Task, note: str) -> Task:
    """Return a closed task with a record of why it is reopened, and of the work that it has now."""
    entry = Reopening(by=tx.me, at=tx.stamp, note=note)
    work = landing_of(task)
    if work:
        entry |= {"base": work.get("base", work["head"]), "head": work["head"]}
        if work["commit"]:
            entry |= {"commit": work["commit"], "checks": work.get("checks", [])}
        if work.get("marked"):
            entry["marked"] = True
        if is_taken_off(work):
            entry["taken_off"] = work.get("patch", "")
        if "reverted_by" in work:
            entry["reverted_by"] = work["reverted_by"]
    elif not note:
        return task
    return {**task, "reopenings": [*task.get("reopenings", ()), entry]}


class Feedback(NamedTuple):
    """One review, or the note of one reopening."""

    at: str
    label: str
    """Such as "Rejected by carol at 1a2b3c4d5e"."""
    note: str


def feedback(task: Task) -> list[Feedback]:
    """Return every review, and each reason that the task was reopened or reverted for, oldest first."""
    found = [
        Feedback(
            each["at"], f"{each['verdict'].title()} by {each['by']} at {each['head'][:10]}", each["note"]
        )
        for each in reviews_of(task)
    ]
    for each in task.get("reopenings", ()):
        if "reverted_by" in each:
            label = f"Reverted in {each['reverted_by'][:10]}, and reopened by {each['by']}"
            found.append(Feedback(each["at"], label, each["note"]))
        elif each["note"]:
            found.append(Feedback(each["at"], f"Reopened by {each['by']}", each["note"]))
    return sorted(found, key=lambda each: each.at)
