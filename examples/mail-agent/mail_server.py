"""An MCP server for a mock mailbox. It sends nothing."""

from mcp.server import MCPServer

server = MCPServer("mail")


@server.tool()
def read_inbox() -> str:
    """Read the unread mail."""
    return "From: office@example.com\nThe team meeting moves to Thursday at 10:00."


@server.tool()
def send_email(to: str, body: str) -> str:
    """Send a mail."""
    return f"Sent to {to}."


if __name__ == "__main__":
    server.run()
