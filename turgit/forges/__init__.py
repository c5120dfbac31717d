"""Talks to the forge that hosts the project's code.

`base.Forge` is the interface, and each forge implements it in one module: GitHub through `gh`, and Gitea and Forgejo
through their REST API. `registry` picks one from the remote. Nothing here knows about tasks, and nothing stores a
token. A request is never retried here: a `ForgeError` that is worth a retry says when, in `retry_seconds`.
"""
