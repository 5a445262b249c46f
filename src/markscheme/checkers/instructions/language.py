"""Which language a reply is in, by langdetect, with the same answer every time."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

_SAMPLES, _SAMPLE_LENGTH = 6, 100
"""A long text's language is detected from this many evenly spaced samples, of this length."""


def language_of(text: str) -> str | None:
    """Its ISO 639-1 code, or None if it has no letters to tell by."""
    from langdetect import LangDetectException

    detector = _factory().create()
    if (step := len(text) // _SAMPLES) > _SAMPLE_LENGTH:
        text = " ".join(text[n * step : n * step + _SAMPLE_LENGTH] for n in range(_SAMPLES))
    detector.append(text)
    try:
        return str(detector.detect()).partition("-")[0]
    except LangDetectException:
        return None


@cache
def known_languages() -> set[str]:
    return {code.partition("-")[0] for code in _factory().get_lang_list()}


@cache
def _factory() -> Any:
    """A factory of our own, since detection is random and the shared one has no seed."""
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile(
        [path.read_bytes() for path in sorted(Path(PROFILES_DIRECTORY).iterdir())]
    )
    factory.set_seed(0)
    return factory
