"""Keeps secrets out of what turgit stores and prints.

`secrets` and `private_keys` find tokens and keys by their shape, and every transaction masks its documents with
them. `outgoing` masks a program's output before it is cut, logged or shown, and also knows the secrets in this
process's environment. `diagnostics` writes debug output and bug logs through it.
"""
