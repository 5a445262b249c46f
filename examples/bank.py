"""A task on an MCP server, scored on the state that the model leaves it in."""

import json
import random

from markscheme import rl

rng = random.Random(0)
ROWS = [{"start": rng.sample(range(10, 200, 2), 2)} for _ in range(64)]
HELD_OUT, TRAIN = ROWS[:8], ROWS[8:]


class Bank(rl.Env):
    async def reset(self, row):
        for name, balance in zip(("savings", "current"), row["start"], strict=True):
            await self.call_tool("open_account", name=name, balance=balance)
        return "Move money so that my two accounts hold the same."


async def answer(env):
    """A reward with this name counts as accuracy."""
    return len(set(json.loads(await env.call_tool("balances")).values())) == 1
