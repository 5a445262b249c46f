"""A local Hugging Face reward model as a reward."""

from __future__ import annotations

from functools import partial
from typing import Any

from markscheme.judges.classifiers import RUNNING, load_trained, token_limit
from markscheme.judges.failures import UnjudgeableError
from markscheme.judges.prompts import defused
from markscheme.parsers.replies import NoAnswerError, whole_reply
from markscheme.parsers.transcripts.conversation import asked_chat
from markscheme.rewards.base import Reward
from markscheme.settings import require, settings
from markscheme.types import Episode, Score


@settings
class RewardModel(Reward):
    """A local Hugging Face sequence classifier's score for the prompt and reply, from 0 to 1.

    The score is the sigmoid of a single output, or else the probability of the last label. The
    model never sees the gold; for that, use `FittedJudge`. A reply too long for it gets 0. It needs
    the `train` extra.
    """

    model: str
    device: str = "cpu"

    @property
    def loads_model(self) -> bool:
        return True

    def score(self, episode: Episode) -> Score:
        try:
            if not (reply := whole_reply(episode.reply, episode.thinking).strip()):
                raise NoAnswerError("the response is empty")
            value = _probability(self.model, self.device, episode, defused(reply))
        except NoAnswerError as error:
            return Score(self.worst, str(error), failed=True)
        except UnjudgeableError as error:
            return Score(self.worst, str(error), failed=True, by="judge")
        return Score(value, f"{self.model} gives {value:.3f}", by="judge", pass_mark=0.5)


def _probability(name: str, device: str, episode: Episode, response: str) -> float:
    torch = require("torch", "train")
    with RUNNING, torch.inference_mode():
        tokenizer, model = load_trained(name, device)
        if tokenizer.chat_template:
            inputs = _templated(tokenizer, episode, response)
        else:
            pair = (episode.prompt, response) if episode.prompt else (response,)
            inputs = tokenizer(*pair, return_tensors="pt", split_special_tokens=True)
        limit = token_limit(tokenizer, model)
        if inputs["input_ids"].shape[1] > limit:  # what is cut off could not be marked down
            raise UnjudgeableError(f"longer than the reward model's {limit:,} tokens")
        try:
            (logits,) = model(**inputs.to(model.device)).logits.float()
        except torch.OutOfMemoryError:  # a long response can cause it, so it must not abstain
            raise UnjudgeableError("the reward model ran out of memory") from None
    return float(logits.sigmoid() if len(logits) == 1 else logits.softmax(0)[-1])


def _templated(tokenizer: Any, episode: Episode, response: str) -> Any:
    """The chat's tokens. If the template refuses these roles, the context goes in one message."""
    from jinja2 import TemplateError

    said = [{"role": own["role"], "content": own["content"]} for own in asked_chat(episode)]
    joined = [{"role": "user", "content": "\n\n".join(own["content"] for own in said)}]
    reply = {"role": "assistant", "content": response}
    render = partial(tokenizer.apply_chat_template, return_dict=True, return_tensors="pt")
    try:
        return render([*(said or joined), reply])
    except TemplateError:
        return render([*joined, reply])
