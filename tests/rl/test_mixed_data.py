"""The trainer on rows of several kinds."""

import asyncio
import json

import pytest
from mixed import WEATHER, problems

from markscheme import SetupError
from markscheme.rl import Config, Data, Environment
from markscheme.rl.task import Task
from markscheme.scoring import score_files


class Says:
    thinking = False
    sampled_ids = span = call_format = None

    def __init__(self, text, environment):
        self.text, self.tools = text, environment.tools

    async def generate(self, messages):
        return {"role": "assistant", "content": self.text}, "done"


def task_with(**environment):
    return Task(
        Config(model="", data=Data(), rubric="auto", environment=Environment(**environment))
    )


def play(task, row, *replies):
    (problem,) = task.problems([row])
    agents = [lambda environment, text=text: Says(text, environment) for text in replies]
    return asyncio.run(task.run_group(problem, agents, str(problem["prompt"])))


def test_each_kind_is_paid_and_its_rollouts_score_the_same_again(tmp_path):
    task = task_with()
    rollouts = [own for case in problems(tmp_path).values() for own in play(task, *case)]
    assert [own.marks.reward for own in rollouts] == [1, 0] * 7
    path = tmp_path / "rollouts.jsonl"
    path.write_text("\n".join(json.dumps(own.as_row()) for own in rollouts))
    kinds = score_files(path)["kinds"]
    assert {kind: own["accuracy"] for kind, own in kinds.items()} == {
        own.kind: 0.5 for own in rollouts
    }


def test_a_rows_functions_are_offered_in_place_of_the_tools_and_never_run(tmp_path):
    row, right, _ = problems(tmp_path)["calls"]
    row["question"] = [[{"role": "user", "content": row.pop("prompt")}]]
    (rollout,) = play(task_with(tools=("calculator",)), row, right)
    assert rollout.agent.tools == [{"type": "function", "function": WEATHER}]
    assert (len(rollout.episode.turns), rollout.marks.reward) == (1, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [({"topic": "rain"}, "fits no kind"), ({"instruction_id_list": ["no:such"]}, "no:such")],
)
def test_a_row_that_cannot_be_scored_stops_the_run_before_it_starts(row, message):
    with pytest.raises(SetupError, match=f"row 2: .*{message}"):
        task_with().problems([{"prompt": "1+1?", "answer": 2}, {"prompt": "Why?", **row}])


def test_a_table_with_its_own_column_names_is_read_as_score_reads_it(tmp_path, caplog):
    path = tmp_path / "quiz.csv"
    path.write_text("Quiz, second try;\nTask text;Correct result\nHalf of 5?;2,5\nCoins?;1.200\n")
    data = Data(prompt="Task text", gold="Correct result")
    read = Task(Config(model="", data=data, rubric="math")).problems(str(path))
    assert [(row["prompt"], row["gold"]) for row in read] == [
        ("Half of 5?", "2.5"),
        ("Coins?", "1200"),
    ]
    assert "1.200 is 1200" in caplog.text
