"""Values of expressions: exact where they are rational, else to as many bits as they need."""
