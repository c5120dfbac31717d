"""Recognises a repository's projects, and knows how each is installed and tested.

Each toolchain is one module with a `detect` function, which looks at a list of files and returns a `Project`
for each project that it finds. A repository may hold several. The projects only describe commands and prepare
folders; `turgit.worktrees` decides when to run them. To add a toolchain, write its module and list it in `registry`.
"""
