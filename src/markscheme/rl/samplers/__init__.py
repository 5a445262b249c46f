"""Token ids in, and token ids with their log-probabilities out."""
