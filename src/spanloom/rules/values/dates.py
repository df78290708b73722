"""The day, the time or the period that a span stands for, where the text around it leaves no doubt."""

import math
import re
from collections.abc import Iterator
from datetime import date, timedelta

from spanloom.rules.cues import ABOUT, MEASURE, SERIAL, VERSION, found
from spanloom.rules.values.clock import PERIOD, read_clock, read_hours
from spanloom.rules.values.days import WEEK, YEAR, Anchors, Day, read_day, read_month, read_week
from spanloom.rules.values.fields import VALUE, Fields, Mention
from spanloom.rules.values.numerals import DIGIT, HAN_DIGIT, NUMERAL, SMALL, as_figures, fold

_WEEKDAY = rf"(?: ?\(?{WEEK}[一二三四五六日天]\)?)?"
_ANY_DAY = date(2000, 1, 1)  # to count from, where only the time of day is wanted
_LONGEST_RANGE = {"year": 300, "month": 27}  # in days, where the end lacks this: 3月7日-5日 is a slip
_BIRTH = r"(?:生于|出生\w{0,2}|生日)[:是为 ]*«|»[日号]? ?出?生(?![产效成病意活])"
_ANY_DATE = f"{NUMERAL} ?[月日号]|[今昨前明后次当][天日晚]|{WEEK}[一二三四五六日天]|[0-9]/[0-9]"

# In these expressions the date stands between « and ».
_TO = r"(?:[-~—]{1,2}|\.{3,6}|[至到或]|(?<=[日号]»)/)"
_ASIDE = f"[日号]?{_WEEKDAY} ?{PERIOD}?(?:\\([^()]{{1,6}}\\))?"  # (周六)上午
_WHOLE_DATE = f"(?:{DIGIT}{{4}} ?[-/.年]|[0-9]{{8}})"
_DOUBTS = (
    f"[0-9¥$]«|{HAN_DIGIT}«{HAN_DIGIT}|[A-Z]«[^年»]*»",  # inside a longer number, or a code
    r"[0-9]\.«[0-9]+\.|(?<![-/.0-9])[0-9A-Z]+[-/]«[^年»]*»(?<![日号]»)",  # 1.«2018.9.15», BX-«2018-09-15»
    f"«[^:时点»]*{NUMERAL}»(?:{NUMERAL}|[-/.](?!{_WHOLE_DATE}|[0-9.]+元)[0-9])",  # «2018年9月1»5日
    rf"{NUMERAL}»(?:[*×□]|\s+{DIGIT}[日号])",  # «2018年9月1»×日
    f"月 ?{SMALL}»(?! ?[日号]|{PERIOD}|{WEEK})(?: ?[^\\W\\d]|%|[、,]{NUMERAL})",  # «2018年9月15»万元
    r"[0-9]»[A-SU-Z元万]|[0-9](?:»号|号»)[线楼]",  # «2018.9.15»rc1
    # A range, unless both its ends are whole dates, each of which is then one day.
    f"«[^:时点»]*»{_ASIDE}起? ?{_TO} ?(?:同年|当年|次年|[同当本次]月)?(?!{_WHOLE_DATE}){SMALL}"
    r"(?: ?[日号月](?![楼线馆厅])|[-/.][0-9]|(?![\w:]))",
    f"(?<![-/.0-9])[0-9]{{1,2}}(?:ST|ND|RD|TH)? ?(?:{_TO}|TO) ?«[0-9]{{1,2}}(?![0-9])",  # 12-«15 Sep 2018»
    f"(?:大概|大致|估计|可能|差不多|{ABOUT})[在于是为]{{0,2}}«[^:时点»]*»(?![日号]?[ 凌早上中下傍晚夜0-9])",
    f"«[^:时点»]*»{_ASIDE} ?\\(?(?:左右|前后|附近|[那这前后]几天)",
    # Another calendar is named in the date's clause, and has no date of its own there.
    f"(?:[农阴旧佛回藏]历|公元前)(?:(?![公阳新]历|{NUMERAL}|[,;。年节\\n]).)*«",
    r"»[日号]?[ ,(]{0,2}[为是按]?[农阴旧]历(?:生日|日期)?(?![\w:]| \w)",
    f"{VERSION}«[0-9.]+»|{SERIAL}«[^年»]*»",
)

# These hold only for a date that is counted from another day.
_DOUBTS_OF_PARTIAL = (
    f"[上下大每]个?«(?:{WEEK}|[前后]天|[上下]个?月)|每(?:[年天]|个?月|{WEEK})的?«|[如至]«今|(?:民国|令和|平成)«",
    f"[年月]的?«|[0-9][-/.]«[0-9]+[-/.]|[0-9]»(?:%|(?![日号晚夜周]){MEASURE})|»[日号]?[线楼房床]",
    f"{WEEK}.» ?(?:{_TO}|[、和]) ?[一二三四五六日天](?![起直个])|«{SMALL}[日号]»[之以]?内",
    f"(?:{_TO}|[几十、须需应]|至少|出发|起飞|入住|开[会始]|会议|活动|考试|手术|到期|截止|提前)«{SMALL}天",
    f"(?:[共计住休]|住[宿院]|为期|历时|连续|请假|拘留|出差|停留)«{SMALL}日»",  # a length of time
    "«(?:[昨今当]|前天)[天日]?(?:晚上?|夜[里间]?)[0-4零一两二三四][点时:]",  # by the calendar, the next day
    _BIRTH,
)
# The latest day that fits is wrong for a day that is still to come.
_FUTURE = (
    r"(?:[将拟订请]|预[计约定付支借]|计划|[定约]于|打算|准备|改[到为至]|截[止至]|有效期|到期)\w{0,6}[: ]?«"
    r"|»(?:到期|截止|[之以]?前\w{0,4}(?:[付交还缴到]|完成))"
)
# In 6月8日王某报警称昨晚…, 昨晚 counts from the report.
_REPORTED = f"{NUMERAL} ?(?:[日号]|[-/.][0-9]{{1,2}})[^。]{{0,40}}(?:报[警案]|来电|反映|称)[^。]*$"
_FROM_TODAY = f"大?[昨今前明后]|[上下本这]{{1,2}}个?(?:月|{WEEK})|{SMALL}天"
_PART_OF_MONTH = f"» ?(?:{NUMERAL}|[初底末]|[上中下]旬|[之以]?[前后]|{_TO}{SMALL}月|[-/.][0-9])|{_TO}«"
_PART_OF_WEEK = f"»的?(?:[一二三四五六日天1-7初末](?![直起共])|{WEEK})"
_INEXACT_TIME = (
    f"(?:{ABOUT}|大概|差不多)[在于是]?«|»(?:[半刻分秒多许]|[一三]刻|左右|前后|:?{NUMERAL}(?<!一)| ?[AP]M)"
)

# What a tagger may leave outside the span, though it settles the day: 去年«3月5日».
_LEAD = re.compile(
    rf"(?<![0-9每以之目提])(?:{YEAR}的? ?)?(?:(?:{SMALL}|[上下]{{1,2}}个?|[本这同当次]个?)月份?的? ?)?\Z"
)
_STATED_YEAR = re.compile(
    f"((?:19|20|一九|二零){DIGIT}{{2}})(?:年|[-/.][0-9])(?![^,;。]{{0,8}}生)|[去前明]年"
)
_STATED = {
    "month": f"(?:{NUMERAL}|[上下]个?) ?月|[0-9][./][0-9]+(?![0-9.元万])",
    "week": f"[上下]个?{WEEK}|{NUMERAL}[日号]",
}


def read_date(mention: Mention) -> Fields:
    """A day as `value`, with any `time`; or a whole `month`; or a range of days as `from` and `to`."""
    before, span, after = map(fold, mention[:3])
    anchors = Anchors(mention.reference, mention.previous if mention.reference else None)
    if (lead := _LEAD.search(before[-20:])) and lead[0] and read_day(lead[0] + span, anchors):
        before, span = before.removesuffix(lead[0]), lead[0] + span
    if not re.match(f"{DIGIT}{{4}}", span):
        # Each end of 3月5日至3月7日 is one day.
        after = re.sub(f"^起? ?{_TO} ?(?={SMALL}(?:月{SMALL}|[./][0-9]))", "到了", after)
        if re.search(f"月{SMALL}$", span) and not re.match(
            f" ?(?:{NUMERAL}|{MEASURE}|[元块%.,、*×□])", after
        ):
            span += "日"  # 3月5去上海
    marked = f"{before[-24:]}«{span}»{after}"

    def certain(day: Day, text: str) -> bool:
        if found(marked, *_DOUBTS):
            return False
        if read_day(text, Anchors()) or read_month(text, Anchors()):
            return True
        if re.match(_FROM_TODAY, text) and anchors.previous != anchors.reference and found(before, _REPORTED):
            return False
        return not found(marked, *_DOUBTS_OF_PARTIAL) and not _overruled(day, anchors, before, marked)

    if day := read_day(span, anchors):
        if not certain(day, span):
            return {}
        clock = None if found(marked, _INEXACT_TIME) else read_clock(day.clock)
        return {VALUE: day.day.isoformat(), "time": clock} if clock else {VALUE: day.day.isoformat()}
    if day := read_month(span, anchors):
        whole = certain(day, span) and not found(marked, _PART_OF_MONTH)
        return {"month": f"{day.day:%Y-%m}"} if whole else {}
    if (day := read_week(span, anchors)) and certain(day, span) and not found(marked, _PART_OF_WEEK):
        return {"from": day.day.isoformat(), "to": (day.day + timedelta(6 - day.day.weekday())).isoformat()}
    for first, last in _ends(span):
        if (day := read_day(first, anchors)) and certain(day, first):
            if read_hours(day.clock, last):
                return {VALUE: day.day.isoformat()}
            end = read_day(last, Anchors(mention.reference, day.day, onward=True))
            if end and 0 < (end.day - day.day).days <= _LONGEST_RANGE.get(end.lacks, math.inf):
                return {"from": day.day.isoformat(), "to": end.day.isoformat()}
    return {"time": alone} if (alone := read_time(mention).get(VALUE)) else {}


def read_time(mention: Mention) -> Fields:
    """A time of day as `value`, or a range within a day as `from` and `to`."""
    before, span, after = map(fold, mention[:3])
    if found(f"{before[-24:]}«{span}»{after}", _INEXACT_TIME, f"{NUMERAL}[:.]?«{NUMERAL}"):
        return {}
    if day := read_day(span, Anchors(_ANY_DAY, _ANY_DAY)):
        span = day.clock
    if not re.match(PERIOD, span) and (periods := list(re.finditer(PERIOD, re.split("[。;\n]", before)[-1]))):
        # A period further back in the sentence may hold too, so it must agree with the 24-hour clock.
        lead = periods[-1]
        if lead.string[lead.end() :].strip() and read_clock(lead[0] + span) not in (None, read_clock(span)):
            return {}
        span = span if lead.string[lead.end() :].strip() else lead[0] + span
    if clock := read_clock(span):
        return {VALUE: clock}
    hours = next(filter(None, (read_hours(*ends) for ends in _ends(span))), None)
    return {"from": hours[0], "to": hours[1]} if hours else {}


def still_holds(mention: Mention, following: str) -> bool:
    """Whether a later 次日 counts from this date. `following` is the text up to that one."""
    marked = f"{fold(mention.before[-8:])}«»{fold(mention.after[:4])}"
    return not found(marked, _BIRTH) and not found(fold(following), _ANY_DATE)


def _overruled(day: Day, anchors: Anchors, before: str, marked: str) -> bool:
    """Whether the text speaks against taking the latest day that fits."""
    if not day.lacks:
        return False
    recent = day.lacks == "year" and anchors.reference and (anchors.reference - day.day).days < 183
    if not recent and found(marked, _FUTURE):
        return True
    if anchors.previous:
        return False
    years = _STATED_YEAR.findall(before)[-1:] + _STATED_YEAR.findall(marked.partition("»")[2][:8])
    other_year = any(as_figures(year) != str(day.day.year) for year in years)
    return other_year or (day.lacks in _STATED and found(before, _STATED[day.lacks]))


def _ends(span: str) -> Iterator[tuple[str, str]]:
    """Each way to cut the span into the two ends of a range."""
    for mark in re.finditer("起? ?(?:[-~—]{1,2}|[至到]) ?", span):
        yield span[: mark.start()], re.sub("(?:止|期?间|之间)$", "", span[mark.end() :])
