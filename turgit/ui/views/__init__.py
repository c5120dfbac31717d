"""The queries behind the page, with one module for each view.

Each returns JSON for the page's script of the same subject. `cards` builds the summary of a task that most of them
include.
"""

PageData = dict[str, object]
"""A JSON object that only the page reads."""
