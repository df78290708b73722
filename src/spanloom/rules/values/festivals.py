"""Which day a festival or a lunar date is, as a test of a day."""

from collections.abc import Callable
from datetime import date, timedelta

SOLAR = {
    "元旦": (1, 1),
    "情人": (2, 14),
    "妇女": (3, 8),
    "五一": (5, 1),
    "劳动": (5, 1),
    "520": (5, 20),
    "六一": (6, 1),
    "儿童": (6, 1),
    "教师": (9, 10),
    "国庆": (10, 1),
    "双十一": (11, 11),
    "双十二": (12, 12),
    "平安夜": (12, 24),
    "圣诞": (12, 25),
}
LUNAR = {"春节": (1, 1), "元宵": (1, 15), "端午": (5, 5), "七夕": (7, 7), "中秋": (8, 15), "重阳": (9, 9)}
EVE = "除夕", "大年三十"  # the year's last day, even where its month has only 29
FESTIVAL = "|".join([*SOLAR, *LUNAR, *EVE, "清明"])

Fits = Callable[[date], bool]


def is_festival(name: str) -> Fits:
    if name in SOLAR:
        return lambda day: (day.month, day.day) == SOLAR[name]
    if name in EVE:
        return lambda day: is_lunar(1, 1)(day + timedelta(1))
    return is_lunar(*LUNAR[name]) if name in LUNAR else _is_qingming


def is_lunar(month: int, number: int) -> Fits:
    """A leap month does not count. Outside 1900 to 2100 the test raises `ValueError`."""
    from borax.calendars.lunardate import LunarDate

    def fits(day: date) -> bool:
        lunar = LunarDate.from_solar(day)
        return (lunar.month, lunar.day, lunar.leap) == (month, number, 0)

    return fits


def _is_qingming(day: date) -> bool:
    from borax.calendars.lunardate import LunarDate

    return day.month == 4 and LunarDate.from_solar(day).term == "清明"
