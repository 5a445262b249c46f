import pytest
from hypothesis import given
from hypothesis import strategies as st

from markscheme import exact_match, token_f1, verify_text

CORRECT = """
Dvořák | It was composed by DVORAK.
The Hague | hague
21 | Twenty-one players took part.
3,500,000 | about 3.5 million
9 November 1989 | It fell on Nov. 9th, 1989.
9 November 1989 | 1989-11-09
Henry VIII | Henry the Eighth
Ada King Lovelace | Ada Lovelace wrote it.
Charles Darwin | Darwin
Christopher Wren | Sir Chris Wren
Spider-Man | Spiderman
River Danube | The Danube
Lyon | Lyon, France
Lyon, France | It is in Lyon.
the United Kingdom | the UK
Lyon | It is Lyon, not Nice.
Lyon | <think>Nice?</think><answer>Lyon</answer>
no | No, they are from different countries.
vitamin A | Vitamin A
C++ | It is written in C++.
Pride and Prejudice | Pride & Prejudice
SIR ISAAC NEWTON | It was Isaac Newton who did.
ludwig van beethoven | beethoven
Ludwig van Beethoven | It was composed by Beethoven.
William Clinton | Bill Clinton was president then.
RIVER NILE | The longest is the Nile.
Mount Etna | The volcano is Etna, in Sicily.
Black Sea | Black
usa | It is in the United States.
America | The United States of America
Holland | It is in the Netherlands.
TOYS R US | The store is Toys "R" Us.
ONCE UPON A TIME | They begin with "Once upon a time".
Henry V | Henry the Fifth
World War II | It was in the Second World War.
Louis XIV | Louis the 14th
Potatoes | It is made from potato.
WOLVES | A wolf
Peaches | a peach
headache | Headaches
Swimming | She is a swimmer.
Grey | The color is gray.
Sulphur | sulfur
Haemoglobin | Hemoglobin carries oxygen.
Buddhism | He was a Buddhist.
The Phillipines | Manila is in the Philippines.
Arnold Schwarzeneger | Arnold Schwarzenegger
Queen Victoria | Victoria
Kent | Kent, England
KIDNEY STONES | They are stones in the kidney.
Oxford University | He went to the University of Oxford.
He | The symbol is He.
It | The novel is "It" by Stephen King.
The Who | The band was The Who.
His nose | He lost his nose in a duel.
A dog | Dogs
Seven | There are seven (7) players in a team.
7 | Seven. There are seven players.
Three | A triangle has 3 sides, and 3 angles.
One | There is one.
Red, white and blue | The flag is blue, white, and red.
Laurel & Hardy | Stan Laurel and Oliver Hardy
Mars | The planet Mars, also known as the Red Planet.
Mars | Mars, the Red Planet
Canberra | Canberra, the capital of Australia.
Canberra | The capital is Canberra, not Sydney.
Jupiter | Jupiter is the largest planet, followed by Saturn, Uranus and Neptune.
Paul McCartney | The song was written by John Lennon and Paul McCartney.
J K Rowling | J.K. Rowling
JRR Tolkien | The author is J. R. R. Tolkien.
T.S. Eliot | Thomas Stearns Eliot
St Petersburg | St. Petersburg, Russia
Rolls-Royce | Rolls Royce
X-ray | Xray
Ice-cream | ice cream
1960's | in the 1960s
Sixties | in the 1960s
£1,000 | 1000 pounds
A hundred | 100
Nil | zero
Dr. No | The first film was "Dr. No" (1962).
O'Brien | OBrien
Guns 'n' Roses | Guns N' Roses
Rock and roll | rock 'n' roll
Hawai'i | Hawaii
Mother Teresa | Mother Theresa
Cat (Felis catus) | It is a cat.
Salt/Sodium Chloride | It is salt.
Nicolas Cage | Nicholas Cage
The Moon | Earth's moon
Lisbon | Lisbon, Portugal is the capital.
Venus | The answer is Venus, the second planet from the Sun.
Apollo 13 | Apollo XIII
Pope John Paul II | John Paul II
Manchester United | Manchester United F.C.
Elizabeth I | Queen Elizabeth I of England
Lady Jane Grey | Jane Grey
Wales | Cardiff, Wales, UK
Washington | George Washington was the first.
Twelve | A dozen
Brasil | Fica no Brasil.
杜甫 | 杜甫写了这首诗。
0.75 | .75
30 km | The road is 30 kilometres long.
1914-18 | It lasted from 1914 to 1918.
2 | She had two half-sisters.
we | The pronoun is "we".
9 a.m. | It opens at 9:00 a.m.
H2SO4 | H₂SO₄
Oslo, Bergen and Molde | It calls first at Molde, then at Oslo, and last of all at Bergen.
<answer>kiln</answer> | Kiln
李白 | 这首诗的作者是唐代的李白。他还写过乐府、绝句和律诗。
卢浮宫（Louvre） | 这幅画收藏于**卢浮宫**。
부산 | 정답은 부산입니다.
大阪 | 答えは大阪です。
Madrid | La respuesta es Madrid.
Волга | Ответ: Волга
Napoleon | It was none other than Napoleon.
Pacific Ocean | The Pacific Ocean, or Pacific
Neil Armstrong | Neil Armstrong, or Neil A. Armstrong
Bay of Bengal | The Bay of Bengal is east. Actually, it is the Bay of Bengal.
"""
NOT_CORRECT = r"""
art | It is a party.
19 | In 1989.
5 | -5
5 | 5.5
Lyon | It is not Lyon.
Lyon | I don't think it is Lyon.
Lyon | Lyon is not the answer.
Lyon | Lyon or Nice
Lyon | Either Nice or Lyon.
Lyon | It could be Lyon, Nice, or Lille, as far as I know.
Lyon | Nice, Lille, Lyon, Brest
Lyon | The answer is Lyon, Nice, Lille
Lyon | Lyon, Nice
Lyon | Lyon/Nice
Lyon | Lyon? Nice? Lille?
France | France, Spain, Italy
Lyon | Lyon is big. <answer>Nice</answer>
Grace Hopper | Edward Hopper
South Africa | Africa
9 November 1989 | 19 November 1989
vitamin A | vitamin C
C++ | C
no | There is no doubt that they are.
yes | Yes or no.
York | New York
Virginia | It is West Virginia.
George Harris | George Harrison
John F. Kennedy | John Q. Kennedy
Black Sea | It is the Caspian Sea, which looks black.
Lake Victoria | It is Victoria Falls.
King Kong | Hong Kong
sodium nitrate | Sodium Nitrite
Austria | Australia
Republic of Ireland | Republic of Iceland
France | The French lost it to Spain.
us | Tell us more.
He | He does not know.
One | It is one of the largest, with six.
2 | There were three after World War II.
4 | On 4 July there were nine.
10 | 10-20
5 | <5
5 | less than 5
52 | 5²
5 | √5
A minor | C minor
7 | 1 2 3 4 5 6 7 8 9
Lyon | Nice Lille Lyon Brest Metz Caen
Lyon | 1. Nice 2. Lyon 3. Lille
Lyon | It is Nice. It is Lyon. It is Lille.
Lyon | It is not Lyon. Lyon is elsewhere.
Lyon | Lyon. No wait, Nice.
Lyon | Lyon? No, Nice.
Lyon | I do not know whether it is Lyon.
Lyon | ≠ Lyon
Lyon | Nice and Lille and Lyon
Lyon | It is Nice, Lille, Lyon, Brest.
Lyon | The city is Nice, Lille, Lyon, Brest.
Lyon | The city is one of Nice, Lille, Lyon and Brest.
Lyon | Candidates: Nice, Lille, Lyon, Brest
Lyon | It might be Nice. It might be Lyon.
Lyon | Lyon (or Nice)
Lyon | It is not the city of Lyon.
Lyon | It was never in Lyon.
Lyon | Many say Lyon, but it is actually Nice.
George Michael | Michael George
Alexander Hamilton | Alexandra Hamilton
Robert Flack | Roberta Flack
Mary Smith | Marie Smith
killer whale | whale
Elizabeth I | Elizabeth II
Henry VIII | Henry VII
1977 | 19771
Mexico City | Mexico
Indian Ocean | It lies off India.
New York | New Jersey
Manchester United | Manchester City
Prince Charles | Charles Darwin
America | South America
Neil Armstrong | Lance Armstrong
Michael Jackson | michael jordan
5 miles | 5 km
c++ | c
Peter Moore | Dudley Moore
Arthur | MacArthur
Browning | Brown
Hesse | Hess
AB+ | AB-
A | A-
C | C#
C | C sharp
£5 | $5
timbre | timber
Julia | Julian
Polar Bear | Bear
Vitamin C | Vitamin D
Toy Story | Toy Story 3
Guinea | Guinea-Bissau
Sammy Davis Jr. | Sammy Davis Sr.
Best Actor | Best Supporting Actor
Spain | Portugal, which borders Spain.
H2O | H2O2
1999 | It was built in 19991.
7 | .7
7 | –7
7 | >=7
30 | It leaves at 7:30.
2/5 | 5/2
2/5 | 2-5
3 feet 6 inches | 6 feet 3 inches
5月9日 | 9月5日
Cu2+ | Cu2-
O(n) | O(1)
(E)-stilbene | (Z)-stilbene
Java (island) | Java (language)
A negative | B negative
A3 | C3
\sqrt{3}+1 | \sqrt{3+1}
1815 | It was fought between 1812 and 1815.
1815 | It opened in 1819, after a fire in 1815.
one two red blue green | one two blue red green
苏丹 | 南苏丹
北京 | 不是北京。
北京 | 北京或上海
Lyon | Lyon oder Nice
Lyon | The options are Nice, Lyon and Metz.
Spain | It is Portugal, which borders Spain.
CO | CO2
Guinea | It is Guinea-Bissau.
北京大学 | 是北京师范大学。
李白 | 我无法确定作者是否为李白。
Pacific Ocean | Pacific Ocean or Atlantic Ocean
Pacific Ocean | Atlantic Ocean or Pacific Ocean
Pacific Ocean | Pacific or Atlantic Ocean
Pacific Ocean | Pacific Ocean. No wait, Atlantic Ocean.
Pacific Ocean | Pacific Ocean, Atlantic Ocean, Indian Ocean
Neil Armstrong | Neil Armstrong or Lance Armstrong
Bay of Bengal | Bay of Bengal or Bay of Biscay
Church of England | Bank of England or Church of England
Apollo 11 | Apollo 11 or Apollo 12
4 July 1976 | 5 July 1976 or 4 July 1976
vitamin C | vitamin C or vitamin D
blue whale | sperm whale, blue whale
5 km | 4 km, 5 km, 6 km
北京大学 | 北京大学或清华大学
"""
PIECES = [*"aAIV,.?:/-(❶²½'\n", "the", "or", "not", "of", "million", "two", "1977", "May", "King"]
PIECES += ["John", "Sea", "US", "\u0301", "\ud800", "French", "is", "no"]


def cases(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("gold", "response"), cases(CORRECT))
def test_correct(gold, response):
    assert (verdict := verify_text(response, gold=gold)), verdict


@pytest.mark.parametrize(("gold", "response"), cases(NOT_CORRECT))
def test_not_correct(gold, response):
    for text, strict in ((response, False), (f"<answer>{response}</answer>", True)):
        verdict = verify_text(text, gold=gold, strict=strict)
        assert verdict.status in ("incorrect", "undecided"), verdict
        assert not verdict.past_limit


@pytest.mark.parametrize(
    ("response", "gold", "status"),
    [
        ("Tchaikowsky", "Tchaikovsky", "undecided"),
        ("1989", "9 November 1989", "undecided"),
        ("Brahms", "Tchaikovsky", "undecided"),
        ("1877", "1876", "incorrect"),
        ("It is not Tchaikovsky.", "Tchaikovsky", "incorrect"),
        ("Brahms or Tchaikovsky", "Tchaikovsky", "incorrect"),
        ("Marie Curie, or Madame Curie", "Marie Curie", "undecided"),
        ("国际联盟（或国联）", "国际联盟", "undecided"),
        ("<think>Brahms.</think>I do not know.", "Brahms", "undecided"),
        (" ", "Tchaikovsky", "no_answer"),
        ("Brahms", ["", " "], "bad_gold"),
        ("Big Apple", ["New York", "the Big Apple"], "correct"),
    ],
)
def test_statuses(response, gold, status):
    assert verify_text(response, gold=gold).status == status


@pytest.mark.parametrize(
    ("response", "status"),
    [
        ("<answer>grace hopper.</answer>", "correct"),
        (r"\boxed{\text{Grace Hopper}}", "correct"),
        ("Grace Hopper", "no_answer"),
        ("<answer>Hopper</answer>", "undecided"),
        ("<answer>The page says that Grace Hopper wrote it</answer>", "incorrect"),
    ],
)
def test_strict(response, status):
    assert verify_text(response, gold="Grace Hopper", strict=True).status == status


@pytest.mark.parametrize(
    ("gold", "answer"),
    [("Buddhism", "Buddhist"), ("Charles Darwin", "Darwin"), ("River Nile", "Nile")],
)
def test_strict_takes_no_rewording(gold, answer):
    assert verify_text(answer, gold=gold)
    assert not verify_text(f"<answer>{answer}</answer>", gold=gold, strict=True)


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.lists(st.sampled_from(PIECES), max_size=4))
def test_no_text_raises(said, gold):
    for joiner in ("", " "):
        assert verify_text(joiner.join(said), gold=joiner.join(gold)).reason


def test_a_huge_answer_is_past_the_limit():
    assert verify_text("Lyon " * 100_000, gold="Lyon").past_limit


def test_paper_metrics():
    assert exact_match("The Hague!", gold=["Den Haag", "hague"]) == 1
    assert exact_match("Hague city", gold="Hague") == 0
    assert token_f1("Hague city hall", gold="the Hague") == 0.5
