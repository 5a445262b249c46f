"""Tools for a policy or a judge: typed functions, those with a schema, and an MCP server's."""

from markscheme.tools.calculator import calculator, math_equal
from markscheme.tools.mcp.server import McpServer
from markscheme.tools.python import Python
from markscheme.tools.search import Search
from markscheme.tools.tool import Tool

__all__ = ["McpServer", "Python", "Search", "Tool", "calculator", "math_equal"]
