"""What outlives a session: memories, personas and the concept graph.

A memory is a short lesson whose id is a hash of its content. It is kept in the project's state, or in the
user's own store if it spans projects. Its content never changes: it goes stale, is superseded, or is forgotten.
`recall` ranks memories with BM25, and can follow the concept graph to related ones. turgit calls no model
itself. It builds a prompt for the harness's model, and parses the answer into new memories or concepts.
"""
