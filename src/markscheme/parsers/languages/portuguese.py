"""Portuguese."""

WORDS = {
    "answer": "resposta",
    "question": "pergunta questão problema",
    "final": "final",
    "right": "correta correto certa",
    "option": "opção alternativa letra",
    "link": "é são era foi será seria ser igual_a obtemos dá",
    "verb": "tem têm temos há restam sobram precisa ganha custa paga",
    "so": "portanto então assim logo",
    "filler": "exatamente apenas no_total",
    "about": "aproximadamente cerca_de",
    "article": "os um uma seu sua cada",
    "plain": "ele ela total resultado valor número soma quantidade solução isso explicação",
    "preposition": "de dos das em na por para com ao",
    "or": "ou",
    "hedge": "talvez poderia possivelmente",
    "not": "não nao nunca nem exceto em_vez_de",
    "wrong": "errada errado incorreta incorreto falso falsa",
    "belief": "acho sei certeza",
    "turn": "espere desculpe na_verdade",
    "but": "mas porém no_entanto",
    "reason": "porque pois que onde",
    "if": "quando",
    "bound": "pelo_menos no_máximo no_mínimo mais_de menos_de maior_que menor_que quase",
    "range": "entre",
    "open": "ou_mais ou_menos",
    "change": "metade dobro ao_quadrado e_meio meios terços quartos décimos centenas dúzias",
    "times": "vezes",
    "minus": "menos negativo",
}

SCALES = {"dúzia": 12, "milhão": 10**6, "milhões": 10**6, "bilhão": 10**9, "bilhões": 10**9}
