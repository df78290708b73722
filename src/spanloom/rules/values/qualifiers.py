"""Words in an amount's clause that make it an estimate, a bound, or another unit than the yuan.

The texts are folded. In each expression the amount stands between « and ».
"""

from spanloom.rules.cues import ABOUT, DITTO, FOREIGN_CODE, FOREIGN_CURRENCY, MEASURE, found
from spanloom.rules.values.numerals import NUMERAL, SCALE

YUAN_NAME = "(?:人民币|RMB|CNY|YUAN)"
# A rate or an aside, which may part an amount from the word that qualifies it: /人, 一晚, (含税).
PER = (
    rf"(?: ?[/.] ?\p{{Han}}{{1,4}}| ?/[A-Z]{{1,6}}|[每一]个?(?:{MEASURE}|平方?米?)"
    r"| ?\((?:[^()«»0-9]{1,8}|不?含[^()«»]{1,12})\)){0,3}"
)
# Words so slight that even an ambiguous qualifier reaches across them.
_LINK = (
    "(?:[ :()为是有在要需得达了总合计值共额可能就等于]|人民币|价[值格款]|金额|现金"
    f"|花费?|损失|收入|获利|支?付|余额|账户|存款|转账|罚款|奖励|补贴|优惠|每{MEASURE}|[人月日年]均){{0,5}}"
)

# Estimates and bounds

# A qualifier governs the next number in its clause. A rate (一晚) or a word (零售) is no such number.
_NUMBER = f"(?!一{MEASURE}){NUMERAL}(?:{NUMERAL}|{MEASURE}|[元块点分成多余]|{FOREIGN_CURRENCY})"
_WORD = rf"(?:每[0-9]+|\([^()«»]{{1,8}}\)|(?!{_NUMBER})[\p{{L}} :/()「」“”=→])"
_SURNAME = (
    "[王李张刘陈杨黄赵周吴徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖董袁潘蒋蔡杜叶苏魏吕丁沈姚卢姜崔"
    "谭范汪廖贾韦邹孟熊秦邱尹薛闫雷侯陶贺郝龚邵覃戴莫孔某]"
)
_ESTIMATE = "大约|约[莫摸]|大概|大致|差不多|几乎|估[计摸算]|[预暂]估|预计|近乎|[接将]近(?![期日])|少说"
_BOUND = (
    f"(?<!{_SURNAME})超[过出](?!部分)|不超|[至最][多少]|[多少]则|起码|顶多|充其量|[高低多少大小]于|[上下]限"
    r"|最[高低](?![额院法检点]|人民|工资|生活|消费|\p{Han}{0,2}价)"
)
_ABOUT = f"(?:{ABOUT}|(?:折|[元币金][,(]?)合约)(?![了他她你我]|客户|朋友|同[事学])"
# These are also parts of names and of other words, so they count only near the amount.
_NEAR_HEDGE = (
    f"(?<![附最就靠邻])近|(?<![商彩B]|{_SURNAME}[小晓]?)超|逾|[突跌]破"
    "|不[到足满止下及]|[未没]有?[满到达]到?(?!账)|最[高低大]|(?<![期有权为])限(?!额)"
    r"|[≈≒≥≤≧≦⩾⩽]|(?<![~谢啦哦呀哈呢吧哟嘛喔好])~|<=?|(?<![-=]|<[^<>]{1,80})>=?"
    r"|(?<![A-Z])(?:ABOUT|AROUND|APPROX\.?|CA\.|MAX|MIN|OVER|UNDER|UP TO|THAN|AT (?:LEAST|MOST))"
)
_INEXACT = (
    f"(?:{_ESTIMATE}){_WORD}{{0,16}}«",
    f"(?:{_BOUND}|{_ABOUT})(?:(?!的){_WORD}){{0,10}}«",  # 超过标准的100元 is exact
    f"(?:{_NEAR_HEDGE}){_LINK}«",
    f"{NUMERAL}»(?:[多余来几把+]|好几)",  # «100»多元
    f"»{_WORD}{{0,5}}左右",
    f"»{PER} ?(?:上下(?![班午])|(?:及其?|或)?以[上下内]|之[内上下]|[往朝][上下]|或更[多少高低]|[±↑↓])",
    f"»{PER}(?:[都还]?不(?:[等止]|到(?![账位]))|出头|开外|有余|有零(?!有整)|还多|[的这]样子)",
    f"»{PER}(?:封顶|打底|为上?限|起(?![诉至算到草身])|内的| OR (?:MORE|LESS|SO))",
    rf"» ?\((?:约数?|估|{_ESTIMATE}|{_BOUND}|封顶|起|以[上下内])[值数价]?\)",
    r"»(?:\+(?! ?[\w¥])|[内许](?!\w)|多(?![退次付收出给交缴扣算笔名年发])|余(?![额款下元的]))",
)

# Other currencies and units

_NAME = rf"(?:{FOREIGN_CURRENCY}|\$)"
# Any 币 but the yuan's, and abbreviations. Both have other meanings, so they count only near the amount.
_COIN = r"(?<=\p{Han})(?<![民硬纸货钱假伪本投])[币铢](?![种别值])"
_CODE = f"(?<![A-Z])(?:{FOREIGN_CODE}|HK|NT|US|JP|RM|RP)(?![A-Z])"
_FOREIGN = f"(?:{_NAME}|{_COIN}|{_CODE})"
_CURRENCY_BEFORE = (
    # A currency that has no number of its own governs the next amount in the sentence.
    f"{_NAME}(?<!(?:{NUMERAL}|[多余])[元块]? ?{_NAME})"
    f"(?:(?:结算|计价?|支付)?[-,])?(?:(?!{YUAN_NAME}|折?合[^计共]){_WORD}){{0,16}}"
    f"(?:(?:{NUMERAL}|[.,]){{1,20}}元?[、和及+,]){{0,8}}«",
    rf"(?<!{NUMERAL}[元块个]? ?\p{{Han}}{{0,3}})(?:{_COIN}|{_CODE}){_LINK}«|{_FOREIGN}:?«",
    # 币种:美元 holds until the yuan is named, and 新台币(下同) until the next such note.
    f"(?:币[种别]|货币|单位|CURRENCY)[ :为是)]{{0,4}}{SCALE}{{0,2}}{_FOREIGN}(?:(?!{YUAN_NAME}).)*«",
    f"{_FOREIGN}[^。民]{{0,16}}{DITTO}(?:(?!{DITTO}).)*«",
)
_CURRENCY_AFTER = (
    f"»[(的/「<]?{_FOREIGN}(?! ?[0-9])|[0-9]»{_FOREIGN}",  # «100元»港币
    rf"»{PER}(?:[ ,(]{{0,2}}(?:(?:币[种别]|单位)[ :为是]*|以)?|\(\p{{Han}}{{1,4}}){_FOREIGN}"
    r"(?:结算|支付|计价?)?(?![\w$]|[ :()]*[0-9])",  # «100元»(币种:港币)
    rf"{NUMERAL}» ?(?:\p{{Han}}{{0,4}}{_NAME}|{_FOREIGN}|[美欧港刀镑磅盾円蚊]|\p{{L}}{{1,5}}[元币]"
    "|DOLLAR|EURO|POUND|YEN|CENT|BUCK)",
)
# Beside a bare figure, any short abbreviation may be a currency.
_ABBREVIATION = rf"(?:(?<![A-Z])[A-Z]{{1,3}}|{_FOREIGN}):? ?«[0-9,.]+»|«[0-9,.]+» [A-Z]{{1,3}}(?![A-Z0-9])"
# The unit of a column or a table, which holds for the figures that state none: 金额(万元).
_SCALED_UNIT = (
    rf"(?:单位[ :为是]*|[(/\[以])(?:人民币)?(?:{SCALE}+元|(?:{SCALE}+|{SCALE}*{_FOREIGN})(?!\w))"
    rf"|(?<![\w.]){SCALE}+元:"
)


def is_inexact(before: str, amount: str, after: str) -> bool:
    """Whether the clause makes the amount an estimate or a bound, as 大约用了100元 and 3000元/月起 do."""
    return found(f"{before[-96:]}«{amount}»{after}", *_INEXACT)


def in_other_unit(before: str, amount: str, after: str) -> bool:
    """Whether the amount may count another currency, or thousands of yuan."""
    if not found(amount, "[元块角分]") and found(f"{before}«»{after[:14]}", _SCALED_UNIT):
        return True
    marked = f"{before}«{amount}»{after}"
    if found(marked, f"«-?{YUAN_NAME}|人民币[整正]?»(?![ :]?[0-9])"):
        return False
    return found(marked, *_CURRENCY_BEFORE, *_CURRENCY_AFTER, _ABBREVIATION)
