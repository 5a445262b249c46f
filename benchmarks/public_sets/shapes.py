"""One pure function a set, from the records of a source's files to the benchmarks' rows."""

import re
from collections import defaultdict

from .files import SourceError

BOOLEAN = {True: True, False: False}
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
EVOUNA_MODELS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
BFCL_WITH_CALLS = ("simple_python", "multiple", "parallel", "parallel_multiple")
BFCL_CATEGORIES = (*BFCL_WITH_CALLS, "irrelevance")


def labelled(name, question, gold, response, correct):
    return {
        "id": name,
        "question": question,
        "gold": gold,
        "response": response,
        "correct": correct,
    }


def by_file(records):
    files = defaultdict(list)
    for record in records:
        files[record.file].append(record)
    return files


def golds(records, field="answer"):
    for record in records:
        if record[field] not in (None, ""):
            yield {"gold": str(record[field])}


def gsm8k_golds(problems):
    for problem in problems:
        gold = problem["answer"].rpartition("####")[2].strip()
        yield {"question": problem["question"], "gold": gold}


def gsm8k_solutions(records, problems):
    gold_of = {row["question"]: row["gold"] for row in gsm8k_golds(problems)}
    for n, record in enumerate(records):
        question = record["question"]
        if question not in gold_of:
            raise SourceError(f"{record.file} has a 'question' that the test set lacks: {question}")
        for model in GSM8K_MODELS:
            name, sample = f"gsm8k_model_solutions/{n}-{model}", record[model]
            correct = sample.translate("is_correct", BOOLEAN)
            yield labelled(name, question, gold_of[question], sample["solution"], correct)


def hardverify(records):
    """Each problem has a right answer that checkers miss (fn), and a wrong one (tn)."""
    for n, record in enumerate(records):
        for kind, correct in (("fn", True), ("tn", False)):
            response = str(record[f"{kind}_output"])
            if r"\boxed" not in response:
                response = rf"$\boxed{{{response}}}$"
            name = f"hardverify_math/{n}-{kind}"
            yield labelled(name, record["question"], record["ground_truth"], response, correct)


def qwen_groups(records):
    """The harness keeps its samples in `code`, and its own normal form of the gold in `gt`."""
    for n, record in enumerate(records):
        gold = record.get("answer") or record["gt"]
        for k, (response, score) in enumerate(zip(record["code"], record["score"], strict=True)):
            name = f"qwen25_math_groups/{n}-{k}"
            yield labelled(name, record["question"], gold, response, bool(score))


def evouna(records):
    """Questions that the annotators marked improper are left out, as are unlabelled answers."""
    for n, record in enumerate(records):
        if record.translate("improper", BOOLEAN):
            continue
        gold = record["golden_answer"]
        if isinstance(gold, str):
            gold = gold.split("/")
        for model in EVOUNA_MODELS:
            response = record[f"answer_{model}"]
            if response is None or str(record[f"judge_{model}"]) in ("None", "nan"):
                continue
            correct = record.translate(f"judge_{model}", BOOLEAN)
            name = f"evouna-nq-{n}-{model}"
            yield labelled(name, record["question"], gold, str(response), correct)


def nq301(annotations, predictions):
    """The aliases come from a model's predictions, where they are a JSON list."""

    def key(question):
        return question.lower().strip("? ")

    gold_of = {key(record["question"]): record["answer"] for record in predictions}
    for n, record in enumerate(annotations):
        question = record["Question"]
        if key(question) not in gold_of:
            raise SourceError(f"{record.file} has a 'Question' with no gold: {question}")
        gold = gold_of[key(question)]
        correct = record.translate("Acceptable?", {"Yes": True, "No": False})
        yield labelled(f"nq301-{n}", question, gold, record["Model answer"], correct)


def mathvista(records):
    for record in records:
        if record["question_type"] == "free_form":
            yield {
                "checker": "math",
                "question": record["question"],
                "gold": record["answer"],
                "response": record["response"],
                "correct": record.translate("true_false", BOOLEAN),
            }


def ifeval(problems, results):
    """M-IFEval's English part, whose instruction ids are IFEval's with `en:` before them."""
    by_prompt = {problem["prompt"]: problem for problem in problems}
    for result in results:
        problem = by_prompt.get(result["prompt"])
        if problem is None or not isinstance(result["response"], str):
            continue
        model = result.file.parent.name.removeprefix("en_input_response_data_")
        letters = [options.get("letter") for options in problem["kwargs"]]
        yield {
            "id": f"{problem['key']}-{model}",
            "key": problem["key"],
            "prompt": problem["prompt"],
            "instruction_id_list": [i.removeprefix("en:") for i in problem["instruction_id_list"]],
            "kwargs": problem["kwargs"],
            "response": result["response"],
            "correct": result.translate("follow_all_instructions", BOOLEAN),
            # Asked to count "#" or "!", IFEval's checker counts a random letter instead.
            "label_random": any(letter and not letter.isalpha() for letter in letters),
        }


def bfcl_category(record):
    return record["id"].rpartition("_")[0]


def bfcl_problems(problems, answers):
    gold_of = {answer["id"]: answer["ground_truth"] for answer in answers}
    for problem in problems:
        category = bfcl_category(problem)
        if category == "irrelevance":  # the right reply makes no call
            gold_of[problem["id"]] = []
        yield {
            "problem_id": problem["id"],
            "category": category,
            "question": problem["question"][0][-1]["content"],
            "function": problem["function"],
            "ground_truth": gold_of[problem["id"]],
        }


def bfcl_responses(results, scores):
    """A score file has a line of totals, and then only the replies that failed."""
    failures, totals = {}, {}
    for file, (header, *failed) in by_file(scores).items():
        model = file.parts[-3]
        totals[model, file.name.removesuffix("_score.json")] = header
        for record in failed:
            failures[model, record["id"]] = record
    for file, replies in by_file(results).items():
        model = file.parts[-3]
        if bfcl_category(replies[0]) not in BFCL_CATEGORIES:
            continue
        # A reply counts as right because it is not listed, so the list has to be shown complete.
        header = totals.get((model, file.name.removesuffix("_result.json")))
        right = sum((model, reply["id"]) not in failures for reply in replies)
        if header is None or header["correct_count"] != right:
            raise SourceError(f"{file} has no score file whose 'correct_count' is {right}")
        for reply in replies:
            failure = failures.get((model, reply["id"]))
            yield {
                "id": f"{reply['id']}-{model}",
                "problem_id": reply["id"],
                "format": "python" if isinstance(reply["result"], str) else "native",
                "response": reply["result"],
                "correct": failure is None,
                "error_type": None if failure is None else failure["error_type"],
            }


def llmbar_id(subset, n):
    """The first pair in the folder `Adversarial/GPTInst` is `llmbar-adv_gptinst-0`."""
    prefix = "adv_" if subset.parent.name == "Adversarial" else ""
    return f"llmbar-{prefix}{re.sub('[^a-z0-9]', '', subset.name.lower())}-{n}"


def llmbar_pairs(records):
    for file, pairs in by_file(records).items():
        for n, pair in enumerate(pairs):
            yield {
                "id": llmbar_id(file.parent, n),
                "prompt": pair["input"],
                "response_a": pair["output_1"],
                "response_b": pair["output_2"],
                "label": pair.translate("label", {1: "A", 2: "B"}),
            }


def llmbar_replies(records):
    """From SUBSET/evaluators/JUDGE/PROMPT/result.json, which lists the pairs in their order."""
    winners = {"1": "A", "2": "B", None: None}
    for file, pairs in by_file(records).items():
        judge, prompt = file.parts[-3:-1]
        for n, pair in enumerate(pairs):
            row = {"item_id": llmbar_id(file.parents[3], n), "judge": judge, "prompt_style": prompt}
            for suffix, order in (("", "swap = False"), ("_swapped", "swap = True")):
                reply = pair["results"][-1][order]
                text = reply["completion"]
                row[f"raw{suffix}"] = text[0] if isinstance(text, list) else text
                row[f"upstream_winner{suffix}"] = reply.translate("winner", winners)
            yield row
