import pytest

from markscheme.limits import MAX_CODE, LimitError
from markscheme.parsers.answers.code import read_code
from markscheme.parsers.replies import NoAnswerError

CODE = "def f():\n    return 1"
TAGGED = 'def f():\n    return "<answer>1</answer>" + "\\n"'


def read(reply):
    return read_code(reply, ("python", "py"), lambda code: "def f" in code).text.strip("\r\n")


@pytest.mark.parametrize(
    "reply",
    [
        CODE,
        f"Here:\n```Python\n{CODE}\n```\nIt returns 1.",
        f"Here: ```py\n{CODE}```",
        f"```\n{CODE}\n```",
        f"```python\n{CODE}",
        f"```python:main.py\n{CODE}\n```",
        f"{CODE}\n```\nThat is all.",
        f"```python\n{CODE}\n```\nUse it so:\n```python\nprint(f())\n```\n```\n1\n```",
        f"```python\ndef f(): pass\n```\nNo, rather:\n```python\n{CODE}\n```",
        f"```bash\npip install f\n```\n```python\n{CODE}\n```",
        f"<think>```python\ndef f(): pass\n```</think>{CODE}",
        f"<answer>\n{CODE}\n</answer> Done.",
        f"<answer>```python\n{CODE}\n```</answer>",
        f"Here.\n<solution>\n{CODE}\n</solution>",
        f"```python\n{CODE}\n```\nCall it with <code>f()</code>",
        f"```python\n{CODE}\n```\n1. The signature:\n   ```python\n   def f():\n   ```",
        f"```python\n{CODE}\n```\nOr type:\n```\n>>> def f(): return 2\n```",
        f"```python\n{CODE}\n```\n<answer>It returns 1.</answer>",
        f"```python\ndef f(): pass\n```\n<solution>{CODE}</solution>",
        f"  Sure! Here is the function.\n```\n{CODE}\n```",
        "1. Write it:\n   ```python\n   def f():\n       return 1\n   ```",
    ],
)
def test_the_program_in_a_reply(reply):
    assert read(reply) == CODE


@pytest.mark.parametrize("code", [TAGGED, 'def f():\n    return """\n    ```\n    """'])
def test_marks_inside_the_program_are_its_own(code):
    assert read(f"```python\n{code}\n```") == code


@pytest.mark.parametrize(
    "reply", ["", "```python\n```", f"<think>```python\n{CODE}\n```", "```java\nint f;\n```"]
)
def test_no_program(reply):
    with pytest.raises(NoAnswerError):
        read(reply)


def test_too_long_a_program():
    with pytest.raises(LimitError):
        read("#" * (MAX_CODE + 1))
