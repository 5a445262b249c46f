"""Try the trainer on this machine, with models made from a config and no network."""
