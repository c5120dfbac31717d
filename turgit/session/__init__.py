"""The start and end of an agent's session, and its overview in between.

`wake` opens or resumes the session, and returns a briefing that is cut to a token budget. `status` gives the
same overview as data. `context_report` drafts or makes handovers as the agent's context fills up. `sleep` ends
the session with an epilogue that needs no model, and then asks the model which lessons to keep as memories.
"""
