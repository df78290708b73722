"""The value that a span's text stands for: an amount in yuan, or a day. Nothing is ever guessed."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from spanloom.errors import quote, unknown
from spanloom.text.doc import Doc, Span

VALUE = "value"  # the key in a span's `meta`
_LONGEST = 100  # characters; no amount or date is longer

_VARIANTS = str.maketrans(
    "〇○壹贰貳两兩叁參肆伍陆陸柒捌玖拾佰仟萬億點圆圓塊块毛錢幣號号",
    "零零一二二二二三三四五六六七八九十百千万亿点元元元元角钱币日日",
)
_DIGITS = str.maketrans("零一二三四五六七八九点", "0123456789.")
_DIGIT, _NUMERAL = "[0-9零一二三四五六七八九]", "[0-9零一二三四五六七八九十百千万亿廿点.]+"
_SCALES = {"": 1, "百": 100, "千": 1000, "万": 10**4, "十万": 10**5, "百万": 10**6, "千万": 10**7}
_SCALES |= {"亿": 10**8, "万亿": 10**12}

_CURRENCY = re.compile("^(人民币|RMB|CNY)?¥?|钱?[整正]?(人民币|RMB|CNY|YUAN)?[整正]?$")
_THOUSANDS = re.compile(r"^[0-9]{1,3}(,[0-9]{3})+(?![0-9,])")
_AMOUNT = re.compile(f"(?:({_NUMERAL})元)?(?:零?({_DIGIT})角)?(?:零?({_DIGIT})分)?")
_UNSAID_UNITS = (  # 三块五 is 三元五角, and 三块零五 and 五毛五 end in 分
    (re.compile(f"^{_NUMERAL}$"), "元"),
    (re.compile(f"元{_DIGIT}$"), "角"),
    (re.compile(f"(元零|角){_DIGIT}$"), "分"),
)
_SCALED = re.compile(f"([0-9]+|[^.点]+(?=[.点]))([.点]{_DIGIT}+)?({'|'.join(_SCALES)})")
# 两三元 is two or three, not 23, and speakers differ on what the 五 of 一百万五 counts.
_UNSETTLED = re.compile(f"[一二三四五六七八九]{{2}}|[百千]万{_DIGIT}$|[.点]")

_SMALL = "[0-9零一二三四五六七八九十廿]{1,3}"
_TIME = (
    f"(?:凌晨|早上|上午|中午|下午|傍晚|晚上?)?(?:{_SMALL}[时点:](?:{_SMALL}[分秒:]?|半){{0,2}}(?:许|左右)?)?"
)
_DATE = re.compile(f"({_DIGIT}{{4}})[年./-]({_SMALL})[月./-]({_SMALL})(?:[日 T]{_TIME})?")
_OTHER_DATES = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")


def normalize(docs: Iterable[Doc], kinds: Mapping[str, str]) -> Iterator[Doc]:
    """Give the spans of some labels a `meta["value"]`, lazily. `kinds` maps a label to "money" or "date".

    The value is a number of yuan or an ISO date, and `None` where the text does not settle it.
    """
    if isinstance(docs, Doc):
        raise TypeError("normalize takes several Docs, such as a list.")
    for kind in kinds.values():
        if kind.lower() not in _KINDS:
            raise unknown("kind of value", kind, _KINDS)
    resolvers = {label: _KINDS[kind.lower()] for label, kind in kinds.items()}

    def valued(span: Span) -> Span:
        if span.label not in resolvers:
            return span
        text = unicodedata.normalize("NFKC", span.text).strip().upper().translate(_VARIANTS)
        value = resolvers[span.label](text) if len(text) <= _LONGEST else None
        return replace(span, meta={**span.meta, VALUE: value})

    def normalized(doc: Doc) -> Doc:
        if not isinstance(doc, Doc):
            raise TypeError(f"only Docs can be normalized, not {quote(doc)}")
        return replace(doc, spans=list(map(valued, doc.spans)))

    return map(normalized, docs)


def _money(text: str) -> int | float | None:
    """Other currencies have no value: as bare numbers they would be summed with yuan."""
    text = _CURRENCY.sub("", re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", text))
    sign, text = (-1, text[1:]) if text.startswith(("-", "负")) else (1, text)
    text = _THOUSANDS.sub(lambda match: match[0].replace(",", ""), text)
    for pattern, unit in _UNSAID_UNITS:
        text += unit if pattern.search(text) else ""
    if not text or not (match := _AMOUNT.fullmatch(text)):
        return None
    yuan, jiao, fen = (_number(part or "0") for part in match.groups())
    if yuan is None or jiao is None or fen is None:
        return None
    amount = sign * (yuan + jiao / 10 + fen / 100)
    return int(amount) if amount == int(amount) else float(amount)


def _number(text: str) -> Decimal | None:
    if not (match := _SCALED.fullmatch(text)):
        return None if (whole := _whole(text)) is None else Decimal(whole)
    whole, fraction = _whole(match[1]), (match[2] or "").translate(_DIGITS)
    return None if whole is None else Decimal(f"{whole}{fraction}") * _SCALES[match[3]]


def _whole(text: str) -> int | None:
    if text.isdecimal():
        return int(text)
    if _UNSETTLED.search(text):
        return None
    import cn2an

    try:
        number = int(cn2an.cn2an(text, "smart"))
        spelled = re.sub("[0-9]+", lambda match: cn2an.an2cn(match[0]), text.replace("廿", "二十"))
        proper: str = cn2an.an2cn(number)
    except (ValueError, LookupError):
        return None
    # The library makes a number of some nonsense too, so the number must spell what was read.
    # Speech leaves out the last unit: 一万五 is 一万五千.
    readings = {_bare(spelled + unit) for unit in ("", "十", "百", "千")}
    return number if _bare(proper) in readings else None


def _bare(numeral: str) -> str:
    return re.sub("零|一(?=十)", "", numeral)


def _date(text: str) -> str | None:
    """Only a whole date has a value. 9月15日 lacks its year, and 01/02/2024 could be either month."""
    text = re.sub(r"(?<=[年月日])\s+|\s+(?=[年月日])", "", text)
    if match := _DATE.fullmatch(text) or re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text):
        year, month, day = int(match[1].translate(_DIGITS)), _whole(match[2]), _whole(match[3])
        with suppress(ValueError):
            return date(year, month or 0, day or 0).isoformat()
    english = re.sub(r"(?<=\d)(ST|ND|RD|TH)\b|[,.]", " ", text)
    for layout in _OTHER_DATES:
        with suppress(ValueError):
            return datetime.strptime(english, layout).date().isoformat()
    return None


_KINDS: dict[str, Callable[[str], object]] = {"money": _money, "date": _date}
