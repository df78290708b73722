"""Dates and times."""

from spanloom.rules.builtin.digits import (
    CLOSE,
    D0,
    D1,
    D1_9,
    HAN,
    LIST_NUMBER,
    NUMERALS,
    OPEN,
    OPEN_HAN,
    UP_TO_24,
    UP_TO_31,
    YYYY,
    D,
    digit,
    either,
)
from spanloom.rules.cues import MEASURE, SERIAL, VERSION

# Dates

_12 = either(f"{D1}{digit('0-2')}", f"{D0}?{D1_9}")
_YEAR = either(f"(?<!{D}){YYYY} ?年", f"{OPEN_HAN}[一二](?:[零〇○ＯO]|{HAN}){{3}}年")
_NOT_IN_WORD = "(?<![以之此目提空面眼先最然今前年])"  # 以前天天, 然后天黑
_ANY_YEAR = either(_YEAR, "[今去明同当次翌]年", f"{_NOT_IN_WORD}[前后]年")
_EDGE = "[初底末](?![中级下])"
_IN_YEAR = f"(?:[上下]半年|年?{_EDGE})"
_MONTH = either(
    f"{OPEN}{_12} ?月", f"{OPEN_HAN}(?:十[一二]?|{HAN})月(?!革命|花)", "(?<![0-9百千万])[元正腊]月"
)
_DAY_NUMBER = either(f"{OPEN}{UP_TO_31} ?", f"{OPEN_HAN}(?:三十一?|卅一?|(?:二?十|廿){HAN}?|{HAN})")
_DAY = either(f"{_DAY_NUMBER}(?:[日曰](?![元圆])|[号號](?![线楼]))", f"初(?:十|{HAN})")
_DAYS = f"{_DAY_NUMBER}[-－~～—–至到、]{_DAY}"  # 15-17日
_UNIT = "(?:[元块塊万萬亿億千百%％‰分秒点版寸升度级級噸多余家起例A-Za-z]|英寸|决赛)"
_NO_QUANTITY = f"(?![.．/／]?{D}|{MEASURE}(?<![晚夜周号日])| ?{_UNIT})"
_IN_MONTH = either(
    f" ?{_DAY}",
    _DAYS,
    f"(?<=[正腊]月){_DAY_NUMBER}(?<! )",
    f"份?(?:[上中下]旬|{_EDGE})",
    "份",
    f"{UP_TO_31}{_NO_QUANTITY}(?![-－~～—–至到、])",  # 3月5去上海
)
_NEAR = "(?:(?:上上?|下下?|本|[这這])[个個]?)"
_WEEKDAY = f"{_NEAR}?(?:星期|[礼禮]拜|(?<![{NUMERALS}几]|{D})[周週])[一二三四五六日天](?![个次些起直定样审])"
_FESTIVAL = either(
    "(?:国庆|中秋|端午|清明|元宵|重阳|七夕|劳动|儿童|妇女|教师|青年|建军|情人|圣诞|感恩|万圣|母亲|父亲|(?<!青)春)"
    "节(?![目奏约省])",
    f"元旦|除夕夜?|平安夜|大年(?:三十|初{HAN})",
)
_THAT_DAY = "(?:那一?天|这一?天|当[天日]|期间|前夕)"
# 版本2019.1.2 and PyCharm 2019.1.2
_RELEASE = f"(?<={VERSION}|[A-Za-z][- ](?<!(?i:\\b(?:on|to|from|since|until|by|date)) )){YYYY}[.．]"
# 3.5 and 3/5 are more often a number and a fraction, so they need a date's place or a date's word.
_SHORT = f"{_12}[.．/／]{UP_TO_31}"
_DAY_WORD = "(?:日(?![元常志])|[号號](?![线楼码]))"
# At a line's start 1.1 numbers a section, unless the line tells of something that happened and sets no rule.
_JOURNEY = "(?:[去赴]|[飞飛](?![机機行])|前往|返?回(?![避收执])|入住)"
_EVENT = either(
    _JOURNEY,
    f"(?<![.．…]|{D}){D}(?:{D}|(?:[.．]{D}{{1,2}})?[元块塊万点])|[{NUMERALS}][元块塊百千]",
    "(?<![为除])了(?!解)|(?<![达得签做迟])到(?![账期岗])|(?<![申邀])[请請](?![假示])|(?<!购)[买買]",
    "(?<=\\p{Han})(?<![内外境公])出差|打[车車的]|聚餐|开会|报[警案]|被[盗骗偷抢]",
    _FESTIVAL,
)
_RULE = either(
    "规定|制度|办法|流程|原则|范围|适用|申请|审批|管理|标准(?![间房])|按照|严禁|禁止|上限|限额",
    "(?<![供反响])应(?![酬聘])|[须須]|不[得予]|超过|每[人天晚日月]|以[内下]",
)
_IN_SENTENCE = "[^\n。]{0,40}?"
_SECTION = (
    f"(?<=(?:^|\n) ?){D1_9}{D}?[.．]{D1_9}{D}?+"
    f"(?!{_DAY_WORD}|[-－~～—–至到早晚]"
    f"| ?(?:[早晚][上{NUMERALS}]|[早晚]{D}|[上中下]午|凌晨|[(（]?{_WEEKDAY}|{_JOURNEY}))"
    f"(?:(?={_IN_SENTENCE}{_RULE})|(?!{_IN_SENTENCE}{_EVENT}))"
)
_SHORT_DATE = f"(?={_SHORT})(?<![A-Za-z¥￥$]|{D}[.．/／]?)(?!{_SECTION})" + either(
    f"{_SHORT}(?:{_DAY_WORD}|(?= ?(?:[早晚]|[上中下]午|凌晨|[(（]?{_WEEKDAY})))",
    f"(?!(?<=。){_SHORT} )"  # the number of a clause
    f"(?<=(?:^|[\n。；;，]|(?<!{D}),|日期[:：是为]?|时间[:：是为]?) ?){_SHORT}"
    f"(?:[-－~～—–至到]{_SHORT})?{_NO_QUANTITY}(?=[ ，,]?(?![的以左为是])\\p{{Han}})",
)
DATE = either(
    f"(?={YYYY}[-－/／.．])(?<!{D}|[A-Za-z]|[A-Z]{{2}}-|{SERIAL})(?!{_RELEASE})"
    f"(?:(?<!{D}[-./．／])|(?<={YYYY}[-./]{_12}[-./]{UP_TO_31}-)"
    f"|(?<={LIST_NUMBER})(?!{YYYY}[.．])){YYYY}"
    + either(*(f"{mark}{_12}{mark}{UP_TO_31}" for mark in ("[-－]", "[/／]", "[.．]")))
    + f"(?![./．／]?{D}|-(?!{YYYY}){D}{{3,9}}+(?![元.])| ?版|[-.]?(?i:rc|beta|alpha))[日号號]?",
    f"(?:(?:{_ANY_YEAR}|{OPEN}{D}{{2}}年) ?)?(?:农历)?{_MONTH}{_IN_MONTH}?(?: ?{_WEEKDAY})?",
    f"(?:{_ANY_YEAR}的?)?(?:{_FESTIVAL}{_THAT_DAY}?|(?:国庆|中秋|端午|清明|五一|六一|七夕|双十[一二]){_THAT_DAY})",
    f"{_YEAR}(?![代级]|的?历史){_IN_YEAR}?",
    f"{_NEAR}月(?:{_DAY}|[上中下]旬|{_EDGE})",
    f"(?<![以之加线网马早晚天地海文根基成资样版课剧])(?={_NEAR})"
    f"(?:{_NEAR}月(?![球亮台饼子光经])|{_NEAR}(?:[周週]|星期|[礼禮]拜)(?![二三四五六日天期边围年岁刊]|一(?![直起共]))末?)",
    _SHORT_DATE,
    f"(?<=^|[\n。；;，,]){UP_TO_31}[号號](?![线線楼樓房床馆厅门院位车机文令球选码])",
    f"(?:{OPEN}{D}{{1,2}}|{OPEN_HAN}(?:[两兩]|十?{HAN}|十))天[之以]?前(?![往来去进])",
    f"(?<![每首再多屡依一两二三]|{D})次日|翌日|第二天|(?<![相应正充担])[当當][天日](?![本常志空气然使]|下(?!午))",
    f"{OPEN}(?<![第每A-Za-z]){UP_TO_31}日(?![元圆内游均线本]|[之以]内|年化|无理由)",
    _WEEKDAY,
    "(?<![如至当])今[天日]|昨[天日儿]|(?<![说证表发聪文])明[天日]",
    f"{_NOT_IN_WORD}大?[前后]天(?![性的津然气寒])",
    f"(?:(?<![如至当])今|(?<![过失])去|(?<![说证表发聪文])明)年{_IN_YEAR}?",
)

# Times

_PERIOD = "(?:[凌清早]晨|[早晚]上|[上中下正]午|午后|傍晚|[晚夜]间|夜里|[深半午]夜|[今昨明当]?[早晚]|[今昨]晨)"
_60 = f"{digit('0-5')}{D}"
_HOUR_DIGITS = f"{OPEN}{UP_TO_24} ?"
_HOUR_HAN = f"{OPEN_HAN}(?:二十[一二三四]?|十{HAN}?|{HAN}|[两兩零])"
_OCLOCK = "[点點时時]"
_HOUR = either(_HOUR_DIGITS, _HOUR_HAN) + _OCLOCK
_TENS = f"[二三四五]?十{HAN}?"
_SIXTY = either(f" ?(?:{_60}|零?{D}) ?", _TENS, f"零?{HAN}")
_PAST = either(
    f"{_SIXTY}分(?![钟之])(?:{_SIXTY}秒)?", "半(?![点年个])钟?", "[一三]刻", "整(?![个理改体顿合治齐])", "钟"
)
_BARE_MINUTES = either(f"{_60}{CLOSE}", f"{_TENS}(?![{NUMERALS}万亿分几])")
_ABOUT = "(?:左右|前后|[许許](?![多可])|多钟?)"
# Scores, ratios and verses are written like the clock.
_RATIO_BEFORE = (
    "(?:比分|[总總局]分|[首次一二三四五胜勝][局盘盤节節]|按照?(?=1[:：])|版本|[战戰]成|打成|[战戰][绩績]"
    "|比例尺?|比[率值重]|[配之占佔]比|[男女宽高长寬長性别別]比|[赔賠]率|福音)"
    "(?:[为為是约約达達到成了:： ]|定格在|[锁鎖]定[在为為]|改写|扳|追|来|[变變]){0,4}"
)
_RATIO_AFTER = (
    " ?的?(?:比分|比例|配比|大比分|[战戰击擊打][胜勝败敗平]|[获獲险險大完小取力][胜勝克]|[胜勝](?!利)"
    "|[惜告憾][负負败敗]"
    "|[负負]于|不[敌敵]|[领領]先|落[后後]|淘汰|逆转|[横橫][扫掃]|零封|[险險]?[负負](?![责責])|[稀]释|拿下|[赢贏输輸](?![入液送出]))"
)
_SCORE = f"{D}{{1,2}}[:：]{D}{{1,2}}"
_CLOCK = (
    f"(?={UP_TO_24}[:：])(?<!{D}[:：.．]?|{D}[A-F]:|{_RATIO_BEFORE}(?:{_SCORE}[、，,和 ]){{0,6}})"
    f"{UP_TO_24}[:：]{_60}(?:[:：]{_60})?"
    f"(?![:：.．]?{D}|(?:[、，,和 ]{_SCORE}){{0,6}}{_RATIO_AFTER}|[元万%％])"
    f"(?!(?<=[队隊]{_SCORE})\\p{{Han}}{{1,5}}[队隊])(?: ?(?i:[ap]m)(?![A-Za-z]))?"
)
_NOT_POINTS = "(?!建议|意见|要求|原因|理由|经验|伤害|启示)"
# 一点, 三点 and 一时 are seldom times, so an hour in characters needs a sign that it is one.
TIME = either(
    f"(?:{_PERIOD} ?)?{_CLOCK}{_ABOUT}?",
    f"(?!.?[早晚]一[点时](?![半钟]|{_SIXTY}分)){_PERIOD} ?(?!一点[也都儿点不]){_HOUR}"
    f"(?:{_PAST}|{_BARE_MINUTES})?{_ABOUT}?",
    f"(?!一时半|.点{HAN}分){_HOUR}{_PAST}{_ABOUT}?",
    f"(?!一[点时]){_HOUR}{_ABOUT}",
    f"(?<![涨跌升降了第]|[涨跌]幅[为达]?|下[挫滑]|增加|减少|提高)"
    f"{_HOUR_DIGITS}[点點](?:{_60})?{CLOSE}{_NOT_POINTS}",
    f"(?<=[日号天])(?!一[点时]){_HOUR}(?![{NUMERALS}]){_NOT_POINTS}",
)


# A date with its time, or two as a range

_NIGHT = "(?<![如至])[今昨][早晚晨夜]|(?<![说证表发聪文])明[早晚]|[当當]晚"  # a day and a part of it
_MOMENT = either(
    f"{DATE}(?:[ T]?{TIME}|(?![早晚][会餐饭宴报点班些高]){_PERIOD}|夜(?!\\w))?",
    f"(?={_NIGHT})(?:{TIME}|..)",
)
# (?1) is another moment.
DATETIME = f"({_MOMENT})(?: ?[-－~～—–至到] ?(?:(?1)|{_DAY}|{TIME}))?"
