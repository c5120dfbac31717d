"""Reads Beads. `issues` parses its export, and `readiness` reproduces its rules for which issues are ready."""
