"""Typed functions as tools, for a policy or a judge."""

from markscheme.tools.calculator import calculator, math_equal
from markscheme.tools.python import Python
from markscheme.tools.search import Search

__all__ = ["Python", "Search", "calculator", "math_equal"]
