"""One small file for each host trainer or harness, and the reward server."""
