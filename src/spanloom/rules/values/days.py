"""The day or the month that a folded text names: in full, or counted from another day."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from spanloom.rules.values.clock import CLOCK, PERIOD
from spanloom.rules.values.festivals import EVE, FESTIVAL, Fits, is_festival, is_lunar
from spanloom.rules.values.numerals import DIGIT, HAN_DIGIT, NUMERAL, SMALL, as_figures, read_integer

YEARS = range(1000, 2200)
WEEK = "(?:星期|周|礼拜)"

# How far each word leads from the reference day, and then those that lead from the text's previous date.
_YEARS = {"大前年": -3, "前年": -2, "去年": -1, "今年": 0, "本年": 0, "明年": 1, "后年": 2}
_NEXT_YEARS = {"同年": 0, "当年": 0, "次年": 1, "翌年": 1}
_STEPS = {"上上": -2, "上": -1, "本": 0, "这": 0, "下": 1, "下下": 2}  # of weeks and months
_NEXT_MONTHS = {"同": 0, "当": 0, "次": 1}
_DAYS = {"大前": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_NEXT_DAYS = {"前一": -1, "头": -1, "同": 0, "当": 0, "次": 1, "翌": 1, "第二": 1, "第2": 1}

YEAR = f"(?:{'|'.join(_YEARS | _NEXT_YEARS)}|{DIGIT}{{4}}年|[0-9]{{2}}年)"
_MONTH = f"({SMALL}|元)月份?"
_NEAR_MONTH = f"({'|'.join(_STEPS | _NEXT_MONTHS)})个?月"
_DAY_OF_WEEK = "[一二三四五六日天1-7]"
WEEKDAY = rf"(?: ?\(?{WEEK}(?P<weekday>{_DAY_OF_WEEK})\)?)?"
_REST = (
    f"(?:[日号]|(?!{NUMERAL})|(?<!{NUMERAL})){WEEKDAY}[ T,的]?"
    f"(?P<clock>{PERIOD}? ?(?:{CLOCK}(?: ?[AP]M)?(?:许|左右|多钟?)?)?)"
)
_ENGLISH = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_LEAP_CYCLE = 8 * 366  # days within which every date comes round


class Anchors(NamedTuple):
    """The days that a partial date is counted from."""

    reference: date | None = None
    previous: date | None = None  # the last that the text has named
    onward: bool = False  # whether this is the end of a range that starts on `previous`


class Day(NamedTuple):
    day: date
    clock: str  # what is written of the time of day
    lacks: str  # "year", "month" or "week", where the day is only the latest that fits


class _Unknown(ValueError):
    pass


def read_day(text: str, anchors: Anchors) -> Day | None:
    text = _tidy(text)
    for form, lacks, reader in _FORMS:
        if match := form.fullmatch(text):
            with suppress(ValueError, OverflowError):
                day, weekday = reader(anchors, *match.groups()[:-2]), match["weekday"]
                if day.year in YEARS and not (lacks and weekday and _weekday(weekday) != day.weekday()):
                    return Day(day, match["clock"], lacks)
    english = re.sub(r"(?<=\d)(ST|ND|RD|TH)\b|[,.]", " ", text)
    for layout in _ENGLISH:
        with suppress(ValueError):
            if (day := datetime.strptime(english, layout).date()).year in YEARS:
                return Day(day, "", "")
    return None


def read_month(text: str, anchors: Anchors) -> Day | None:
    """The first day of the month that 2018年9月, 2018-09, 9月份 or 上个月 names."""
    text = re.sub("份$", "", _tidy(text))
    if match := re.fullmatch("([0-9]{4})[-/.]([0-9]{1,2})", text):
        text = f"{match[1]}年{match[2]}月"
    return read_day(f"{text}1日", anchors) if text.endswith("月") else None


def read_week(text: str, anchors: Anchors) -> Day | None:
    """The Monday of 上周 or 这个星期, or the Saturday of 上周末."""
    match = re.fullmatch(f"(.+{WEEK})(末?)", text)
    return read_day(match[1] + ("六" if match[2] else "一"), anchors) if match else None


def _tidy(text: str) -> str:
    text = text.replace("曰", "日")  # a common slip
    text = re.sub(r"(?<=[年月日号天])\s+|\s+(?=[年月日号天])", "", text)
    return re.sub(f"(?<={HAN_DIGIT})O{{1,3}}", lambda letters: "零" * len(letters[0]), text)  # 二O一八年


def _in_year(anchors: Anchors, year: str, month: str, day: str) -> date:
    if year in _YEARS:
        number = _known(anchors.reference).year + _YEARS[year]
    elif year in _NEXT_YEARS:
        number = _known(anchors.previous).year + _NEXT_YEARS[year]
    elif len(figures := as_figures(year.removesuffix("年"))) == 2:
        latest = _known(anchors.reference).year + 10
        number = latest - (latest - int(figures)) % 100
    else:
        number = int(figures)
    return date(number, _number(month), _number(day))


def _without_year(anchors: Anchors, month: str, day: str) -> date:
    wanted = date(2000, _number(month), _number(day))
    return _yearly(anchors, lambda each: (each.month, each.day) == (wanted.month, wanted.day))


def _festival(anchors: Anchors, name: str) -> date:
    return _yearly(anchors, is_festival(name))


def _lunar(anchors: Anchors, month: str, day: str) -> date:
    found = _yearly(anchors, is_lunar(12 if month == "腊月" else 1, _number(day)))
    if (_known(anchors.reference) - found).days > 385:  # the latest such month was too short to have it
        raise _Unknown
    return found


def _yearly(anchors: Anchors, fits: Fits) -> date:
    found, previous = _nearest(anchors, fits), anchors.previous
    if previous and previous.year != found.year and abs(found - previous).days > 183:
        raise _Unknown  # the previous date suggests another year
    return found


def _in_month(anchors: Anchors, month: str, day: str) -> date:
    start, steps = (anchors.reference, _STEPS) if month in _STEPS else (anchors.previous, _NEXT_MONTHS)
    years, number = divmod(_known(start).month - 1 + steps[month], 12)
    return date(_known(start).year + years, number + 1, _number(day))


def _without_month(anchors: Anchors, day: str) -> date:
    number = _number(day)
    return _following(anchors, lambda each: each.day == number, lambda each: each.replace(day=1))


def _in_week(anchors: Anchors, week: str | None, weekday: str) -> date:
    if week:
        return _monday(_known(anchors.reference)) + timedelta(7 * _STEPS[week] + _weekday(weekday))
    return _following(anchors, lambda each: each.weekday() == _weekday(weekday), _monday)


def _by_word(anchors: Anchors, word: str) -> date:
    start, steps = (anchors.reference, _DAYS) if word in _DAYS else (anchors.previous, _NEXT_DAYS)
    return _known(start) + timedelta(steps[word])


def _by_count(anchors: Anchors, days: str, side: str) -> date:
    if side == "前":
        return _known(anchors.reference) - timedelta(_number(days))
    return _known(anchors.previous or anchors.reference) + timedelta(_number(days))


def _nearest(anchors: Anchors, fits: Fits) -> date:
    """The latest such day that is not after the reference, or the first that can end a range."""
    start, step = (_known(anchors.previous), 1) if anchors.onward else (_known(anchors.reference), -1)
    days = (start + timedelta(step * count) for count in range(_LEAP_CYCLE))
    return _known(next(filter(fits, days), None))


def _following(anchors: Anchors, fits: Fits, period: Callable[[date], date]) -> date:
    """After 3月5日, 7号 is in March too. `period` gives the start of a day's month or week."""
    latest = _nearest(anchors, fits)
    if not anchors.previous or anchors.onward:
        return latest
    following, reference = _nearest(anchors._replace(onward=True), fits), _known(anchors.reference)
    if following == latest or anchors.previous == reference:
        return latest
    if period(following) != period(anchors.previous) or anchors.previous < reference < following:
        raise _Unknown
    return following


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())


def _weekday(name: str) -> int:
    return 6 if name in "日天" else _number(name) - 1


def _number(text: str) -> int:
    if (number := read_integer(text.replace("元", "1"))) is None:
        raise _Unknown
    return number


def _known(day: date | None) -> date:
    if day is None:
        raise _Unknown
    return day


_TWO = "([0-9]{1,2})"
_READERS: list[tuple[str, str, Callable[..., date]]] = [
    (f"(?:公元)?({YEAR})的?{_MONTH}({SMALL})", "", _in_year),
    (f"(?:公元)?({YEAR})({SMALL})[./]({SMALL})", "", _in_year),
    # One mark throughout: 2018.9-10 is two months.
    *((f"(?:公元)?([0-9]{{4}}){mark}{_TWO}{mark}{_TWO}", "", _in_year) for mark in ("-", "/", r"\.")),
    ("((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})", "", _in_year),
    (f"{_MONTH}({SMALL})", "year", _without_year),
    (f"{_TWO}[./]{_TWO}", "year", _without_year),
    (f"(?=0|..-..$){_TWO}-{_TWO}", "year", _without_year),  # 3-5 and 10-12日 may be ranges
    ("(0[0-9])([0-9]{2})", "year", _without_year),
    # Without 那天 or a time of day, most festivals may mean the whole holiday.
    (f"({FESTIVAL})节?(?:[那这]一?天|当[天日]|(?=[早晚上中下傍凌夜]))", "year", _festival),
    (f"({'|'.join(EVE)})", "year", _festival),
    (f"(?:农历)?(正月|腊月|大年(?=初))初?({SMALL})", "year", _lunar),
    (f"{_NEAR_MONTH}的?({SMALL})", "", _in_month),
    (f"({SMALL})(?=[日号])", "month", _without_month),
    (f"({'|'.join(_STEPS)})个?(?:{WEEK}的?)?{WEEK}({_DAY_OF_WEEK})", "", _in_week),
    (f"(){WEEK}({_DAY_OF_WEEK})", "week", _in_week),
    # 前日 and 前夜 may be the day before any other.
    (f"(?![前后头][日夜])({'|'.join(_DAYS | _NEXT_DAYS)})(?:[天日]|儿个?|(?=[早晚晨夜]))", "", _by_word),
    (f"({SMALL})天[之以]?([前后])", "", _by_count),
]
_FORMS = [(re.compile(form + _REST), lacks, reader) for form, lacks, reader in _READERS]
