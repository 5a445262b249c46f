"""A reward is a function. It may ask for `response`, `prompt`, `gold` or any column of the row."""


def brief(response: str) -> bool:
    return len(response) <= 200
