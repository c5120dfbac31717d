"""Installs turgit's git hooks, beside whatever hooks a repository already has.

A shim is a small shell script that calls `tur hook run` (`shims`). git reaches it by one of three routes: the shim
is a file in the hooks folder (`file_route`), a line in a script of the user's or a hook manager's sources it
(`line_route`), or git's config names it (`config_route`). `layout` finds out where git looks for hooks, `installer`
chooses the route, and `status` says whether git will really run each hook. `server` is for the `pre-receive` hook.
"""
