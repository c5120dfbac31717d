"""`tur task publish` and `feedback`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from turgit.cli.command import Call, Output
from turgit.landing.pull_requests import feedback as reading
from turgit.landing.pull_requests import publish as publishing
from turgit.tasks import describe


def publish(call: Call, task_id: str | None, draft: bool) -> Output:
    """Publish a task, and print its pull request's address."""
    task = call.run(publishing.publish, task_id=task_id, draft=draft)
    published = task.get("pull_request")
    if published is None:
        return Output(task, "Nothing was published.")
    return Output(task, f"{task['task_id']}: {describe.pull_request(published)}: {published['url']}")


def feedback(call: Call, task_id: str | None) -> Output:
    """Print a pull request's state, and then its failures and comments, quoted."""
    found = call.run(reading.feedback, task_id=task_id)

    def plain() -> Iterator[str]:
        yield f"{describe.pull_request(found)}: {found['url']}"
        for label, body in describe.feedback(found):
            yield label
            yield textwrap.indent(body, "> ", lambda line: True)

    return Output(found, plain)
