"""The panel that `tur ui` serves on loopback.

`server` opens the port and evaluates monitors. `app` serves the page in `static/` and the routes of `api`, after
`auth` has checked each request's token, host and origin. The page polls the state's commit, and reloads its data
from `views/` when that changes. A person's changes go through `actions` and `steering`, which run the same
operations as the commands.
"""
