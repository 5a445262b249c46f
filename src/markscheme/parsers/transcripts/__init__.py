"""Episodes from text or messages, in the shapes that models and their hosts produce."""
