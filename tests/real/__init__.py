"""Tests that run the real harnesses against a scripted model. `python -m tests.real` installs and runs them."""
