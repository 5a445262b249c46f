"""One episode: its environment, the tools on offer, the turn loop and the token ids."""
