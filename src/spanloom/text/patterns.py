"""Ready-made expressions for Chinese text.

A model stores the expression itself, so a change here reaches only the models made after it.
Every repeat has a bound, which keeps the time linear in the text.
"""

_FULL_WIDTH = str.maketrans("0123456789", "０１２３４５６７８９")


def _any(*choices: str) -> str:
    """The first choice that fits wins, so longer forms come first."""
    return f"(?:{'|'.join(choices)})"


def _digit(choices: str) -> str:
    """One of these digits, in either width."""
    return f"[{choices}{choices.translate(_FULL_WIDTH)}]"


_D, _0, _1, _2, _3, _1_9 = map(_digit, ("0-9", "0", "1", "2", "3", "1-9"))
_HAN = "[一二三四五六七八九]"
_NUMERALS = "零〇○一二两兩三四五六七八九十廿百千"
# A match starts and ends where a number does, never inside a longer one.
_OPEN, _OPEN_HAN, _CLOSE = f"(?<!{_D}[.．]?)", f"(?<![{_NUMERALS}第])", f"(?![.．]?{_D})"

# Dates

_12 = _any(f"{_1}{_digit('0-2')}", f"{_0}?{_1_9}")
_31 = _any(f"{_3}{_digit('01')}", f"{_digit('12')}{_D}", f"{_0}?{_1_9}")
_YYYY = f"(?!{_1}{_0}{{3}})(?:{_1}{_D}|{_2}{_digit('01')}){_D}{{2}}"
_YEAR = _any(f"{_OPEN}{_YYYY} ?年", f"{_OPEN_HAN}[一二](?:[零〇○ＯO]|{_HAN}){{3}}年")
_NOT_IN_WORD = "(?<![以之此目提空面眼先最然今前年])"  # 以前天天, 然后天黑
_ANY_YEAR = _any(_YEAR, "[今去明同当次翌]年", f"{_NOT_IN_WORD}[前后]年")
_EDGE = "[初底末](?![中级下])"
_IN_YEAR = f"(?:[上下]半年|年?{_EDGE})"
_MONTH = _any(
    f"{_OPEN}{_12} ?月", f"{_OPEN_HAN}(?:十[一二]?|{_HAN})月(?!革命|花)", "(?<![0-9百千万])[元正腊]月"
)
_DAY_NUMBER = _any(f"{_OPEN}{_31} ?", f"{_OPEN_HAN}(?:三十一?|(?:二?十|廿){_HAN}?|{_HAN})")
_DAY = _any(f"{_DAY_NUMBER}(?:日(?![元圆])|[号號](?![线楼]))", f"初(?:十|{_HAN})")
_IN_MONTH = _any(f" ?{_DAY}", f"(?<=[正腊]月){_DAY_NUMBER}(?<! )", f"份?(?:[上中下]旬|{_EDGE})", "份")
_WEEKDAY = (
    "(?:(?:上上?|下下?|本|这)个?)?"
    f"(?:星期|礼拜|(?<![{_NUMERALS}几]|{_D})周)[一二三四五六日天](?![个次些起直定样审])"
)
_FESTIVAL = _any(
    "(?:国庆|中秋|端午|清明|元宵|重阳|七夕|劳动|儿童|妇女|教师|青年|建军|情人|圣诞|感恩|万圣|母亲|父亲|(?<!青)春)"
    "节(?![目奏约省])",
    f"元旦|除夕夜?|平安夜|大年(?:三十|初{_HAN})",
)
_THAT_DAY = "(?:那一?天|这一?天|当[天日]|期间|前夕)"
_DATE = _any(
    f"(?<!{_D}[-./．／]?|[A-Za-z]){_YYYY}"
    + _any(*(f"{mark}{_12}{mark}{_31}" for mark in ("[-－]", "[/／]", "[.．]")))
    + f"(?![./．／]?{_D})[日号]?",
    f"(?:(?:{_ANY_YEAR}|{_OPEN}{_D}{{2}}年) ?)?(?:农历)?{_MONTH}{_IN_MONTH}?(?: ?{_WEEKDAY})?",
    f"(?:{_ANY_YEAR}的?)?(?:{_FESTIVAL}{_THAT_DAY}?|(?:国庆|中秋|端午|清明|五一|七夕){_THAT_DAY})",
    f"{_YEAR}(?![代级]|的?历史){_IN_YEAR}?",
    f"(?:本|[上下这]个?)月(?:{_DAY}|[上中下]旬|{_EDGE})",
    f"{_OPEN}(?<![第每A-Za-z]){_31}日(?![元圆内游均线本]|[之以]内|年化|无理由)",
    _WEEKDAY,
    "(?<![如至当])今[天日]|昨[天日]|(?<![说证表发聪文])明[天日]",
    f"{_NOT_IN_WORD}大?[前后]天(?![性的津然气寒])",
    f"(?:(?<![如至当])今|(?<![过失])去|(?<![说证表发聪文])明)年{_IN_YEAR}?",
)

# Times

_PERIOD = "(?:[凌清早]晨|[早晚]上|[上中下正]午|午后|傍晚|[晚夜]间|夜里|[深半午]夜|[今昨明当]?[早晚]|[今昨]晨)"
_24 = _any(f"{_2}{_digit('0-4')}", f"{_digit('01')}?{_D}")
_60 = f"{_digit('0-5')}{_D}"
_HOUR_DIGITS = f"{_OPEN}{_24} ?"
_HOUR_HAN = f"{_OPEN_HAN}(?:二十[一二三四]?|十{_HAN}?|{_HAN}|[两兩零])"
_OCLOCK = "[点點时時]"
_HOUR = _any(_HOUR_DIGITS, _HOUR_HAN) + _OCLOCK
_TENS = f"[二三四五]?十{_HAN}?"
_SIXTY = _any(f" ?(?:{_60}|零?{_D}) ?", _TENS, f"零?{_HAN}")
_PAST = _any(
    f"{_SIXTY}分(?![钟之])(?:{_SIXTY}秒)?", "半(?![点年个])钟?", "[一三]刻", "整(?![个理改体顿合治齐])", "钟"
)
_BARE_MINUTES = _any(f"{_60}{_CLOSE}", f"{_TENS}(?![{_NUMERALS}万亿分])")
_ABOUT = "(?:左右|前后|许(?![多可])|多钟?)"
_CLOCK = f"(?<!{_D}[:：.．]?){_24}[:：]{_60}(?:[:：]{_60})?(?![:：.．]?{_D})(?: ?(?i:[ap]m)(?![A-Za-z]))?"
_NOT_POINTS = "(?!建议|意见|要求|原因|理由|经验|伤害|启示)"
# 一点, 三点 and 一时 are seldom times, so an hour in characters needs a sign that it is one.
_TIME = _any(
    f"(?:{_PERIOD} ?)?{_CLOCK}{_ABOUT}?",
    f"(?!.?[早晚]一[点时](?![半钟]|{_SIXTY}分)){_PERIOD} ?(?!一点[也都儿点不]){_HOUR}"
    f"(?:{_PAST}|{_BARE_MINUTES})?{_ABOUT}?",
    f"(?!一时半|.点{_HAN}分){_HOUR}{_PAST}{_ABOUT}?",
    f"(?!一[点时]){_HOUR}{_ABOUT}",
    f"(?<![涨跌升降了第]){_HOUR_DIGITS}[点點](?:{_60})?{_CLOSE}{_NOT_POINTS}",
    f"(?<=[日号天])(?!一[点时]){_HOUR}(?![{_NUMERALS}]){_NOT_POINTS}",
)

# Amounts of money

_COUNTING = "一二两兩三四五六七八九壹贰貳叁參肆伍陆陸柒捌玖"
_SCALES = "十百千万亿拾佰仟萬億"
_FIGURE = f"{_OPEN}(?:{_D}{{1,3}}(?:[,，]{_D}{{3}}){{1,6}}(?!{_D})|{_D}{{1,20}}+)(?:[.．·]{_D}{{1,8}})?"
_IN_FIGURES = f"{_FIGURE}(?:[多余]? ?[{_SCALES}]{{1,3}}(?:{_D}{{1,4}}[{_SCALES}]{{0,2}})?)?[多余]?"
_IN_WORDS = (
    f"(?<![{_COUNTING}{_SCALES}零第]|{_D})(?:[{_COUNTING}十拾廿百千]|[几数上][{_SCALES}]|零(?=点))"
    f"[{_COUNTING}{_SCALES}零〇几]{{0,24}}+(?:点[{_COUNTING}零]{{1,4}}[{_SCALES}]{{0,2}})?"
    "(?:[多余][万亿]{0,2})?"
)
_AMOUNT = _any(_IN_FIGURES, _IN_WORDS)
_ONE = f"(?:{_D}|[{_COUNTING}])"
_PAUSE = r"(?![\p{L}\d]|[.．]\d)"
_CHANGE = f"(?:零?{_ONE}[角毛](?:{_ONE}(?:分|(?=钱)|{_PAUSE}))?|零?{_ONE}分(?![钟之]))"
_CURRENCY = "(?:人民币|[美欧日港澳加韩]元|[美港]金|港币|新?台币|英镑|法郎|马克|卢布|卢比|泰铢|比索|里拉)"
_EXACTLY = f"(?:整(?![个理改体顿合治齐套箱])|正{_PAUSE})"
_YUAN = f"[元圆圓](?:{_CHANGE}|{_ONE}{_PAUSE})?(?:钱(?!包)|{_EXACTLY})?"
_NOT_YUAN = _any(
    f"[{_COUNTING}]元(?:[素化论老首件]|[一二三]次|方程|复始|函数|催化)",
    f"{_YYYY}元[旦宵月]",
    rf"(?:{_D}{{1,20}}|[^元]{{1,2}})[圆圓](?![整正零]|{_ONE}[角分])\p{{L}}",
)
_MONEY = _any(
    "(?:(?:人民币|港币|新?台币|(?<![A-Za-z])(?:RMB|CNY|USD)) ?[¥￥]?|(?:US|HK)?[¥￥$＄€£￡]) ?"
    f"(?:{_AMOUNT} ?{_YUAN}|{_IN_FIGURES}{_CLOSE}(?![%％年月]))",
    f"{_AMOUNT} ?{_CURRENCY}",
    f"(?!{_NOT_YUAN}){_AMOUNT} ?{_YUAN}{_CURRENCY}?",
    # 块, 角 and 分 count other things too, so they need 钱, small change or the end of the phrase.
    f"{_AMOUNT}[块塊](?:(?:{_CHANGE}|零?{_ONE}|多)?(?:[钱錢]|人民币)|{_CHANGE}|零?{_ONE}{_PAUSE})",
    f"(?!{_ONE}[块塊]){_AMOUNT}[块塊](?:{_PAUSE}|(?=左右|一[个斤件张天晚份瓶]))",
    f"{_OPEN}{_OPEN_HAN}{_ONE}(?:[角毛](?:{_ONE}分?)?[钱錢]|[角毛]{_ONE}(?:分|{_PAUSE})|分[钱錢])",
    f"{_FIGURE} ?(?i:RMB|CNY|USD|yuan)(?![A-Za-z])",
)

# Telephone and identity numbers

_ALONE, _ENDED = f"(?<![A-Za-z]|{_D}[.．]?)", f"(?![A-Za-z]|[.．]?{_D})"
_DASH, _GAP = "[-－–—]", "[-－–— ]"
_86 = _digit("8") + _digit("6")
_COUNTRY = f"(?:(?:[+＋]|{_0}{_0})?{_86}{_GAP}?|[(（][+＋]?{_86}[)）] ?)"
_AREA = _any(f"{_1}{_0}", f"{_2}{_D}", f"{_digit('3-9')}{_D}{{2}}")
_LOCAL = f"{_digit('2-9')}{_D}{{2,3}}{_GAP}?{_D}{{4}}(?:(?:转|{_DASH}){_D}{{1,5}})?"
_ANNOUNCED = f"(?={_D})(?<=(?:电话|热线|传真|座机|致电|拨打)(?:号码)?[是为]?[:：]? ?)"
_PHONE = (
    _ALONE
    + _any(
        f"{_COUNTRY}?{_1}{_digit('3-9')}{_D}{_GAP}?{_D}{{4}}{_GAP}?{_D}{{4}}",
        f"(?:{_COUNTRY}{_0}?{_AREA}{_GAP}|{_0}{_AREA}{_GAP}?|[(（]{_0}{_AREA}[)）] ?){_LOCAL}",
        f"{_digit('48')}{_0}{_0}{_GAP}?(?:{_D}{{3}}{_GAP}?{_D}{{4}}|{_D}{{4}}{_GAP}{_D}{{3}})",
        f"{_ANNOUNCED}(?:{_LOCAL}|{_digit('19')}{_D}{{4}}|{_1}{_digit('12')}{_D})(?![个次部台余多])",
    )
    + f"{_ENDED}(?![元万亿])"
)

_PROVINCES = {"16": "1-5", "278": "1-3", "3": "1-7", "4": "1-6", "5": "0-4"}  # first digits: second digits
_PROVINCE = _any(*(_digit(first) + _digit(second) for first, second in _PROVINCES.items()))
_BIRTHDAY = f"{_D}{{2}}(?:{_0}{_1_9}|{_1}{_digit('0-2')})(?:{_0}{_1_9}|{_digit('12')}{_D}|{_3}{_digit('01')})"
_ID_NUMBER = (
    f"{_ALONE}{_PROVINCE}{_D}{{4}}"
    + _any(
        f" ?(?:{_1}{_digit('89')}|{_2}{_0}){_BIRTHDAY} ?{_D}{{3}}(?:{_D}|[XxＸｘ])",
        f"{_BIRTHDAY}{_D}{{3}}",  # the older, with 15 digits
    )
    + _ENDED
)

BUILTIN = {"date": _DATE, "time": _TIME, "money": _MONEY, "phone": _PHONE, "id-number": _ID_NUMBER}
