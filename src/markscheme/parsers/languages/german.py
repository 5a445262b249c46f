"""German."""

WORDS = {
    "answer": "antwort endantwort",
    "question": "frage aufgabe",
    "asking": "viele viel welche",
    "final": "endgültige finale",
    "right": "richtig richtige korrekt korrekte",
    "option": "option",
    "link": "ist sind lautet beträgt ergibt gleich sein wäre erhalten",
    "verb": "hat haben gibt bleiben braucht benötigt kostet verdient macht",
    "so": "daher somit deshalb folglich damit",
    "filler": "genau nur noch insgesamt auch übrig",
    "about": "etwa ungefähr",
    "article": "der die das den dem ein eine einen jede",
    "plain": "er sie es wir ich ergebnis wert zahl anzahl summe lösung erklärung",
    "preposition": "von im für mit pro zu auf aus",
    "to": "bis",
    "and": "und",
    "or": "oder bzw",
    "hedge": "vielleicht möglicherweise könnte eventuell",
    "not": "nicht kein keine keinesfalls niemals nein weder außer anstatt",
    "wrong": "falsch falsche unrichtig",
    "belief": "glaube denke weiß sicher",
    "turn": "warte eigentlich korrektur",
    "but": "aber jedoch sondern",
    "reason": "weil denn dass",
    "if": "wenn ob nachdem",
    "bound": "mindestens höchstens mehr_als weniger_als größer_als kleiner_als über unter",
    "range": "zwischen",
    "open": "oder_mehr oder_weniger",
    "change": "hälfte halbe doppelt zum_quadrat hoch drittel viertel zehntel hundertstel",
    "times": "mal",
    "minus": "negativ",
}

SCALES = {"dutzend": 12, "hundert": 100, "tausend": 10**3, "millionen": 10**6, "mio": 10**6}
SCALES |= {"milliarde": 10**9, "milliarden": 10**9, "mrd": 10**9, "billionen": 10**12}
