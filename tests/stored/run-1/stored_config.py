"""The run whose checkpoint held `objects.json`: its settings are objects, not names."""

from dataclasses import replace
from pathlib import Path

from stored_reward import letters

from markscheme import Rubric, rl
from markscheme.rewards import Function, OneBox, TagFormat
from markscheme.tools import Search, calculator

config = replace(
    rl.load_config(Path(__file__).with_name("run.toml")),
    rubric=Rubric(Function(letters, weight=0.5), OneBox(), TagFormat(), thinking=True),
    environment=rl.Environment(
        max_tokens=4, tool_format="tags", tools=(calculator, Search(["Lyon wove silk."]))
    ),
)
