"""A verifiers taskset, with a harness of its own because the stock ones install packages."""

import json
import sys

import verifiers.v1 as vf

from markscheme import Rubric
from markscheme.integrations.verifiers import RewardFunction

__all__ = ["AskOnce", "Halves"]

PROGRAM = """
import json, sys, openai
url, key, model, messages = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key=key)
client.chat.completions.create(model=model, messages=json.loads(messages))
"""
PROMPT = [
    {"role": "user", "content": "Halve 4."},
    {"role": "assistant", "content": r"\boxed{2}"},
    {"role": "user", "content": "Halve 1."},
]


class Problem(vf.TaskData):
    answer: str


class Halve(vf.Task[Problem]):
    pass


class Halves(vf.Taskset[Halve]):
    def load(self):
        problems = (Problem(prompt=PROMPT, answer=gold) for gold in ("0.5", "2", ""))
        return [Halve(problem, self.config.task) for problem in problems]


class AskOnce(vf.Harness[vf.HarnessConfig]):
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data, **_):
        arguments = [endpoint, secret, ctx.model, json.dumps(PROMPT)]
        return await runtime.run_program([sys.executable, "-c", PROGRAM, *arguments], {})


def turn_count(episode):
    return len(episode.turns)


def token_count(episode):
    return episode.tokens


shape = RewardFunction(Rubric(turn_count, token_count))
