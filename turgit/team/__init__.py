"""Agents, and what they leave for each other."""
