"""Countries and states. "Lyon, France" is one place, but "Lyon, Paris" is two guesses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from markscheme.checkers.text.words import Word, split_words

_REGIONS = """
Afghanistan, Albania, Algeria, Angola, Argentina, Armenia, Australia, Austria, Bangladesh, Belarus,
Belgium, Bolivia, Bosnia, Brazil, Bulgaria, Cambodia, Cameroon, Canada, Chile, China, Colombia,
Croatia, Cuba, Cyprus, Czech Republic, Denmark, Ecuador, Egypt, England, Estonia, Ethiopia,
Finland, France, Germany, Ghana, Greece, Hungary, Iceland, India, Indonesia, Iran, Iraq, Ireland,
Israel, Italy, Jamaica, Japan, Jordan, Kazakhstan, Kenya, Latvia, Lebanon, Libya, Lithuania,
Malaysia, Malta, Mexico, Mongolia, Morocco, Myanmar, Nepal, Netherlands, New Zealand, Nigeria,
North Korea, Northern Ireland, Norway, Pakistan, Panama, Paraguay, Peru, Philippines, Poland,
Portugal, Qatar, Romania, Russia, Saudi Arabia, Scotland, Senegal, Serbia, Slovakia, Slovenia,
South Africa, South Korea, Spain, Sri Lanka, Sudan, Sweden, Switzerland, Syria, Taiwan, Tanzania,
Thailand, Tunisia, Turkey, Uganda, Ukraine, United Arab Emirates, United Kingdom, United States,
Uruguay, Uzbekistan, Venezuela, Vietnam, Wales, Zambia, Zimbabwe, Alabama, Alaska, Arizona,
Arkansas, California, Colorado, Connecticut, Delaware, DC, Florida, Georgia, Hawaii, Idaho,
Illinois, Indiana, Iowa, Kansas, Kentucky, Louisiana, Maine, Maryland, Massachusetts, Michigan,
Minnesota, Mississippi, Missouri, Montana, Nebraska, Nevada, New Hampshire, New Jersey, New Mexico,
New York, North Carolina, North Dakota, Ohio, Oklahoma, Oregon, Pennsylvania, Rhode Island,
South Carolina, South Dakota, Tennessee, Texas, Utah, Vermont, Virginia, Washington, West Virginia,
Wisconsin, Wyoming, Alberta, British Columbia, Ontario, Quebec, New South Wales, Queensland
"""


def is_region(phrase: Sequence[Word]) -> bool:
    return tuple(word.text for word in phrase) in _regions()


@cache
def _regions() -> set[tuple[str, ...]]:
    return {tuple(word.text for word in split_words(name)) for name in _REGIONS.split(",")}
