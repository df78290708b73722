"""What identifies a person: telephone, identity and card numbers, e-mail addresses and number plates."""

import unicodedata

from spanloom.rules.builtin.digits import (
    D0,
    D1,
    D1_9,
    D2,
    D3,
    LIST_NUMBER,
    D,
    digit,
    either,
)
from spanloom.rules.cues import ACCOUNT, SERIAL

# A number that a word calls something else, or that is one field of a longer code, is neither.
_NAMED_OTHERWISE = (
    "(?<!(?:手[机機]|[电電][话話]|身份[证證]|[证證]件|[联聯][系繫]).?)"
    f"(?:{SERIAL}|{ACCOUNT})(?:{D}{{8,20}}、){{0,8}}"
)
_CARD_GROUPS = f"(?<![A-Za-z]|{D})(?:{D}{{4}}[- ]){{1,3}}(?={D}{{4}}[- ])"
_ALONE = (
    f"(?=[+＋(（]|{D})(?<![A-Za-z_¥￥$](?<!(?i:tel|fax|phone|mobile))|{D}[.．]?(?<!{LIST_NUMBER})"
    f"|{_NAMED_OTHERWISE}|{_CARD_GROUPS})"
)
_ENDED = f"(?![A-Za-z_@]|[.．]?{D})"
_DASH, _GAP = "[-－–—]", "[-－–— ]"
_86 = digit("8") + digit("6")
_COUNTRY = f"(?:(?:[+＋]|{D0}{D0})?{_86}{_GAP}?|[(（][+＋]?{_86}[)）] ?)"
_AREA = either(f"{D1}{D0}", f"{D2}{D}", f"{digit('3-9')}{D}{{2}}")
_LOCAL = f"{digit('2-9')}{D}{{2,3}}{_GAP}?{D}{{4}}(?:(?:转|{_DASH}){D}{{1,5}})?"
_ANNOUNCED = f"(?={D})(?<=(?:电话|热线|传真|座机|致电|拨打)(?:号码)?[是为]?[:：]? ?)"
PHONE = (
    _ALONE
    + f"(?<!(?<![A-Za-z])(?!TEL|FAX)[A-Z]{{2,4}}-|(?<!{D}){D}{{5,8}}-)"
    + either(
        f"{_COUNTRY}?{D1}{digit('3-9')}{D}{_GAP}?{D}{{4}}{_GAP}?{D}{{4}}",
        f"(?:{_COUNTRY}{D0}?{_AREA}{_GAP}|{D0}{_AREA}{_GAP}?|[(（]{D0}{_AREA}[)）] ?){_LOCAL}",
        f"{digit('48')}{D0}{D0}{_GAP}?(?:{D}{{3}}{_GAP}?{D}{{4}}|{D}{{4}}{_GAP}{D}{{3}})",
        f"{_ANNOUNCED}(?:{_LOCAL}|{digit('19')}{D}{{4}}|{D1}{digit('12')}{D})(?![个次部台余多])",
    )
    + f"{_ENDED}(?![元万亿]|[号號][订訂运運][单單])"
)

_PROVINCES = {"16": "1-5", "278": "1-3", "3": "1-7", "4": "1-6", "5": "0-4"}  # first digits: second digits
_PROVINCE = either(*(digit(first) + digit(second) for first, second in _PROVINCES.items()))
_BIRTHDAY = f"{D}{{2}}(?:{D0}{D1_9}|{D1}{digit('0-2')})(?:{D0}{D1_9}|{digit('12')}{D}|{D3}{digit('01')})"
ID_NUMBER = (
    f"{_ALONE}{_PROVINCE}{D}{{4}}"
    + either(
        f" ?(?:{D1}{digit('89')}|{D2}{D0}){_BIRTHDAY} ?{D}{{3}}(?:{D}|[XxＸｘ])",
        f"{_BIRTHDAY}{D}{{3}}",  # the older, with 15 digits
    )
    + _ENDED
)

CARD_NUMBER = (
    f"(?={digit('3-69')})(?<![A-Za-z_¥￥$]|{D}[.．]?(?<!{LIST_NUMBER})|{_CARD_GROUPS}"
    f"|(?:[单單编編票]|流水|序列|交易|合同)[号號][码碼]?[是为為]?[:：]? ?)"
    + either(
        f"{D}{{15,19}}",
        f"(?:{D}{{4}}{_GAP}){{3}}{D}{{4}}(?:{_GAP}?{D}{{1,3}}(?![元年月日号]))?",
        f"{D}{{6}}{_GAP}{D}{{10,13}}",
    )
    + f"{_ENDED}(?![元万亿])"
)

_LETTER = "A-Za-z0-9Ａ-Ｚａ-ｚ０-９"
EMAIL = (
    f"(?<![{_LETTER}])[{_LETTER}][{_LETTER}._%+．-]{{0,63}}+[@＠]"
    f"(?:[{_LETTER}-]{{1,63}}[.．]){{1,8}}[A-Za-zＡ-Ｚａ-ｚ]{{2,24}}"
)

PLATE = (
    "[京津沪滬渝冀豫云雲辽遼黑湘皖鲁魯新苏蘇浙赣贛鄂桂甘晋晉蒙陕陝吉闽閩贵貴粤粵青藏川宁寧琼瓊]"
    " ?[A-Za-zＡ-Ｚ][ ·•・.．-]?"
    f"(?=[{_LETTER}]{{0,4}}{D})(?:[{_LETTER}]{{4}}[挂掛学學警港澳]|[{_LETTER}]{{5,6}}(?![{_LETTER}]))"
)


def passes_id_check(number: str) -> bool:
    """GB 11643's check digit. A number of 15 digits has none."""
    digits = _digits(number)
    return len(digits) != 18 or sum(value * 2**place for place, value in enumerate(digits[::-1])) % 11 == 1


def passes_luhn_check(number: str) -> bool:
    doubled = (value * (1 + place % 2) for place, value in enumerate(_digits(number)[::-1]))
    return sum(sum(divmod(value, 10)) for value in doubled) % 10 == 0


def _digits(number: str) -> list[int]:
    """X counts as ten."""
    return [unicodedata.digit(character, 10) for character in number if character.isalnum()]
