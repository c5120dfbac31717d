"""The MCP server, `tur-mcp`.

`entry` reads the flags and starts `server`, which offers the tools of `turgit.api` over stdio. Each call runs one
operation in a thread, in a workspace that `caller` opens for the calling agent, and returns its JSON. Where a tool
needs a model's answer, `sampling` asks the client's model.
"""
