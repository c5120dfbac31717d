"""Runs the command line for `python -m turgit`."""

from turgit.cli.entry import main

main()
