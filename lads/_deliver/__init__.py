"""The ways in which a fix reaches its users: --apply, pull requests, the bot and the MCP server."""
