"""Rewards for tool calls and for what they return."""

from markscheme.rewards.tool_use.calls import BadCall, CallCost, CallRan, CallWellFormed
from markscheme.rewards.tool_use.repeated_calls import RepeatedCall
from markscheme.rewards.tool_use.useful_results import ResultUseful

__all__ = ["BadCall", "CallCost", "CallRan", "CallWellFormed", "RepeatedCall", "ResultUseful"]
