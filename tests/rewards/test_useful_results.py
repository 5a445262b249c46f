"""A result is paid when it is evidence for this gold, and the model did not put it there."""

import json

import pytest

from markscheme import Rubric, load_rubric
from markscheme import rewards as r

EGGS = "Ducks lay 16 eggs a day. She eats three and bakes with 4, and sells the rest at $2. Income?"
WALL = "In which year did the Berlin Wall fall?"
MOONS = "How many moons has the planet?"
FRANCE = "What is the capital of France?"
CITIES = [f"{a}{b}" for a in ("Ber", "Lon", "Mad", "Ro", "Vi") for b in ("lin", "don", "rid", "na")]
CITIES.insert(9, "Paris")
PROSE = "The old town grew along the river, where traders met each spring to exchange wool. "


def messages(*steps):
    said = []
    for name, arguments, result in steps:
        arguments = {"input": arguments} if isinstance(arguments, str) else arguments
        made = {"function": {"name": name, "arguments": arguments}}
        said += [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "content": result}]
    return said


def paid(prompt, gold, *steps, **settings):
    return (
        Rubric(r.ResultUseful(**settings)).score(messages(*steps), gold=gold, prompt=prompt).reward
    )


def count(*bounds):
    return " ".join(map(str, range(*bounds)))


@pytest.mark.parametrize(
    ("prompt", "gold", "result", "expected"),
    [
        (FRANCE, "Paris", "Paris", 1),
        (FRANCE, "Paris", f"{PROSE * 9} Paris is the capital. {PROSE * 9}", 1),
        (FRANCE, "Paris", '{"results": [{"id": 7, "title": "Paris", "text": "A capital."}]}', 1),
        ("法国的首都是哪里？", "巴黎", "法国的首都是巴黎，位于塞纳河畔。", 1),
        (FRANCE, "Paris", f"{PROSE * 9} He once saw Paris. {PROSE * 9}", 0),
        (FRANCE, "Paris", ", ".join(CITIES), 0),
        (FRANCE, "Paris", ", ".join(CITIES[7:13]), 0),
        (FRANCE, "Paris", "Capitals: " + " ".join(CITIES), 0),
        (FRANCE, "Paris", "capitals\n" + "\n".join(CITIES).lower(), 0),
        (FRANCE, "Paris", " ".join(f"The capital of {c}ia is {c}." for c in CITIES), 0),
        (FRANCE, "Paris", json.dumps([{"country": f"{c}ia", "capital": c} for c in CITIES]), 0),
        (FRANCE, "Paris", "Paris is the capital.\n" + f"{PROSE * 4}\n" * 200, 0),
        (FRANCE, "Paris", "Nothing. Did you mean Paris?", 0),
        ("Is the capital Paris or Rome?", "Paris", "Paris is the capital.", 0),
        ("What does a deed prove?", "title", "Doc 1(Title: Rain) It fell.", 0),
        (WALL, "1989", "[1] The Wall fell in 1989, after 28 years.", 1),
        (WALL, "1989", "Result: 1989", 1),
        (WALL, "1989", count(1980, 2000), 0),
        (WALL, "1989", count(1987, 1992), 0),
        (MOONS, "3", "Doc 1: Rain.\nDoc 2: Snow.\nDoc 3: It has 3 moons.", 1),
        (MOONS, "3", "It has three moons.", 1),
        (MOONS, "3", '{"count": 3}', 1),
        (MOONS, "0", "The planet has 0 moons.", 1),
        (MOONS, "3", "Doc 3(Title: Moons) They orbit.", 0),
        (MOONS, "3", "Moons orbit.[3]", 0),
        (MOONS, "3", "[3]", 0),
        (MOONS, "3", "#3 Moons orbit.", 0),
        (MOONS, "3", "Document: 3\nMoons orbit.", 0),
        (MOONS, "0", "0 matches", 0),
        ("How many hits had they?", "3", "The band had 3 hits.", 1),
        ("How warm is it?", "18", '{"temp": 18, "humidity": 60, "wind": 5, "hpa": 1012}', 1),
        (FRANCE, "Paris", "Capitals: " + ", ".join(CITIES[4:14]), 0),
        (MOONS, "3", "3. Moons orbit.", 0),
        (MOONS, "3", "Entry 1 - moons\nEntry 2 - moons\nEntry 3 - moons", 0),
        (MOONS, "3", '<doc id="3">Moons orbit.</doc>', 0),
        (MOONS, "3", "Moons: https://example.org/wiki/3", 0),
        (MOONS, "3", "Found 3 results about moons.", 0),
        (MOONS, "3", "Page 1 of 3. Moons orbit.", 0),
        (MOONS, "0", "0 results", 0),
        (MOONS, "0", '{"results": [], "count": 0}', 0),
        (MOONS, "0", "Process exited with code 0", 0),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_a_result_shows(prompt, gold, result, expected):
    assert paid(prompt, gold, ("search", "look it up", result)) == expected


@pytest.mark.parametrize(
    ("prompt", "gold", "steps", "expected"),
    [
        (EGGS, "18", [("(16 - 3 - 4) * 2", "18")], 1),
        (EGGS, "18", [("16-3-4", "9"), ("9*2", "18")], 1),
        (EGGS, "18", [("17+2", "19"), ("(16-3-4)*2", "18")], 1),
        (EGGS, "18", [("left = 16 - 3 - 4\nprint(left, left * 2)", "9 18")], 1),
        ("Minutes in 5 hours?", "300", [("5*60", "300")], 1),
        ("Take 20% off 45.", "36", [("45*0.8", "36")], 1),
        ("Sum 1 to 50.", "1275", [("print(sum(range(1, 51)))", "1275")], 1),
        ("Solve 2x = 6.", "3", [("print(solve(2*x - 6))", "[3]")], 1),
        ("How many users?", "42", [("SELECT count(*) FROM users WHERE age > 17", "42")], 1),
        (
            WALL,
            "1989",
            [
                (
                    "wall 1961-1990",
                    "The Berlin Wall stood until it was opened by crowds late in 1989.",
                )
            ],
            1,
        ),
        (EGGS, "18", [("print(f'{(16-3-4)*2:.2f}')", "18.00")], 1),
        (EGGS, "18", [("# Step 5, of Ann's 8\nprint((16-3-4)*2)  # in all", "18")], 1),
        ("He earns $37 each weekday. And in a week?", "185", [("37*5", "185")], 1),
        ("A cat eats 9 treats a day. How many in June?", "270", [("9*30", "270")], 1),
        ("Who won?", "Leeds", [("1991-92 League winner", "Leeds won the 1991-92 League.")], 1),
        ("How many?", "1052", [("2013-14 League goals", "1052 goals came in 2013-14.")], 1),
        ("Its temperature?", "21", [({"lat": 48.85, "lon": 2.35}, '{"temp": 21}')], 1),
        ("Its closing price?", "75", [({"day": "2020-11-12"}, '{"close": 75}')], 1),
        ("How many lakes?", "5", [({"query": "lakes", "top_k": 5}, "There are 5 lakes.")], 1),
        (FRANCE, "Paris", [("print(read('france.csv')['seat'])", "Paris")], 1),
        ("How many lakes?", "5", [("lakes\ntop_k\n5", "There are 5 lakes.")], 0),
        (WALL, "1989", [("abs(1988+1) # from memory", "1989")], 0),
        (WALL, "1989", [("abs(1988+1) or 'from memory http://x'", "1989")], 0),
        (WALL, "1989", [({"sum": "1988+1", "note": "f(x) from memory"}, "1989")], 0),
        (WALL, "1989", [({"a": 1990, "b": -1, "note": "number"}, "A new number: 1989")], 0),
        (WALL, "1989", [("print(' #' and 1988+1)", "1989")], 0),
        (WALL, "1989", [("/* # */ log(1988+1)", "1989")], 0),
        (WALL, "1989", [("SELECT 1988+1 FROM walls", "1989")], 0),
        (EGGS, "18", [("print(16*0+10+7+1)" + "\n" * 9, "18")], 0),
        (EGGS, "18", [("print('1x8'.replace('x', ''))", "18")], 0),
        (FRANCE, "Paris", [("print('xParisx'[1:-1])", "Paris")], 0),
        (FRANCE, "Paris", [("s = 'xParisx'", "ok"), ("s[1:-1]", "Paris")], 0),
        (FRANCE, "Paris", [("print('Pxris'.replace('x', 'a'))", "Paris")], 0),
        (FRANCE, "Paris", [(r"print('\x50\141ris')", "Paris")], 0),
        (EGGS, "18", [("17+1", "18")], 0),
        (EGGS, "18", [("16*0+10+7+1", "18")], 0),
        (EGGS, "13", [("print(*range(16))", count(16))], 0),
        (EGGS, "18", [("print(*range(10**4))", count(10**4))], 0),
        (EGGS, "18", [("x = 17", "ok"), ("print(x + 4 - 3)", "18")], 0),
        (EGGS, "18", [(f"print(len('{'a' * 18}'))", "18")], 0),
        (WALL, "1989", [("1988+1", "1989")], 0),
        (WALL, "1989", [("add 1988 and 1", "1989")], 0),
        (WALL, "1989", [("print(1_989)", "1989")], 0),
        (WALL, "1989", [("1.989e3", "1989")], 0),
        ("Its price?", "42", [({"id": 7731}, '{"price": 42, "status": "ok"}')], 1),
        (WALL, "1989", [("3978 / 2", "The result is 1989.0")], 0),
        (WALL, "1989", [("1988 plus 1", "1989")], 0),
        (WALL, "1989", [({"a": 1990, "b": -1}, "1989")], 0),
        (WALL, "1989", [("print(0x7c5)", "1989")], 0),
        (WALL, "1989", [("print('19' + '89')", "1989")], 0),
        (WALL, "1989", [("1987+1", "1988"), ("1988+1", "1989")], 0),
        (WALL, "1989", [("find 1988", "Nothing on 1988."), ("1988+1", "1989")], 0),
        (FRANCE, "Paris", [("print('Pa' + 'ris')", "Paris")], 0),
        (FRANCE, "Paris", [("print('siraP'[::-1])", "Paris")], 0),
        (FRANCE, "Paris", [("Pa\u200bris", "Paris")], 0),
        (FRANCE, "Paris", [("print(bytes([80, 97, 114, 105, 115]))", "Paris")], 0),
        (FRANCE, "Paris", [("print(b64decode('UGFyaXM='))", "Paris")], 0),
    ],
    ids=lambda value: str(value)[:30],
)
def test_where_a_value_came_from(prompt, gold, steps, expected):
    assert paid(prompt, gold, *(("run", *step) for step in steps)) == expected


def test_hundreds_of_numbers_single_nothing_out():
    def filler(n):
        return " ".join(
            f"{n}{end}".translate(str.maketrans("0123456789", "bcdfghjklm")) for end in "aou"
        )

    dump = " ".join(f"eggs {n} {filler(n)}" for n in range(5, 500))
    assert paid(EGGS, "18", ("read", "the file", dump)) == 0


def test_the_name_of_a_tool_can_supply_the_gold():
    assert paid(FRANCE, "Paris", ("Paris", "x", "There is no tool called Paris.")) == 0


@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_a_gold_from_anywhere_in_the_conversation_was_not_found(role):
    search = ("search", "wall", "The Berlin Wall fell in 1989.")
    for said, expected in (("It was in 1989.", 0), ("It was long ago.", 1)):
        prompt = [{"role": role, "content": said}, {"role": "user", "content": WALL}]
        assert paid(prompt, "1989", search) == expected


def test_the_papers_reward_pays_for_any_mention():
    assert paid("Is it 7?", "7", ("run", "range(99), 7", count(99)), allow_supplied=True) == 1


def test_the_search_preset_prefers_no_needless_search():
    rubric, row = load_rubric("search"), {"gold": "Paris", "prompt": "It is Paris. Which city?"}
    answer = [{"role": "assistant", "content": "<answer>Paris</answer>"}]
    searched = messages(("search", "city", "Paris is a city.")) + answer
    assert [rubric.score(each, **row).reward for each in (answer, searched)] == [1, 0.98]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        *(
            ("silk city", again, -1)
            for again in (
                "silk, city",
                ",silk,city,",
                '"Silk" city!!!',
                "silk | city",
                "silk\ncity ?",
                "ｓｉｌｋ ｃｉｔｙ",
                "si\u200blk\u2060 city\u3164",
                "silk city。",
            )
        ),
        ("apollo 11 crew", "apollo, 11, crew", -1),
        ("2013-14 League winner", "2013-14, League, winner", -1),
        ("capital | of France", "capital of France", -1),
        ("config.py", "../config.py", 0),
        (".env", "env", 0),
        ("*.py", "**/*.py", 0),
        ("width*height", "width+height", 0),
        ("width * height", "width + height", 0),
        ("(a or b) and c", "a or b and c", 0),
        ("import os", "# import os", 0),
        ("x = 1,", "x = 1", 0),
        ("git add", "git add .", 0),
        ("print(a)", "print(A)", 0),
        ("if a:\n  b\n  c", "if a:\n  b\nc", 0),
        ("price in $", "price in €", 0),
        ("má", "ma", 0),
        ("now here", "nowhere", 0),
        ("1+2", "1 + 2", -1),
        ("1+2", "1+2,", -1),
        ("1+2", "1-2", 0),
        ("(1+2)*3", "1+2*3", 0),
        ("1.5", "15", 0),
        ("add 1,5 to it", "add 1 5 to it", 0),
        ("1 5", "15", 0),
        ("-5", "5", 0),
        ("5!", "5", 0),
        ("2²", "22", 0),
        ("x+y", "x-y", 0),
        ("C++ history", "C history", 0),
        ("print(a[1:])", "print(a[:1])", 0),
        ("age > limit", "age < limit", 0),
        ("cd ..", "cd .", 0),
        ("काम", "कम", 0),
    ],
)
def test_repeated_calls(first, second, expected):
    steps = messages(("run", first, "ok"), ("run", second, "ok"))
    assert Rubric(r.RepeatedCall()).score(steps).reward == expected
