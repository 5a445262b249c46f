"""Processes that can be killed, for the checks whose work cannot be bounded in steps."""
