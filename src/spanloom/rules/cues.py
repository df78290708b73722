"""Words that say what the number beside them is, as regular expressions for patterns and values alike."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_COUNTRIES = (
    "美|欧|歐|日|港|澳|加|韩|韓|新|纽|紐|台|臺|新台|新臺|澳门|澳門|新加坡|加拿大|澳大利亚|新西兰|香港"
)
FOREIGN_CURRENCY = (
    f"(?:(?:{_COUNTRIES})(?:元(?![旦宵素件])|[圆圓币幣])|[美港]金|美[刀分钞鈔]|港[纸紙]|[外葡马馬泰缅][币幣]|英[镑鎊磅]|(?:瑞士)?法郎|瑞郎"
    "|[马馬]克(?![杯笔筆思])|[卢盧][布比]|泰[铢銖]|比索|里拉|克朗|基普|林吉特|令吉|越南盾|印尼盾|迪拉姆|第纳尔|里亚尔|雷亚尔)"
)
FOREIGN_CODE = (
    "(?:USDT?|EUR|GBP|JPY|HKD|TWD|NTD|MOP|KRW|SGD|AUD|CAD|NZD|CHF|RUB|THB|MYR|VND|INR|IDR|PHP|AED|BRL|SEK"
    "|NOK|DKK|PLN|CZK|HUF|MXN|ARS|CLP|ZAR|EGP|NGN|SAR|QAR|ILS|PKR|KZT|MNT|MMK|KHR|LAK)"
)
MEASURE = (
    "(?:[个只件张份次人位名笔台辆部套间条瓶盒包箱袋杯碗股折倍楼层]"
    "|[天日号晚夜周月年期岁时斤克吨米]|小时|公[里斤])"
)
DITTO = r"下同(?!\w)"  # "likewise below", as in 新台币（下同）

# 约 as "about", where it does not end a word such as 合约.
ABOUT = "(?<![合预签违条契节解续履公纽特邀要租毁赴如按依守制相网婚缔盟])约(?![定好见会车谈请束翰])"

# After one of these words, a hyphen is a minus sign. After another, it may only separate.
SIGNED = (
    "(?:退[款费費回还還票货貨]?|[余餘金差净淨总總][额額]|[结結]余|利[润潤]|[净淨][利值]|收[入益]|[盈][亏虧利]|[亏虧][损損]"
    "|支出|[满滿立][减減]|扣[款除费費减]?|[冲沖][销銷减红正]|[红紅][冲沖字]|[优優]惠券?|折扣|抵扣|调整|变动|[计計为為是]|人民[币幣])"
)

# What may stand between a word and the number that it names: 订单号码为：
_IS = "(?:[为為是]| ?[:：#＃=]|[)）】])?[:：]? {0,2}[(（【“]?"
VERSION = (
    "(?:(?:版本[号號]?|固件)(?:已?(?:更新|回[退滚滾]|降[级級])了?[到至为為])?|升[级級][到至]"
    f"|(?i:version|ver\\.?|build|release)){_IS}"
)
SERIAL = (
    "(?:(?:[单單编編账賬帐帳卡货貨票序批工学學型]|序列|流水|交易|合同|[档檔]案|快[递遞]|物流|[订訂]单|[设設]备|批次|注册|税|[凭憑][证證]|[学學]籍|[账賬帐帳][户戶])"
    "[号號][码碼]?|[编編条條代][码碼]|条形码|验证码|(?<![A-Za-z])(?i:ID)"
    f"|(?i:QQ)[号號群]?|(?i:order|tracking) ?(?i:no\\.?|id|number)?){_IS}"
)
# A date may follow one of these, but a long number that does is their own.
ACCOUNT = f"(?:(?:[订訂运運保工]|快[递遞]|物流)[单單]|[账賬帐帳][户戶]|金[额額]){_IS}"


def found(text: str, *expressions: str) -> bool:
    """Whether any of the expressions occurs in the text."""
    return any(_compiled(expression).search(text) for expression in expressions)


@cache
def _compiled(expression: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(expression, regex.DOTALL)
