"""`tur run`: gives ready tasks to agents, replaces those that fail, and lands what passes."""
