"""English."""

_VERBS = """have make need take cost pay earn spend save buy sell use hold contain receive find eat
    walk run travel read win lose score work weigh measure cover collect produce require leave owe
    see conclude increase decrease converge occur order drink sleep catch drive write build
    grow keep bring ride swim bake clean paint plant play fill finish complete charge add last
    start end reach face own answer arrange form fit"""


def _forms(verb: str) -> list[str]:
    stem = verb.removesuffix("e")
    return [verb, f"{verb}s", f"{verb}es", f"{stem}ed", f"{stem}ing"]


WORDS = {
    "question": "question q problem instruction human user exercise",
    "final": "final",
    "right": "correct right true real actual exact",
    "option": "option options choice choices letter choose pick select",
    "link": """is are was were be been it's that's there's he's she's i'm equals equal equal_to
        equivalent_to becomes remains totals get gets got obtain obtains obtained gives give giving
        yields simplifies_to reduces_to evaluates_to rounds_to comes_to amounts_to total_of
        given_by""",
    "verb": " ".join(form for verb in _VERBS.split() for form in _forms(verb))
    + """ has had made took cost paid spent bought sold held found ate ran won lost saw drank
        slept caught drove wrote built grew kept put cut brought rode swam threw""",
    "answer": "answer answers",
    "so": """so therefore thus hence then consequently finally overall in_conclusion in_summary
        which_gives which_means which_simplifies_to which_reduces_to which_rounds_to""",
    "filler": """exactly precisely just only simply indeed still now currently initially also even
        else really definitely certainly clearly strictly somewhere sometime will would should must
        can do does did us again either altogether together another not_only called named
        none_other_than""",
    "about": "about approximately approx roughly around circa",
    "article": "a an the his her their its our my each every all these those",
    "plain": """i we you he she it they them this there here me him one both some any many much more
        less fewer total sum product difference quotient remainder value values number numbers
        result solution solutions expression equation function probability area volume perimeter
        length width height distance radius diameter angle speed rate time price profit amount
        average mean median minimum maximum smallest largest greatest least most possible positive
        integer integers ratio point limit set interval form term coefficient count distinct
        different unique additional extra whole full left remaining new old long wide tall high deep
        away apart ago people children men women fish sheep person way unit square cubic city town
        country called part floor today red blue green yellow black white combined net daily weekly
        monthly explanation reasoning reason summary conclusion check good luck happy back such
        left_over your step steps case required desired simplified follows done thanks qed yes ok
        i'd i'll json st nd rd th am pm""",
    "preposition": """of in on at for by with per into among across during throughout as using""",
    "to": "to from through",
    "and": "and as_well_as along_with",
    "or": "or and/or vs versus",
    "hedge": """maybe perhaps possibly likely probably alternatively otherwise might could may
        another_answer another_possible another_option another_solution guess alternative""",
    "not": """not no never hardly nobody neither none nor cannot can't isn't aren't wasn't weren't
        won't doesn't don't didn't couldn't wouldn't shouldn't hasn't haven't isnt dont non except
        excluding unlike anything_but rather_than instead_of other_than far_from different_from""",
    "wrong": """wrong incorrect false invalid impossible mistaken mistakenly extraneous rejected
        excluded reject rule_out ruled_out eliminate exclude discard ignore disregard mistake
        an_error my_mistake scratch_that take_that_back take_it_back eliminated just_kidding
        nope""",
    "denial": """fails does_not_work doesn't_work does_not_satisfy does_not_fit too_large too_small
        too_big too_high too_low""",
    "belief": "think believe know sure certain idea information tell confirm",
    "doubt": "doubt unsure unlikely false_that deny",
    "turn": """wait actually should_be sorry oops correction instead rather i_mean i_meant
        on_second_thought on_second_thoughts on_reflection in_fact""",
    "but": "but however though although yet whereas while",
    "reason": "because since which who whose where that such_that namely",
    "if": "if when whenever whether unless assuming after before once until given",
    "bound": """at_least at_most more_than less_than fewer_than greater_than larger_than
        smaller_than bigger_than higher_than lower_than no_more_than no_less_than up_to under over
        above below beyond within almost nearly near close_to exceeds or_equal_to tops than
        very_least bounded_by capped_at""",
    "range": "between",
    "open": """or_more or_less or_fewer or_so or_higher or_lower or_above or_below or_greater and_up
        and_above onwards upwards upper_bound lower_bound lower_limit upper_limit as_a_minimum
        as_a_maximum ish something etc""",
    "change": """half twice double triple doubled tripled quadrupled halved squared cubed factorial
        root_of square_of cube_of half_of third_of quarter_of multiple_of multiples factor_of
        divisor_of reciprocal inverse negated power_of to_the_power divisible_by divided_by
        multiplied_by plus raised repeating recurring and_a_half halves thirds fourths fifths sixths
        sevenths eighths ninths tenths hundredths thousandths tens hundreds thousands millions
        billions trillions zillions lakhs crores dozens grand bn mil""",
    "times": "times out_of",
    "minus": "minus negative",
    "aside": """confidence hope note please let_me_know feel_free if_you would_you do_you can_i
        anything_else verify verification to_check we_can_check confirms matches this_is_because""",
    "pending": """let let's suppose assume consider hmm next need_to have_to unable give_up
        contradiction absurd contradicts""",
}

SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
    "quadrillion": 10**15,
}

MAGNITUDES = r"[a-z]*(?:illi|[mb]il[ij])[oa](?:n|rd)[a-z]*|myriads?|[a-z]*(?:een|ven|ion|ie|lf)ths"
"""Scales and fractions that are not listed, such as "gazillion" and "elevenths"."""
PLURAL = r"[a-z]{2,}(?:[^aisu\W]|[^aeiou\W]a)s"
SHAPES = r"[a-z]{2,}(?:ing|ed|ly|tion|ous|ure|ness|[^aeiou]s|[^aeiou]es)"
"""Words that look English, and count towards a sentence being so."""

# Short answers are matched by their words in any language, and by these tables in English too.

MONTHS = """january february march april may june july august september october november
    december"""
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
SPELLINGS = """and/& 0/nil/nought percent/%/pct saint/st mount/mt doctor/dr junior/jr senior/sr
    avenue/ave boulevard/blvd brother/bros limited/ltd united/utd versus/vs television/tv bc/bce
    ad/ce kilometer/km centimeter/cm millimeter/mm kilogram/kg pound/lb/lbs ounce/oz
    foot/ft/feet tooth/teeth goose/geese mouse/mice louse/lice ox/oxen woman/women
    child/children leaf/leaves knife/knives wife/wives movie/movies fungus/fungi cactus/cacti
    bacterium/bacteria gray/grey aluminum/aluminium plow/plough tire/tyres whisky/whiskey
    donut/doughnut/doughnuts mustache/moustache jewelry/jewellery airplane/aeroplane/aeroplanes
    tsar/czar september/sept 1920s/twenties 1930s/thirties 1940s/forties 1950s/fifties
    1960s/sixties 1970s/seventies 1980s/eighties 1990s/nineties 2/ii 3/iii 4/iv 6/vi 7/vii
    8/viii 9/ix 12/xii 13/xiii 14/xiv 15/xv 16/xvi 17/xvii 18/xviii 19/xix"""
"""The usual spelling, then others. I, V, X and XI are left out, being letters or words too."""
RESPELLINGS = (
    (r"(?<=...)ies$|(?<=....)ie$", "y"),
    (r"(?<=..)lves$", "lf"),
    (r"(?<=..)(sh|ss|x)es$|(?<=...)(ch|o)es?$", r"\1\2"),
    (r"(?<=..[^siu0])s$", ""),
    (r"(?<=...)our(?=$|ite$|ed$|ing$)", "or"),
    (r"(?<=..[tb])(?<!timb)re$", "er"),
    (r"(?<=....)is(?=e$|ed$|ation$)", "iz"),
    (r"(?<=...)ogue$", "og"),
    (r"(?<=defen|offen|licen)c", "s"),
    (r"^sulph", "sulf"),
    (r"ae(?=m|ol|di|sth|ont|si)|oe(?=soph|stro|dema|tus|a$)", "e"),
)
"""Plurals and British spellings, as patterns and what to write for them."""
KINDRED_ENDINGS = "ism/ist ing/er y/ist/er/ic/ical a/an/anism u/uism"
FUNCTION_WORDS = """of in on at to for from by with and or as is are was were be it its his her
    their your that this they he she between during about around approximately roughly circa over"""
GENERIC = """river mount mountain lake loch ocean sea desert island isle county company
    corporation inc limited plc fc football club year old language family dynasty project planet
    tree magazine newspaper airport stadium hotel constellation colour number degree style
    station"""
"""Words that only say what sort of thing is named."""
SAME_THING = """United_States/United_States_of_America/America
    United_Kingdom/Great_Britain/Britain Netherlands/Holland Soviet_Union/USSR Myanmar/Burma
    Czech_Republic/Czechia United_Arab_Emirates/UAE New_York_City/NYC
    World_War_1/First_World_War/WWI/WW1 World_War_2/Second_World_War/WWII/WW2"""
TITLES = """sir dame lord lady doctor mr mrs ms king queen prince princess emperor empress pope
    president general admiral captain colonel premier professor justice reverend saint"""
MODIFIERS = """new old north south east west northern southern eastern western central great
    little upper lower red white black blue green yellow golden dead long royal national united"""
PARTICLES = """van von der den de da di del della du la le bin ibn al"""
NOT_PERSONAL = """saint san santa los las la el republic kingdom state city island isle river
    lake mount mountain ocean sea bay gulf desert park street road bridge tower house hall
    church university college school company party war day cup award prize league club band
    american british french world empire act of and best"""
SHORT_FORMS = """abraham/abe albert/al/bert alexander/alex/sandy alfred/alf/fred andrew/andy
    anthony/tony antony/tony arthur/art benjamin/ben/benny bernard/bernie
    catherine/kate/cathy/katherine charles/charlie/chuck christopher/chris/kit daniel/dan/danny
    david/dave/davy deborah/debbie donald/don douglas/doug edward/ed/eddie/ted/teddy
    elizabeth/liz/beth/betty eugene/gene francis/frank frederick/fred/freddie
    geoffrey/geoff/jeffrey/jeff gerald/gerry/jerry harold/harry henry/harry/hank james/jim/jimmy
    jennifer/jenny john/jack/johnny jonathan/jon joseph/joe katharine/katherine/kathleen/kate
    kenneth/ken/kenny lawrence/laurence/larry leonard/len/lenny margaret/maggie/peggy
    matthew/matt michael/mike/mick/mickey nicholas/nick patrick/pat/paddy peter/pete
    philip/phillip/phil raymond/ray richard/dick/rick/richie robert/bob/bobby/rob/robbie
    ronald/ron/ronnie samuel/sam stephen/steven/steve susan/sue terence/terry theodore/ted/teddy
    thomas/tom/tommy timothy/tim victoria/vicky william/bill/billy/will/willie"""
REGIONS = """Afghanistan Albania Algeria Angola Armenia Argentina Australia Austria Bangladesh
    Belarus Belgium Bolivia Bosnia Brazil Bulgaria Cambodia Cameroon Canada Chile China Colombia
    Croatia Cuba Cyprus Czech_Republic Denmark Ecuador Egypt England Estonia Ethiopia Finland
    France Germany Ghana Greece Hungary Iceland India Indonesia Iran Iraq Ireland Israel Italy
    Jamaica Japan Jordan Kazakhstan Kenya Latvia Lebanon Libya Lithuania Malaysia Malta Mexico
    Mongolia Morocco Myanmar Nepal Netherlands New_Zealand Nigeria North_Korea Norway Pakistan
    Panama Paraguay Peru Philippines Poland Portugal Qatar Romania Russia Saudi_Arabia Scotland
    Senegal Serbia Slovakia Slovenia South_Africa South_Korea Spain Sri_Lanka Sudan Sweden
    Switzerland Syria Taiwan Tanzania Thailand Tunisia Turkey Uganda Ukraine
    United_Arab_Emirates United_Kingdom United_States Uruguay Uzbekistan Venezuela Vietnam Wales
    Zambia Zimbabwe Africa Asia Europe North_America South_America Central_America
    Northern_Ireland South_Sudan Papua_New_Guinea Equatorial_Guinea Alabama Alaska Arizona
    Arkansas California Colorado Connecticut Delaware DC Florida Georgia Hawaii Idaho Illinois
    Indiana Iowa Kansas Kentucky Louisiana Maine Maryland Massachusetts Michigan Minnesota
    Mississippi Missouri Montana Nebraska Nevada New_England New_Hampshire New_Jersey New_Mexico
    New_York North_Carolina North_Dakota Ohio Oklahoma Oregon Pennsylvania Rhode_Island
    South_Carolina South_Dakota Tennessee Texas Utah Vermont Virginia Washington West_Virginia
    Wisconsin Wyoming Alberta British_Columbia Ontario Quebec New_South_Wales Queensland Bavaria
    Berkshire Cheshire Cornwall Cumbria Derbyshire Devon Dorset Essex Hampshire Kent Lancashire
    Norfolk Oxfordshire Somerset Suffolk Surrey Sussex Warwickshire Wiltshire Yorkshire"""
""""Lyon, France" is one place, but "Lyon, Paris" is two guesses."""
