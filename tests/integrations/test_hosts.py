"""Real hosts. Their pins clash, so each is run in its own environment: `pytest -m hosts`."""

import json
import pickle

import pytest

pytestmark = [pytest.mark.hosts, pytest.mark.filterwarnings("ignore:answer abstained")]

REPLY = r"It is \boxed{2/4}."


def test_inspect_ai(tmp_path):
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from markscheme import load_rubric
    from markscheme.integrations.inspect_ai import rubric_scorer
    from markscheme.scoring import score_files

    output = ModelOutput.from_content("mock", REPLY)
    output.usage = ModelUsage()
    model = get_model("mockllm/model", custom_outputs=[output] * 3)
    samples = [Sample("Halve 1.", target=gold) for gold in ("0.5", "2", "")]
    scorer = pickle.loads(pickle.dumps(rubric_scorer(load_rubric("math"))))
    (log,) = inspect_ai.eval(
        inspect_ai.Task(samples, scorer=scorer), model, log_dir=str(tmp_path), display="none"
    )
    assert log.results.scores[0].metrics["mean"].value == 0.5
    assert score_files(log.location)["accuracy"] == 0.5


def test_lm_eval(tmp_path):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.models.dummy import DummyLM
    from lm_eval.tasks import TaskManager

    class Model(DummyLM):
        def generate_until(self, requests, **_):
            return [REPLY] * len(requests)

    rows = (json.dumps({"question": "Halve 1.", "answer": gold}) for gold in ("0.5", "2", ""))
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    (tmp_path / "halves.yaml").write_text(f"""
task: halves
dataset_path: json
dataset_kwargs: {{data_files: {{test: {tmp_path}/rows.jsonl}}}}
test_split: test
output_type: generate_until
doc_to_text: question
doc_to_target: answer
process_results: !function markscheme.integrations.lm_eval.process_results
metric_list: [{{metric: exact_match, aggregation: mean, higher_is_better: true}}]
""")
    manager = TaskManager(include_path=str(tmp_path), include_defaults=False)
    results = lm_eval.simple_evaluate(Model(), tasks=["halves"], task_manager=manager)
    assert results["results"]["halves"]["exact_match,none"] == 0.5


def test_verl():
    pytest.importorskip("verl")
    from omegaconf import OmegaConf
    from verl.trainer.ppo.reward import get_custom_reward_fn

    function = {"path": "pkg://markscheme.integrations.verl", "name": "compute_score"}
    function["reward_kwargs"] = {"rubric": "math"}
    loaded = get_custom_reward_fn(
        OmegaConf.create({"reward": {"custom_reward_function": function}})
    )
    assert (
        loaded(data_source="a", solution_str=REPLY, ground_truth="0.5", extra_info={})["score"] == 1
    )
