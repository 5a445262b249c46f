"""What tables and spreadsheets write where a value is missing or a formula has failed."""

from __future__ import annotations

from markscheme.lazy import regex

# Case tells these from real answers: Nan is a name, Null is German, and NA and Na mean many things.
_MISSING = (
    r"[-+]?(?:nan|NaN|NAN)(?:\(\w*\))? | -?1\.\#(?:IND|QNAN)0* | NaT | null | NULL | \\N"
    r"| (?i: n/a | n\.a\. | <(?:na|nat|nan|null)> | \(null\) )"
)
_FAILED = (
    r"\#{5,}"  # a column too narrow for its number
    r"| \#(?:NA|NV|YOK|HIÁNYZIK|NEDOSTUPNÝ|NENÍ_K_DISPOZICI|GETTING_DATA|ERROR|Error|N/A\ .{1,40})"
    # LibreOffice's
    r"| (?:Err|Error|Errore|Erro|Fehler|Fout|Błąd|Ошибка|错误|錯誤|エラー|오류):5\d\d"
)
_MARKER = regex(f"(?x) {_MISSING} | {_FAILED}")
_ERROR_CODE = regex(r"#(?:[¡¿]?[^\W\d][\w/. ]{1,24}[!?]|[^\W\d]/[^\W\d])")
"""Excel's in most languages, if in capitals: #DIV/0!, #¿NOMBRE?, #ЗНАЧ!, #N/D."""


def is_marker(text: str) -> bool:
    text = text.strip()
    if text.startswith("#") and text.isupper() and _ERROR_CODE.fullmatch(text):
        return True
    return bool(_MARKER.fullmatch(text))
