"""From recorded tokens and their advantages to new weights."""
