"""Reinforcement learning. Credit assignment imports no torch."""

from markscheme.rl.credit import turn_advantages

__all__ = ["turn_advantages"]
