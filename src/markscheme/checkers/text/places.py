"""Countries and regions: "Lyon, France" is one place, but "Lyon, Paris" is two guesses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from markscheme.checkers.text.words import Word, split_words, texts

_COUNTRIES = """
Afghanistan/Afghan, Albania/Albanian, Algeria/Algerian, Angola/Angolan, Armenia/Armenian,
Argentina/Argentine/Argentinian, Australia/Australian, Austria/Austrian, Bangladesh/Bangladeshi,
Belarus/Belarusian, Belgium/Belgian, Bolivia/Bolivian, Bosnia/Bosnian, Brazil/Brazilian,
Bulgaria/Bulgarian, Cambodia/Cambodian, Cameroon, Canada/Canadian, Chile/Chilean, China/Chinese,
Colombia/Colombian, Croatia/Croatian, Cuba/Cuban, Cyprus/Cypriot, Czech Republic/Czech,
Denmark/Danish, Ecuador/Ecuadorian, Egypt/Egyptian, England/English, Estonia/Estonian,
Ethiopia/Ethiopian, Finland/Finnish, France/French, Germany/German, Ghana/Ghanaian, Greece/Greek,
Hungary/Hungarian, Iceland/Icelandic, India/Indian, Indonesia/Indonesian, Iran/Iranian, Iraq/Iraqi,
Ireland/Irish, Israel/Israeli, Italy/Italian, Jamaica/Jamaican, Japan/Japanese, Jordan/Jordanian,
Kazakhstan/Kazakh, Kenya/Kenyan, Latvia/Latvian, Lebanon/Lebanese, Libya/Libyan,
Lithuania/Lithuanian, Malaysia/Malaysian, Malta/Maltese, Mexico/Mexican, Mongolia/Mongolian,
Morocco/Moroccan, Myanmar/Burmese, Nepal/Nepalese, Netherlands/Dutch, New Zealand/New Zealander,
Nigeria/Nigerian, North Korea/North Korean, Norway/Norwegian, Pakistan/Pakistani,
Panama/Panamanian, Paraguay/Paraguayan, Peru/Peruvian, Philippines/Filipino, Poland/Polish,
Portugal/Portuguese, Qatar/Qatari, Romania/Romanian, Russia/Russian, Saudi Arabia/Saudi,
Scotland/Scottish, Senegal/Senegalese, Serbia/Serbian, Slovakia/Slovak, Slovenia/Slovenian,
South Africa/South African, South Korea/South Korean, Spain/Spanish, Sri Lanka/Sri Lankan,
Sudan/Sudanese, Sweden/Swedish, Switzerland/Swiss, Syria/Syrian, Taiwan/Taiwanese,
Tanzania/Tanzanian, Thailand/Thai, Tunisia/Tunisian, Turkey/Turkish, Uganda/Ugandan,
Ukraine/Ukrainian, United Arab Emirates, United Kingdom/British, United States/American,
Uruguay/Uruguayan, Uzbekistan/Uzbek, Venezuela/Venezuelan, Vietnam/Vietnamese, Wales/Welsh,
Zambia/Zambian, Zimbabwe/Zimbabwean
"""
_REGIONS = """
Africa, Asia, Europe, North America, South America, Central America, Northern Ireland, South Sudan,
Papua New Guinea, Equatorial Guinea, Alabama, Alaska, Arizona, Arkansas, California, Colorado,
Connecticut, Delaware, DC, Florida, Georgia, Hawaii, Idaho, Illinois, Indiana, Iowa, Kansas,
Kentucky, Louisiana, Maine, Maryland, Massachusetts, Michigan, Minnesota, Mississippi, Missouri,
Montana, Nebraska, Nevada, New England, New Hampshire, New Jersey, New Mexico, New York,
North Carolina, North Dakota, Ohio, Oklahoma, Oregon, Pennsylvania, Rhode Island, South Carolina,
South Dakota, Tennessee, Texas, Utah, Vermont, Virginia, Washington, West Virginia, Wisconsin,
Wyoming, Alberta, British Columbia, Ontario, Quebec, New South Wales, Queensland, Bavaria,
Berkshire, Cheshire, Cornwall, Cumbria, Derbyshire, Devon, Dorset, Essex, Hampshire, Kent,
Lancashire, Norfolk, Oxfordshire, Somerset, Suffolk, Surrey, Sussex, Warwickshire, Wiltshire,
Yorkshire
"""

Name = tuple[str, ...]


def is_region(phrase: Sequence[Word]) -> bool:
    return texts(phrase) in _regions()


def country_of(phrase: Sequence[Word]) -> Name | None:
    """The country that the phrase names, by its own name or by its people's."""
    return _countries().get(texts(phrase))


@cache
def _countries() -> dict[Name, Name]:
    rows = ([texts(split_words(name)) for name in row.split("/")] for row in _COUNTRIES.split(","))
    return {name: row[0] for row in rows for name in row}


@cache
def _regions() -> set[Name]:
    return {texts(split_words(name)) for name in _REGIONS.split(",")} | {*_countries().values()}
