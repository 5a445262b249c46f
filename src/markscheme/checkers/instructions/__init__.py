"""Whether a reply keeps to instructions that rules can check."""
