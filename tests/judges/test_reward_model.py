import pytest

from markscheme import Rubric, SetupError
from markscheme.rewards import RewardModel

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def classifier(tiny, folder, labels):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny)
    config = transformers.AutoConfig.from_pretrained(
        tiny, num_labels=labels, max_position_embeddings=64, pad_token_id=tokenizer.pad_token_id
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return tokenizer, model


@pytest.mark.parametrize("labels", [1, 2])
def test_the_score_is_the_models_probability_without_the_thinking(tiny, tmp_path, labels):
    tokenizer, model = classifier(tiny, tmp_path, labels)
    text = "<|im_start|>user\nred<|im_end|>\n<|im_start|>assistant\ngreen<|im_end|>\n"
    (logits,) = model(tokenizer(text, return_tensors="pt").input_ids).logits.detach()
    expected = logits.sigmoid()[0] if labels == 1 else logits.softmax(0)[1]
    marks = Rubric(RewardModel(model=str(tmp_path))).score("<think>blue</think>green", prompt="red")
    assert marks.reward == pytest.approx(float(expected), abs=1e-6)


def test_what_the_response_can_cause_scores_lowest(tiny, tmp_path, monkeypatch):
    _, model = classifier(tiny, tmp_path, 1)

    def out_of_memory(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(type(model), "forward", out_of_memory)
    marks = Rubric(RewardModel(model=str(tmp_path))).score_group(["", "red " * 100, "red"])
    scores = [m.scores["reward_model"] for m in marks]
    assert [(score.value, score.failed, score.error) for score in scores] == [(0, True, "")] * 3


def test_a_wrong_model_or_device_stops_the_run(tiny, tmp_path):
    with pytest.raises(SetupError, match="no trained classification head"):
        Rubric(RewardModel(model=tiny)).score("red")
    classifier(tiny, tmp_path, 1)
    with pytest.raises(SetupError, match="cannot load"):
        Rubric(RewardModel(model=str(tmp_path), device="abacus")).score("red")
