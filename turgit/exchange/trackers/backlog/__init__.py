"""Reads Backlog.md, which keeps one Markdown file for each task.

`folders` finds the files and the settings, and `tasks` converts each file, with help from `sections` and `links`.
"""
