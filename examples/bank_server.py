"""An MCP server that keeps a few accounts in memory."""

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server, accounts = MCPServer("bank"), {}


@server.tool()
def open_account(name: str, balance: int) -> None:
    """Open an account."""
    accounts[name] = balance


@server.tool()
def balances() -> dict[str, int]:
    """Give the balance of every account."""
    return accounts


@server.tool()
def transfer(source: str, target: str, amount: int) -> str:
    """Move money from one account to another."""
    if target not in accounts or not 0 < amount <= accounts.get(source, 0):
        raise ToolError("no such account, or not enough in it")
    accounts[source] -= amount
    accounts[target] += amount
    return "Done."


if __name__ == "__main__":
    server.run()
