"""Where each set comes from, or why it cannot be fetched.

None of these paths has been tried against its repository. BFCL's layout was read from the bfcl-eval
and inspect-evals packages; the others are from memory.
"""

from functools import partial

from . import shapes
from .files import Files


class Source:
    """`shape` takes each input's records. The manual's figures are from `measured` rows."""

    def __init__(self, shape, *inputs, measured):
        self.shape, self.inputs, self.measured = shape, inputs, measured


def gsm8k(name):
    return Files("openai/grade-school-math", f"**/{name}.jsonl")


def deepscaler(name):
    """The project became rllm, and kept its first release on a branch."""
    return Files("agentica-project/deepscaler", f"**/data/{name}.json", branch="deepscaler")


def bfcl_data(folder, categories):
    patterns = [f"**/bfcl_eval/{folder}/BFCL_v4_{category}.json" for category in categories]
    return Files("ShishirPatil/gorilla", *patterns)


def bfcl_leaderboard(kind):
    """Claude and GPT models reply with native calls or in Python's syntax, as calls.py expects."""
    patterns = [f"2025-12-16/**/{name}-*/non_live/*_{kind}.json" for name in ("claude", "gpt")]
    return Files("HuanzhiMao/BFCL-Result", *patterns)


SOURCES = {
    "math/hardverify": Source(
        shapes.hardverify, Files("uw-nsl/TinyV", "**/*[Hh]ard[Vv]erify*.json*"), measured=250
    ),
    "math/qwen_groups": Source(
        shapes.qwen_groups, Files("QwenLM/Qwen2.5-Math", "**/math_cot_100.jsonl"), measured=800
    ),
    "math/gsm8k_solutions": Source(
        shapes.gsm8k_solutions, gsm8k("example_model_solutions"), gsm8k("test"), measured=5276
    ),
    "qa/evouna_nq": Source(
        shapes.evouna, Files("wangcunxiang/QA-Eval", "**/EVOUNA/NQ.json"), measured=15098
    ),
    "qa/nq301": Source(
        shapes.nq301,
        Files("ehsk/OpenQA-eval", "**/NQ301_human.tsv"),
        Files("ehsk/OpenQA-eval", "**/NQ301*.jsonl"),
        measured=1490,
    ),
    "golds/gsm8k_test": Source(shapes.gsm8k_golds, gsm8k("test"), measured=1319),
    "golds/gsm8k_train": Source(shapes.gsm8k_golds, gsm8k("train"), measured=7473),
    "golds/math500": Source(shapes.golds, deepscaler("test/math"), measured=500),
    "golds/math_train": Source(shapes.golds, deepscaler("train/math"), measured=7470),
    "golds/aime_1983_2023": Source(shapes.golds, deepscaler("train/aime"), measured=975),
    "golds/harp": Source(
        shapes.golds, Files("aadityasingh/HARP", "**/HARP.jsonl.zip"), measured=4780
    ),
    "golds/olymmath_en": Source(
        shapes.golds, Files("RUCAIBox/OlymMATH", "**/OlymMATH-EN-*.jsonl"), measured=200
    ),
    "golds/imo_answerbench": Source(
        partial(shapes.golds, field="Short Answer"),
        Files("google-deepmind/superhuman", "**/answerbench.csv"),
        measured=400,
    ),
    "calls/problems": Source(
        shapes.bfcl_problems,
        bfcl_data("data", shapes.BFCL_CATEGORIES),
        bfcl_data("data/possible_answer", shapes.BFCL_WITH_CALLS),
        measured=926,
    ),
    "calls/responses": Source(
        shapes.bfcl_responses, bfcl_leaderboard("result"), bfcl_leaderboard("score"), measured=11112
    ),
    "instructions/ifeval": Source(
        shapes.ifeval,
        Files("lightblue-tech/M-IFEval", "**/en_input_data.jsonl"),
        Files("lightblue-tech/M-IFEval", "**/en_input_response_data_*/eval_results_strict.jsonl"),
        measured=2721,
    ),
    "judge/pairs_llmbar": Source(
        shapes.llmbar_pairs,
        Files(
            "princeton-nlp/LLMBar",
            "Dataset/LLMBar/**/dataset.json",
            "Dataset/Processed/**/dataset.json",
        ),
        measured=885,
    ),
    "judge/outputs_llmbar_pairwise": Source(
        shapes.llmbar_replies,
        Files(
            "princeton-nlp/LLMBar",
            "Dataset/LLMBar/**/evaluators/*/Vanilla/result.json",
            "Dataset/LLMBar/**/evaluators/*/CoT/result.json",
            "Dataset/Processed/**/evaluators/*/Vanilla_NoRules/result.json",
        ),
        measured=6054,
    ),
    "wild/mathvista": Source(
        shapes.mathvista, Files("lupantech/MathVista", "**/bard/output_bard.json"), measured=460
    ),
}

NOT_PUBLIC = "it was written for this project, and has no public source"
UNKNOWN = "we do not know the layout of its files in {} well enough to read them".format
HARNESS = "its labels come from running {}, which this command does not do".format

UNAVAILABLE = {
    "math/edge_cases": NOT_PUBLIC,
    "math/costly": NOT_PUBLIC,
    "faults/verdicts": NOT_PUBLIC,
    "math/math500_15_models": UNKNOWN("tianyi-lab/MiP-Overthinking"),
    "math/gsm8k_long_reasoning": UNKNOWN("tianyi-lab/MiP-Overthinking"),
    "math/verifybench_hard": UNKNOWN("cjj826/LongJudgeBench"),
    "math/mathodyssey": UNKNOWN("protagolabs/odyssey-math"),
    "math/gaokao_cloze": UNKNOWN("OpenLMLab/GAOKAO-Bench"),
    "golds/bigmath_tinyv": UNKNOWN("uw-nsl/TinyV"),
    "golds/hardmath_mini": UNKNOWN("HARDMath"),
    "qa/semeval": UNKNOWN("SemEval-2013 task 7"),
    "judge/outputs_llmbar_rating": UNKNOWN("princeton-nlp/LLMBar"),
    "judge/outputs_nq301_yesno": UNKNOWN("ehsk/OpenQA-eval"),
    "wild/mgsm": UNKNOWN("LightChen233/cross-lingual-prompting"),
    "wild/chinese_simpleqa": UNKNOWN("modenicheng/llm_eval_evalscope"),
    "wild/simpleqa": UNKNOWN("vamplabAI/sgr-deep-research"),
    "wild/base_model": HARNESS("OpenCompass's rule on the replies in The2813509163/my_project"),
    "code/solutions": HARNESS("human-eval's and LiveCodeBench's executors"),
    "code/problems": "it is of use only with code/solutions",
    "sql/responses": HARNESS("test-suite-sql-eval"),
    "sql/databases": "it is of use only with sql/responses",
}
