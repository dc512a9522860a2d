"""`lads mcp`: the tools of the agent loop, for a coding agent that brings its own model."""
