"""The amount of money that a span stands for, where the text around it leaves no doubt."""

import re
from itertools import pairwise

from spanloom.rules.cues import MEASURE, SIGNED, found
from spanloom.rules.values.currencies import in_yuan
from spanloom.rules.values.fields import VALUE, Fields, Mention
from spanloom.rules.values.numerals import DIGIT, HAN_DIGIT, NUMERAL, SCALE, fold, read_number
from spanloom.rules.values.qualifiers import PER, YUAN_NAME, in_other_unit, is_inexact

_LARGEST = 10**16

# The amount itself

_PREFIX = f"(?:{YUAN_NAME}:? ?)?(?:¥:? ?)?"
_SUFFIX = f"钱?[整正]?(?: ?{YUAN_NAME})?[整正]?"
_SIGNED_AMOUNT = re.compile(rf"([-负+]?){_PREFIX}([-负+]?)(.*?){_SUFFIX}")
_THOUSANDS = re.compile(r"^[1-9][0-9]{0,2}([, ])[0-9]{3}(\1[0-9]{3})*(?![0-9,])")
_UNITS = re.compile(f"(?:((?:{NUMERAL}|[点.])+)元)?(?:零?({DIGIT})角)?(?:[零0]?({DIGIT})分)?")
_UNSAID_UNITS = (  # 三块五 is 三元五角, and 三块零五 and 五毛五 end in 分
    (re.compile(f"^({NUMERAL}|[点.])+$"), "元"),
    (re.compile(f"元{DIGIT}$"), "角"),
    (re.compile(f"(元[零0]|角){DIGIT}$"), "分"),
)

# Its surroundings. Each expression is a reason to give no value; the span stands between « and ».

_NUMBER = f"{NUMERAL}(?:{NUMERAL}|[.,]){{0,20}}"
# What follows is not a count, a date, a list's number or a word such as 一直.
_NO_COUNT = f"(?!{_NUMBER}(?<![0-9百千]一) ?(?:{MEASURE}|[-/:][0-9]|[.、)]\\s?[^\\W\\d])|一[直起并共般])"
_TO = r"(?:[-~—]{1,2}|\.{2,6}|[乃甚]?至|[到或]|或[者是]|还是|TO|(?<=[0-9元])一(?=«?[0-9]))"
_ACCOUNT = "(?:[0-9]{9}|[0-9]+[*的 ]*(?:账[户号]|(?:银行)?卡|房|室))"
# A mark between two digits joins or masks them, unless it is known to part them.
_JOINER = r"(?:[_X]|[^\w\s«»,、;:()=¥$—\-~|\"“”<>!\[\]])"
_MASK = "[*×X#?□■●]"
_ZERO = "[零另又O]"

_CUT_ON_THE_LEFT = (
    rf"\d(?:[A-Z]|,*{_JOINER}{{0,6}}|[,0-9]*{_MASK}+,| [.\p{{Mn}}] ?)«[0-9]",  # 1,«280元», 1**«0元»
    rf"(?:^|[-\s(:¥])\.«[0-9]|¥{_MASK}+«",  # .«5元»
    r"(?:[0-9]{3}|[\p{L}¥][0-9]+)[.。] «[0-9]{1,2}(?![0-9])",  # 1280. «50元», but no list's number
    f"(?:{NUMERAL}[.点]?|[几卌]|(?<![大最])小)«(?![0-9]){NUMERAL}",  # 二十«五元»
    "数«十|[数上成]«[百千万亿]",  # 数«十万元»
    rf"(?:(?:{NUMERAL}|[几数多余])\s?(?:{SCALE}|兆)|[0-9][WK])\s*{_ZERO}?\s*«{NUMERAL}",  # 2万零«800元»
    f"{SCALE}零«|{NUMERAL}[多余]«|[0-9]\\s+«{SCALE}|{NUMERAL}点«[0-9]{{1,2}}(?![0-9])",
    r"(?<![0-9A-Z.])[0-9]{1,3},?\s«[0-9]{3}(?![0-9])|[0-9] «[0-9]{3} [0-9]",  # 1 280 «000元»
    f"{NUMERAL} ?[元块角][ 又]?{_ZERO}?«[^元块¥»]*[角分][^元块»]*»",  # 12元«5角»
    f"{NUMERAL}[元块角]零?«{NUMERAL}{{1,2}}[钱整正]?»",  # 三块«五»
)
_CUT_ON_THE_RIGHT = (
    f"{NUMERAL}»(?:(?!一{MEASURE}){NUMERAL}|[.点]{DIGIT}|,[0-9]|[几半兆厘])",  # «1»,280元
    f"[0-9]»,?{_JOINER}{{1,6}}{_NO_COUNT}[0-9]",  # «1280»。50元
    f"(?<![*]{{2}})«[^»]*[0-9]»,?{_MASK}(?<![?])(?![0-9]+{MEASURE})",  # «¥12»××, but not «¥12»×3晚
    r"[0-9]»(?:[.。] | \.)[0-9]{1,2}(?![0-9])",  # «1280». 50元
    rf"{SCALE}»(?:一|{_ZERO}{NUMERAL})|[0-9]»\s*{SCALE}|{SCALE}»\s+{_NO_COUNT}{NUMERAL}",  # «100» 万元
    r"[0-9]»,?\s[0-9]{3}(?![0-9])",  # «1» 280元
    "[0-9WK]»[A-Z]|[WK]»[0-9零]|[0-9]» (?:[WKMB]|[MB]ILLION|THOUSAND)(?![A-Z])",  # «¥1.2»w
    f"{NUMERAL}»[、和及与]{_NUMBER}(?<={SCALE})",  # «100»、200万元
    f"{NUMERAL}» ?[角分]|[元块角]整?» ?{_ZERO}? ?{DIGIT}{{1,2}} ?(?:角|分(?![钟之期]))",  # «12元»5角
    f"[块角]»{_NO_COUNT}{NUMERAL}{{1,2}}(?!{NUMERAL}|[元块]|\\.[0-9])",  # «三块»五
    f"元»{_NO_COUNT}(?:[0-9]{{1,2}}(?![0-9元块]|[.,][0-9]|{SCALE})|{HAN_DIGIT}(?:钱|(?!\\w)))",  # «3元»5
    f"[元块角]»(?:半(?![年天个月小价])|零{DIGIT}|{DIGIT}一{MEASURE})",  # «一块»半
)
_AMBIGUOUS = (
    "«[^0-9»]*[0-9]{1,3} [1-9][0-9]{2}(?! ?[0-9])",  # «2 300元» may be two at 300 each
    "(?:[第#]|号码|房间|数量|人数):?«[0-9]{1,3},[0-9]{3}元?»",  # 房间«101，200元»
    "(?:[0-9][-/][0-9]{1,2}[-/]|(?<![0-9])[0-9]{1,2}:)«[0-9]{1,2}[, ][0-9]",  # 2024/3/«5,300元»
    f"[元块角]零?{DIGIT}»{MEASURE}",  # «100元3»张
    f"{NUMERAL}» ?(?:[%‰]|{MEASURE})|分之«",  # «100万»股 is no money
)
_SIGN = (
    f"(?<![-—])-«|{SIGNED}:? ?(?:- |—)«",  # 退款-«200元»
    "(?<![担背胜欺抱自])负的? ?«|[±△▲]«|红字:?«",
    r"\(«[0-9,.]+»\)|¥ ?\(«|[0-9]»-(?!\w)",  # an accountant's (200.00) and 200.00-
    rf"(?:(?<!\p{{L}}|[元整正] )|{SIGNED})\(«(?:¥|RMB|CNY) ?[0-9,.]+»\)",  # 住宿费(¥200.00) is an aside
    r"»[()](?:负数?|红字)(?!\w)",
    "[-0-9A-Z日号]«-",  # 3月5日«-200元»
)
_NEIGHBOURS = [*pairwise(range(1, 21)), *pairwise(range(10, 101, 10))]
_RANGE = (
    f"{NUMERAL}[WK]?[多余]? ?(?:[元块角][钱整]?(?:{YUAN_NAME})?{PER}(?:左右)?)? ?{_TO} ?«",  # 800-«1000元»
    f"{NUMERAL}[元块]?(?:(?<=[元块]){PER})? ?«-",
    f"»{PER} ?{_TO} ?-?{_PREFIX}(?!{_ACCOUNT}){_NO_COUNT}{NUMERAL}",  # «800元»至1000元
    f"{NUMERAL}元?[和与]«[^»]*»之间|»[和与]{_NUMBER}元?之间",
    f"{NUMERAL}{SCALE}、«{NUMERAL}",  # 八百、«一千元»
    # Neighbouring numbers: 三、«四百元», 5、«6万元» and 10、«20万元».
    *(f"(?<!{NUMERAL}){low}[、, ]«{high}{SCALE}*[元块»]" for low, high in pairwise("一二三四五六七八九十")),
    *(f"(?<![0-9]){low}[、, ]«{high}{SCALE}*[元块»]" for low, high in _NEIGHBOURS),
)
_DOUBT = "|".join(_CUT_ON_THE_LEFT + _CUT_ON_THE_RIGHT + _AMBIGUOUS + _SIGN + _RANGE)

# A date or a time, and the mark that sets it off. Its digits are no thousands of the amount.
_DATE_OR_TIME = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9][/月][0-9]{1,2}(?=\s)|[0-9]:[0-9]{2})[,\s]+\Z"
)
# Hyphens that separate fields: 北京-上海-553元.
_FIELDS = r"(?:[^\W\d]|[0-9]{4}-[0-9]+-[0-9]+)-[^\W\d]{1,12}-\Z"


def read_money(mention: Mention) -> Fields:
    """Yuan as `value`, or another `currency` and its `amount`, which must not be summed with yuan.

    A range has `from` and `to`.
    """
    before, after = fold(mention.before), fold(mention.after)
    if (yuan := _amount(before, fold(mention.text), after)) is not None:
        return {VALUE: yuan}
    span, currency = in_yuan(mention)
    if currency and (amount := _amount(before, span, after, foreign=True)) is not None:
        return {"amount": amount, "currency": currency}
    if ends := _range(before, span, after, bool(currency)):
        return {"from": ends[0], "to": ends[1]} | ({"currency": currency} if currency else {})
    return {}


def _range(before: str, span: str, after: str, foreign: bool) -> tuple[float, float] | None:
    """The scale of the upper end holds for both, where that keeps them in order: 3-5万 but not 8000-1万."""
    if not (match := re.fullmatch("(.+?) ?(?:[-~—]{1,2}|[至到]) ?([^-~—至到]+)", span)):
        return None
    high = _amount("", match[2], re.sub("^(?:之间|不等)", "", after), foreign)
    scale = _first_match(f"(?:{SCALE}|[WK])+(?=[元块]?$)", match[2])
    for shared in (scale[cut:] for cut in range(len(scale) + 1)):
        low = _amount(before, match[1] + shared, "", foreign)
        if low is not None and high is not None and 0 <= low < high:
            return low, high
    return None


def _amount(before: str, span: str, after: str, foreign: bool = False) -> int | float | None:
    """The three texts are folded. If the span named a `foreign` currency, 元 now stands in its place."""
    # A span may leave out the currency, and what qualifies the amount stands outside that.
    prefix, suffix = (
        _first_match(rf"{_PREFIX}\Z", before[-12:]),
        _first_match(f"(?: ?[元块])?{_SUFFIX}", after),
    )
    before, written, after = before.removesuffix(prefix), prefix + span + suffix, after.removeprefix(suffix)
    amount = _yuan(span)
    if amount is None or amount != _yuan(written):
        return None
    if is_inexact(before, written, after) or (not foreign and in_other_unit(before, written, after)):
        return None
    before = before[-32:]
    last_field = re.search(_FIELDS, before) and not re.search(f"{SIGNED}-", before)
    if last_field or re.search(_DATE_OR_TIME, before):
        before = ""  # the mark before the amount only sets it off
    return None if found(f"{before}«{written}»{after}", _DOUBT) else amount


def _first_match(expression: str, text: str) -> str:
    return match[0] if (match := re.search(expression, text)) else ""


def _yuan(text: str) -> int | float | None:
    match = _SIGNED_AMOUNT.fullmatch(re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", text))
    if not match or (match[1] and match[2]):
        return None
    sign = -1 if (match[1] or match[2]) in ("-", "负") else 1
    text = _THOUSANDS.sub(lambda groups: groups[0].replace(groups[1], ""), match[3])
    text = text.translate(str.maketrans("WK块", "万千元"))
    for pattern, unit in _UNSAID_UNITS:
        text += unit if pattern.search(text) else ""
    if not text or not (match := _UNITS.fullmatch(text)):
        return None
    yuan, jiao, fen = (read_number(part or "0") for part in match.groups())
    if yuan is None or jiao is None or fen is None or yuan >= _LARGEST:
        return None
    amount = sign * (yuan + jiao / 10 + fen / 100)
    return int(amount) if amount == int(amount) else float(amount)
