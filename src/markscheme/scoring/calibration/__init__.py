"""How well a rubric or a judge agrees with labels, and which threshold keeps to a budget."""
