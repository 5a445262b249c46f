"""The HTTP reward server, and a client that makes it look like a local rubric."""

from markscheme.integrations.server.client import RemoteRubric

__all__ = ["RemoteRubric"]
