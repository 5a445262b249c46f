"""Asking a language model for a verdict. The rewards that do so are in `markscheme.rewards`."""
