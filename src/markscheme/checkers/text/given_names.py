"""Common given names, which tell a person from a thing where capitals do not."""

from __future__ import annotations

from markscheme.checkers.text.spelling import spelled

_WITH_SHORT_FORMS = """
abraham abe, albert al bert, alexander alex sandy, alfred alf fred, andrew andy, anthony tony,
antony tony, arthur art, benjamin ben benny, bernard bernie, catherine kate cathy katherine,
charles charlie chuck, christopher chris kit, daniel dan danny, david dave davy, deborah debbie,
donald don, douglas doug, edward ed eddie ted teddy, elizabeth liz beth betty, eugene gene,
francis frank, frederick fred freddie, geoffrey geoff jeffrey jeff, gerald gerry jerry,
harold harry, henry harry hank, james jim jimmy, jennifer jenny, john jack johnny, jonathan jon,
joseph joe, katharine katherine kathleen kate, kenneth ken kenny, lawrence laurence larry,
leonard len lenny, margaret maggie peggy, matthew matt, michael mike mick mickey, nicholas nick,
patrick pat paddy, peter pete, philip phillip phil, raymond ray, richard dick rick richie,
robert bob bobby rob robbie, ronald ron ronnie, samuel sam, stephen steven steve, susan sue,
terence terry, theodore ted teddy, thomas tom tommy, timothy tim, victoria vicky,
william bill billy will willie
"""
_OTHERS = """
adam adolf agatha alan alec alice amelia amy andre angela ann anna anne antonio arnold audrey
barack barbara barry bette boris brian bruce carl carlos carol cary cecil charlotte claude cliff
clint clive colin dennis derek diana diego doris dorothy duncan dustin dwight dylan edgar edith
edmund edvard edwin eleanor elton elvis emily emma enid eric ernest florence franklin franz
friedrich gary george georges giacomo giovanni giuseppe glenn gordon graham gregory gustav gustave
guy hans harriet helen henri herbert herman howard hugh humphrey ian igor isaac ivan jacob jacques
jane janet jason jean jeremy jesse jessica joan johann johannes jose juan judy jules julia julian
julie julius karl keith kevin kurt laura leo leon leonardo lewis linda louis louise lucy ludwig
luke lyndon malcolm marco maria marie marilyn mark marlon martin mary maurice max mikhail napoleon
neil nelson nicolas nigel noel norman oliver orson oscar otto pablo paul percy pierre ralph rene
roald robin roger roy rudolf rudyard rupert russell ruth salvador sarah scott sean sergei shirley
sidney sigmund simon stanley stuart sylvia trevor victor vincent virginia vladimir walt walter
warren wayne wilhelm winston wolfgang woodrow
"""

_FAMILIES = [spelled(family) for family in _WITH_SHORT_FORMS.split(",")]
GIVEN_NAMES = spelled(_OTHERS).union(*_FAMILIES)


def same_given_name(one: str, other: str) -> bool:
    """Equal, an initial, or a short form such as Bob for Robert."""
    short, long = sorted((one, other), key=len)
    if any(short in family and long in family for family in _FAMILIES):
        return True
    feminine = long.removeprefix(short) in ("a", "ia", "ina", "ine", "ette")
    return long.startswith(short) and (short == long or len(short) != 2) and not feminine
