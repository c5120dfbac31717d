"""Reads the state of Tur 0.15: a project's `.tur` folder, and the one in the user's home.

`reader` is the entry point, and each other module reads one kind of data. Whatever is not known to be about this
project goes to the user's store, so that it never reaches the project's remote.
"""
