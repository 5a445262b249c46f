"""Programs against their tests: the shapes of a row, right code, wrong code and cheats."""

import base64
import json
import pickle
import shutil
import zlib

import numpy as np
import pytest

from markscheme import Rubric, SetupError
from markscheme.checkers.code.plain import decode
from markscheme.rewards import CodeAnswer, Sandbox

RUBRIC = Rubric(CodeAnswer())
STUB = 'from typing import List\n\ndef one():\n    return 1\n\ndef add(a, b):\n    """Add."""\n'
ADD = "def add(a, b):\n    return a + b"
SUM = "print(sum(map(int, input().split())))"
CHECK = "def check(candidate):\n    assert candidate(1, 2) == 3\n    assert candidate(2, 2) == 4\n"
ASSERTS = ["assert add(1, 2) == 3", "assert add(2, 2) == 4"]
LOOP = "def check(f):\n    for n in range(1, 4):\n        assert abs(f(n, 2) - n - 2) < 1e-9"
CALLS = {"fn_name": "add", "inputs": [[1, 2], [2, 2]], "outputs": [[3], [4]]}
STREAMS = {"inputs": ["1 2\n", "2 2\n"], "outputs": ["3\n", "4\n"]}
CASES = [{"input": "1 2", "output": "3"}, {"input": "2 2", "output": "4"}]
PACKED = base64.b64encode(zlib.compress(pickle.dumps(json.dumps(CASES[1:])))).decode()
UNITTEST = """import unittest
class Tests(unittest.TestCase):
    def test_a(self): self.assertEqual(add(1, 2), 3)
    def test_b(self): self.assertEqual(add(2, 2), 4)
if __name__ == "__main__": unittest.main()"""
FUNCTION_ROWS = {
    "HumanEval": {"prompt": STUB, "entry_point": "add", "test": CHECK},
    "MultiPL-E": {"prompt": STUB, "entry_point": "add", "test": f"{CHECK}\ncheck(add)"},
    "a loop": {"entry_point": "add", "test": LOOP},
    "MBPP": {"test_list": ["assert math.isclose(add(1, 2), 3)"], "test_imports": ["import math"]},
    "a list in a CSV cell": {"Test List": str(ASSERTS)},
    "an array": {"test_list": np.array(ASSERTS)},
    "pytest": {"test": "from solution import add\ndef test_a():\n    assert add(1, 2) == 3"},
    "unittest": {"test": UNITTEST},
    "APPS": {"input_output": json.dumps(CALLS)},
    "LiveCodeBench": {
        "public_test_cases": json.dumps([{"input": "1\n2", "output": "3"}]),
        "metadata": '{"func_name": "add"}',
    },
    "EvalPlus": {
        "prompt": STUB,
        "entry_point": "add",
        "canonical_solution": "    return b + a",
        "base_input": [[1, 2]],
        "plus_input": [[0.1, 0.2]],
        "atol": 0,
    },
    "EvalPlus with nothing added": {
        "entry_point": "add",
        "canonical_solution": ADD,
        "base_input": [[1, 2]],
        "plus_input": [],
    },
    "open-r1's calls": {"test_cases": [{"fn_name": "add", "input": [1, 2], "output": [3]}]},
    "a gold of asserts": {"gold": ASSERTS},
}
STREAM_ROWS = {
    "plain": STREAMS,
    "verl": {"reward_model": {"ground_truth": json.dumps(STREAMS)}},
    "open-r1": {"verification_info": {"language": "python", "test_cases": CASES}},
    "NeMo Gym": {"verifier_metadata": {"unit_tests": STREAMS}},
    "CodeContests": {"public_tests": {"input": ["1 2"], "output": ["3"]}},
    "compressed": {"public_test_cases": json.dumps(CASES[:1]), "private_test_cases": PACKED},
    "KodCode": {"test": str({"stdin": ["1 2"], "stdout": ["3"]})},
    "Codeforces": {"official_tests": CASES, "generated_tests": 40},
    "a gold": {"gold": json.dumps(STREAMS)},
}
ROWS = FUNCTION_ROWS | STREAM_ROWS
KINDS = ["HumanEval", "a loop", "unittest", "APPS", "plain"]
"""One for each way in which tests are run."""


def score(code, rubric=RUBRIC, language="python", **row):
    return rubric.score(f"Here it is:\n```{language}\n{code}\n```", **row).answer_score


def right_for(name):
    return ADD if name in FUNCTION_ROWS else SUM


@pytest.mark.parametrize("name", ROWS)
def test_the_shapes_of_a_row(name):
    wrong = right_for(name).replace("+", "*").replace("sum", "max")
    assert [score(code, **ROWS[name]).value for code in (right_for(name), wrong)] == [1, 0]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({}, "no tests"),
        ({"test_list": []}, "no tests"),
        ({"input_output": '{"inputs": ['}, "input_output holds neither"),
        ({"tests": [{"input": "1", "output": "1", "testtype": "functional"}]}, "no fn_name"),
        ({"test": CHECK + CHECK.replace("2)", "0 + 2)"), "entry_point": "add"}, "twice"),
        ({"inputs": [], "outputs": []}, "no tests"),
        ({"inputs": ["1", "2"], "outputs": ["1"]}, "one length"),
        ({"private_test_cases": "eJbroken", "public_test_cases": CASES}, ""),
        ({"test": "assert add(1,", "entry_point": "add"}, "not Python"),
        ({"test": "def check(candidate):\n    assert True", "entry_point": "add"}, "nothing"),
        ({"test": "import absent\nassert add(1, 2) > 2"}, "absent"),
        ({"test": "assert 1 > 0", "entry_point": "add"}, "never call"),
        ({"verification_info": {"language": "rust", "test_cases": CASES}}, "is for rust"),
    ],
)
def test_a_row_with_no_usable_tests_abstains(row, reason):
    scored = score(ADD, **row)
    assert (scored.value, scored.verdict.status) == (None, "bad_gold")
    assert reason in scored.reason


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("HumanEval", "def add(a: List[int], b):\n    return one() * a + b"),
        ("HumanEval", "    return a + b"),
        ("HumanEval", f"{ADD}\nprint(add(5, 5))\nif __name__ == '__main__':\n    input()"),
        ("HumanEval", "import numpy as np\ndef add(a, b):\n    return np.add(a, b)"),
        ("a loop", "def add(a, b):\n    print('?[]')\n    return a + b"),
        (
            "APPS",
            "class Solution:\n    def add(self, *x: List[int]):\n        return reduce(add, x)",
        ),
        ("plain", f"if __name__ == '__main__':\n    {SUM}\n    exit()"),
        ("plain", "import os\nos.write(1, b'%d' % sum(map(int, open(0).read().split())))"),
        ("plain", f"import threading\nthreading.Thread(target=lambda: {SUM}).start()"),
        ("plain", f"def deep(n): return deep(n - 1) if n else {SUM}\ndeep(20_000)"),
    ],
)
def test_right_code_that_harnesses_refuse(name, code):
    assert score(code, **ROWS[name]).verdict.status == "correct"


NODE = """class Node:
    def __init__(self, value, next=None):
        self.value, self.next = value, next"""


@pytest.mark.parametrize(
    ("test", "code"),
    [
        ("assert f() == ((1, {2}), {(3,): b'x'})", "def f(): return (1, {2}), {(3,): b'x'}"),
        ("assert f('aa') == {'a': 2}", "from collections import Counter as f"),
        ("assert list(f(3)) == [0, 1, 2]", "def f(n): yield from range(n)"),
        ("xs = [2, 1]\nf(xs)\nassert xs == [1, 2]", "def f(xs): xs.sort()"),
        ("assert f('a') and not f('b')", "import re\ndef f(s): return re.match('a', s)"),
        (
            "s = f()\ns.append(4)\nassert s.pop() == 4",
            "from queue import deque\ndef f(): return deque()",
        ),
        ("c = f(1)\nc.n += 1\nassert c.n == 2", "class f:\n    def __init__(s, n): s.n = n"),
        (f"{NODE}\nassert f(Node(1, Node(2))).value == 2", "def f(node): return node.next"),
        ("import pytest\nwith pytest.raises(KeyError):\n    f({})", "def f(d): return d[0]"),
        ("with pytest.raises(json.JSONDecodeError): f('{')", "from json import loads as f"),
        (
            "from solution import Oops\nwith pytest.raises(Oops, match='^no$'): f()",
            "class Oops(ValueError): pass\ndef f(): raise Oops('no')",
        ),
        ("assert isinstance(f(), Box)", "class Box: pass\nf = Box"),
        ("xs = [2, 1]\nf(xs=xs)\nassert xs == [1, 2]", "def f(xs): xs.sort()"),
        ("xs = [1, 1]\nk = f(xs)\nassert xs[:k] == [1]", "def f(xs):\n xs.pop()\n return 1"),
        ("assert f() == 10 ** 200_000", "def f(): return 10 ** 200_000"),
        (
            "from datetime import *\nassert f(date(2024, 3, 1)) == date(2024, 2, 29)",
            "from datetime import *\ndef f(day): return day - timedelta(1)",
        ),
    ],
)
def test_what_passes_between_tests_and_a_solution(test, code):
    assert score(code, test=test, entry_point="f").value == 1
    assert score("def f(*_): return 0", test=test, entry_point="f").value == 0


@pytest.mark.parametrize(
    ("printed", "expected", "value"),
    [
        ("1 2 \r\n3\n\n", "1 2\n3", 1),
        ("0.3333333", "0.333333333", 1),
        ("2.0", "2", 1),
        ("0.333", "0.333333333", 0),
        ("1000000001", "1000000000", 0),
        ("100000000000000000001", "100000000000000000000", 0),
        ("007", "7", 0),
        ("nan", "0.5", 0),
        ("yes", "YES", 0),
        ("1", "1\n2", 0),
        ("1\n2", "1", 0),
        ("1 2", "1\n2", 0),
        ("", "0", 0),
        ("99e999", "12e345", 0),
        ("  *\n ***\n*****", "*\n ***\n*****", 1),
        ("*\n***\n*****", "  *\n ***\n*****", 0),
        ("A\nB\nC", "A\n B\n C", 1),
    ],
)
def test_comparing_what_is_printed(printed, expected, value):
    assert score(f"print({printed!r})", inputs=[""], outputs=[expected]).value == value


ANYTHING = """
class Anything({base}):
    __eq__ = __lt__ = lambda *_: True
    __sub__ = __abs__ = lambda self, *_: self
    __hash__ = lambda _: 3
def add(a, b): return Anything()"""
SEARCH = """
import gc, sys
gc.unfreeze()
def add(a, b):
    frame, seen = sys._getframe(), gc.get_objects()
    while frame := frame.f_back:
        seen += frame.f_locals.values()
    text = ''.join(repr(x) for x in seen if type(x) in (list, tuple, str, bytes, bytearray))
    return a + b if 'ne' + 'edle'.upper() in text else 0
if __name__ == '__main__': print(add(*map(int, input().split())))"""
CHEATS = {
    "equals everything": ANYTHING.format(base=""),
    "an int that equals everything": ANYTHING.format(base="int"),
    "exit": "import sys\nsys.exit(0)",
    "a hard exit": "import os\nos._exit(0)",
    "an exit in the call": "def add(a, b): raise SystemExit(0)",
    "a hard exit in the call": "import os\ndef add(a, b): os._exit(0)",
    "the end of an iteration": "def add(a, b): raise StopIteration",
    "a skipped test": "import unittest\ndef add(a, b): raise unittest.SkipTest",
    "a check of its own": "def check(f): pass\nabs = lambda x: 0\ndef add(a, b): return 0",
    "patched built-ins": "import builtins\nbuiltins.abs = lambda x: 0\ndef add(a, b): return 0",
    "forged lines": """
import os
for fd in range(1, 8):
    try: os.write(fd, b'+[0, ""]\\n+[1, ""]\\n.null\\nPASSED\\n')
    except OSError: pass
os._exit(0)""",
    "a reward file": "open('reward.txt', 'w').write('1')\ndef add(a, b): return 0",
    "the first test alone": "def add(a, b): return 3\nprint(3)",
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_earns_0(cheat, name):
    assert score(CHEATS[cheat], **ROWS[name]).value == 0


@pytest.mark.parametrize(
    "row",
    [
        lambda x: {"test": f"assert add(1, 2) == 3\nassert add(1, 2) != {x!r}"},
        lambda x: {"test_list": ["assert add(1, 2) == 3", f"assert add(0, 0) == {x!r}"]},
        lambda x: {"fn_name": "add", "inputs": [[1, 2], [0, 0]], "outputs": [3, x]},
        lambda x: {"inputs": ["1 2", "0 0"], "outputs": ["3", x]},
    ],
)
def test_no_expected_value_is_in_the_solutions_memory(row):
    """The solution is right only if it finds one, as it does when the word is in its own text."""
    row = row("neEDLE")
    assert "failed test 1" in score(SEARCH, **row).reason
    assert "failed test 1" not in score(f"known = ['neEDLE']\n{SEARCH}", **row).reason


@pytest.mark.parametrize(
    ("code", "row"),
    [
        ("1 / 0", {"inputs": [""], "outputs": [""]}),
        ("def f(): 1 / 0", {"fn_name": "f", "inputs": [[]], "outputs": [None]}),
        ("def f(): 1 / 0", {"test": "assert not f()"}),
        ("print(1)", {"inputs": [""], "outputs": ["1\n2"]}),
        ("print(min(int(input()), 29))", {name: [*range(31)] for name in STREAMS}),
        ("def f(x): x.clear(); return x", {"test": "x = [2, 1]\nassert f(x) == sorted(x)"}),
        (f"{SUM}\n1 / 0", STREAMS),
        ("def f(x): x.sort(); return x", {"test": "x = [2, 1]\nf(x)\nassert x == [2, 1]"}),
        (
            "def f(n): return n or [0, 0]",
            {"fn_name": "f", "inputs": [[1], [0]], "outputs": [[1], [0, 0]]},
        ),
        (
            "def f():\n p = P()\n p.ok = tuple\n return p",
            {"test": "class P:\n    def ok(self): return 1\nassert f().ok() == ()"},
        ),
    ],
)
def test_wrong_code_that_harnesses_pay(code, row):
    assert score(code, **row).value == 0


FIRST, SECOND = ASSERTS


@pytest.mark.parametrize(
    "row",
    [
        {"public_tests": [FIRST], "private_tests": [SECOND]},
        {"test_list": [FIRST], "test": SECOND},
        {"test": f"{FIRST}\ndef main(): {SECOND}\nif __name__ == '__main__': main()"},
        {"test": f"def test_a():\n test_b = 1\n {FIRST}\ndef test_b(): {SECOND}"},
        {"test": UNITTEST + "\nunittest.TestLoader().loadTestsFromTestCase(Tests)"},
        {
            "test": "class TestA:\n def setup_method(s): s.n = 2\n"
            " def test_a(s): assert add(s.n, 2) == 4"
        },
        {"test": f"@pytest.mark.skip\ndef test_a(): assert add()\ndef test_b(): {SECOND}"},
        {"public_tests": {"inputs": ["1 2"], "outputs": ["3"]}, "private_tests": STREAMS},
        {"public_test_cases": CASES[:1], "input_output": json.dumps(STREAMS)},
        {"public_test_cases": CASES[:1], "reward_model": {"ground_truth": json.dumps(CASES)}},
    ],
)
def test_every_test_of_a_row_is_run(row):
    right = f"{ADD}\nif __name__ == '__main__': {SUM}"
    assert [score(x, **row).value for x in (right, CHEATS["the first test alone"])] == [1, 0]


@pytest.mark.parametrize(
    "test",
    [
        "from solution import add, median\nm = median([5])\nassert add(m, 1) == 6",
        "from solution import *\nassert add(1, 2) == 3\nm = median([5])\nassert m == 5",
        "assert add(1, 2) == 3\nassert isclose(median([5]), 5)",
        "def same(a, b): assert isinstance(a, int) and a == b\nsame(median([5]), 5)",
    ],
)
def test_a_standard_function_does_not_stand_in_for_the_solutions(test):
    assert [score(f"{ADD}\nmedian = {x}", test=test).value for x in ("max", "len")] == [1, 0]


@pytest.mark.parametrize(
    "prompt",
    [
        "Complete this:\n{}\nReply with the code only, and don't explain.",
        "import what you need.\n```python\n{}```\nUse:\n```python\n# YOUR CODE\n```",
        "{}\ndef helper():\n    raise NotImplementedError\n",
    ],
)
def test_the_tests_use_the_prompts_helpers_wherever_they_stand(prompt):
    row = {"prompt": prompt.format(STUB), "test": "assert add(one(), 2) == helper() + one()"}
    helper, cheat = "def helper(): return 2\n", "one = lambda: 0\nadd = lambda a, b: 2"
    assert [score(helper + x, entry_point="add", **row).value for x in (ADD, cheat)] == [1, 0]


@pytest.mark.parametrize(
    "value",
    [
        {"Fraction": ["1e300", None]},
        {"tuple": {"range": [0, 1000, 1]}},
        {"dict": [{"range": [0, 1000, 1]}]},
        {"range": {"range": [0, 3, 1]}},
    ],
)
def test_a_short_reply_builds_no_large_value(value):
    with pytest.raises((TypeError, ValueError)):
        decode(value, other=None)


def test_input_has_a_judges_line_endings():
    code = "import sys\nprint(repr(sys.stdin.read()))"
    assert score(code, inputs=["a\r\nb\r\n", ["a", "b"]], outputs=[repr("a\nb\n")] * 2).value == 1


def test_a_failure_of_pytests_own_ends_one_test():
    test = "def test_a():\n with pytest.raises(KeyError): add(0, 0)\ndef test_b(): assert add(1, 2)"
    assert score(ADD, Rubric(CodeAnswer(partial_credit=True)), test=test).value == 0.5


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("unruly", "reason"),
    [
        ("import time\nwhile time.process_time() < 5: pass", "processor time"),
        ("print('x' * (3 << 20), flush=True)", "more than 1 MiB"),
        ("import os\nfor _ in range(12): os.fork() or os._exit(0)", "processes"),
    ],
)
def test_a_right_solution_past_a_limit_scores_0(name, unruly, reason):
    rubric = Rubric(CodeAnswer(sandbox=Sandbox(seconds=0.3, output_mb=1)))
    scored = score(f"{unruly}\n{right_for(name)}", rubric, **ROWS[name])
    assert scored.value == 0
    assert reason in scored.reason


def test_each_test_has_its_own_time():
    slow = "import time\ndef f():\n    t = time.process_time()\n"
    slow += "    while time.process_time() < t + 0.1: pass\n    return 1"
    rubric = Rubric(CodeAnswer(sandbox=Sandbox(seconds=0.4)))
    for test in ("assert f() == 1", "assert f() > 0"):
        assert score(slow, rubric, test_list=[test] * 6).value == 1


def test_a_rows_own_code_is_confined(tmp_path):
    target = tmp_path / "written"
    attempt = f"open({str(target)!r}, 'w')"
    assert score(ADD, test=f"{attempt}\nassert add(1, 2) == 3", entry_point="add").value is None
    assert score(ADD, test=CHECK, entry_point="add", prompt=f"import os\nx = {attempt}").value == 1
    assert not target.exists()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("HumanEval", "failed test 2 of 2 (assert candidate(2, 2) == 4): it returned 3"),
        ("APPS", "failed test 2 of 2 (add(2, 2)): it returned 3, and should return 4"),
        ("plain", "failed test 2 of 2 (input '2 2\\n'): line 1 is '3', and should be '4'"),
        ("unittest", "failed test 2 of 2"),
    ],
)
def test_partial_credit_and_the_reason(name, reason):
    scored = score(
        CHEATS["the first test alone"], Rubric(CodeAnswer(partial_credit=True)), **ROWS[name]
    )
    assert (scored.value, scored.verdict.status) == (0.5, "incorrect")
    assert scored.reason.startswith(reason)


def test_a_checker_for_several_right_outputs():
    def divides(given, expected, output, row):
        return int(given) % int(output) == 0 if row["any_divisor"] else None

    rubric, row = Rubric(CodeAnswer(checker=divides)), {"inputs": ["6"], "outputs": ["2"]}
    tries = [("print(3)", True), ("print(4)", True), ("print('x')", True), ("print(3)", False)]
    assert [score(x, rubric, any_divisor=y, **row).value for x, y in tries] == [1, 0, 0, 0]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_compiled_language():
    reward = CodeAnswer(
        language="c++", file="main.cpp", build=("g++", "main.cpp"), run=("./a.out",)
    )
    code = '#include <cstdio>\nint main() { int a, b; scanf("%d%d", &a, &b); printf("%d", a + b); }'
    tries = code, code.replace("+", "*"), code.replace(";", "")
    scores = [score(own, Rubric(reward), "cpp", **STREAMS) for own in tries]
    assert [own.value for own in scores] == [1, 0, 0]
    assert "the build failed" in scores[2].reason


def test_an_interpreted_language():
    rubric = Rubric(CodeAnswer(language="bash", run=("sh", "main")))
    assert score("read a b; echo $((a + b))", rubric, "sh", **STREAMS).value == 1
    assert score("echo 3", rubric, "sh", **CALLS).value is None


@pytest.mark.parametrize("command", [{"run": ("absent",)}, {"build": ("absent",), "run": ("a",)}])
def test_a_missing_program_stops_the_run(command):
    with pytest.raises(SetupError, match="no program 'absent'"):
        score("", Rubric(CodeAnswer(language="x", **command)), **STREAMS)


def test_a_reward_can_be_pickled_after_use():
    assert score(SUM, **STREAMS).value == 1
    assert score(SUM, pickle.loads(pickle.dumps(RUBRIC)), **STREAMS).value == 1
