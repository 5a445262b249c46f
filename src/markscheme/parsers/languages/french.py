"""French."""

WORDS = {
    "answer": "réponse reponse",
    "question": "question problème",
    "asking": "combien quel quelle",
    "final": "finale",
    "right": "bonne correcte vraie",
    "option": "option choix l'option",
    "link": "est sont était sera serait être c'est vaut égal_à égale_à obtient donne",
    "verb": "y_a ont aura reste faut gagne coûte fait",
    "so": "donc ainsi alors par_conséquent",
    "filler": "exactement seulement",
    "about": "environ",
    "article": "le la les un une sa ses chaque",
    "plain": "il elle ils nous on ce cela total résultat valeur nombre somme solution explication",
    "preposition": "de du des en à au pour par avec dans",
    "and": "et",
    "or": "ou ou_bien",
    "hedge": "peut-être pourrait probablement",
    "not": "pas non jamais ne n'est n'est_ni sauf au_lieu_de",
    "wrong": "faux fausse mauvaise incorrecte erronée",
    "belief": "pense crois sais sûr",
    "turn": "attendez pardon en_fait plutôt",
    "but": "mais cependant pourtant",
    "reason": "parce_que puisque qui que où",
    "if": "si quand lorsque",
    "bound": "au_moins au_plus plus_de moins_de supérieur_à inférieur_à presque"
    " supérieure_à inférieure_à",
    "range": "entre",
    "open": "ou_plus ou_moins",
    "change": "moitié au_carré et_demi demis tiers quarts dixièmes centaines milliers douzaines",
    "times": "fois",
    "minus": "moins négatif",
}

SCALES = {"douzaine": 12, "mille": 10**3, "milliard": 10**9, "milliards": 10**9}
