"""Amounts of money."""

from spanloom.rules.builtin.digits import CLOSE, D1_9, OPEN, OPEN_HAN, UP_TO_24, UP_TO_31, YYYY, D, either
from spanloom.rules.cues import FOREIGN_CODE, FOREIGN_CURRENCY, SIGNED

_COUNTING = "一二两兩三四五六七八九壹贰貳弍叁叄參肆伍陆陸柒捌玖"
_SCALES = "十百千万亿拾佰仟萬億"
_SPACE = "[ \u00a0\u2009\u202f]"
# After a date, a time or a code, a comma or a space ends that and groups no thousands.
_GROUPED = (
    f"(?<![A-Za-z第#](?<!RMB|CNY|{FOREIGN_CODE})|{D}/|(?<!{D}){UP_TO_24}[:：]|{D}月(?={UP_TO_31}[， ])"
    f"|{D}-{D}{{1,2}}-|(?:[号號][码碼]?|房[间間]|[数數]量)[:：]?)"
    f"{D1_9}{D}{{0,2}}(?:(?:[,，]{D}{{3}}){{1,6}}|(?:{_SPACE}{D}{{3}}){{1,6}})(?!{D})"
)
_FRACTION = f"(?:[.．]{D}{{1,8}})?"
_FIGURE = (
    f"(?={D})(?<!{D}[.．]?|{D}[{_SCALES}]零?)(?:{_GROUPED}|{D}{{1,20}}+)"
    f"(?:[.．·]{D}{{1,8}}|[点點]{D}{{1,2}}(?=[万亿萬億]))?"
)
_SCALE = f"(?:[{_SCALES}]{{1,3}}|[wWkKｗＷｋＫ](?![A-Za-z]))"
# The 零800 of 2万零800.
_LOWER_PLACES = f"[零〇]?(?:{D}{{1,4}}+{_FRACTION}|[{_COUNTING}](?![个斤件张天次年月人]))"
_IN_FIGURES = (
    f"{_FIGURE}(?:[多余餘来]? ?{_SCALE}(?:{_LOWER_PLACES}{_SCALE}){{0,6}}(?:{_LOWER_PLACES})?)?[多余餘来]?"
)
_IN_WORDS = (
    f"(?<![{_COUNTING}{_SCALES}零第]|{D})(?:[{_COUNTING}十拾廿百千]|[几数上][{_SCALES}]|零(?=点))"
    f"[{_COUNTING}{_SCALES}零〇几]{{0,24}}+(?:(?<=[{_SCALES}零])(?:{D}{{1,4}}[{_SCALES}]{{0,2}}){{1,4}})?"
    f"(?:[点點][{_COUNTING}零]{{1,4}}[{_SCALES}]{{0,2}})?(?:[多余餘来][万亿萬億]{{0,2}})?"
)
_NUMBER = f"(?>{_IN_FIGURES}|{_IN_WORDS})"
# A range with one unit is one match. A date or a code before a hyphen starts no range.
_AMOUNT = f"(?:(?<![-/A-Za-z月]){_NUMBER} ?[-－~～—–至到] ?)?{_NUMBER}"
# A hyphen after a number or most words is no sign, and stays outside the match.
_MINUS = f"(?:(?=[-－−负負])(?:−|(?<={SIGNED})[-－负負]|(?<![-－]|[\\p{{L}}\\d%)）]|[\\d元] )[-－负負]))?"
_ONE = f"(?:{D}|[{_COUNTING}])"
_PAUSE = r"(?![\p{L}\d]|[.．]\d)"
_LAST = f"{_ONE}(?:(?=[钱錢]|一[个斤件张瓶份])|(?![.、)）]\\p{{L}}){_PAUSE})"  # the 五 of 三块五
_CHANGE = f"(?:零?{_ONE}[角毛](?:零?{_ONE}分|{_LAST})?|[零0]?{_ONE}分(?![钟之期]))"
_CURRENCY = f"(?:人民[币幣]|{FOREIGN_CURRENCY})"
_CODE = f"(?:(?i:RMB|CNY)|{FOREIGN_CODE})"
_EXACTLY = f"(?:整(?![个理改体顿合治齐套箱])|正{_PAUSE})"
_YUAN = f"[元圆圓](?:{_CHANGE}|零?{_LAST})?(?:[钱錢](?!包)|{_EXACTLY})?"
_NOT_YUAN = either(
    f"[{_COUNTING}]元(?:[素化论老首件]|[一二三]次|方程|复始|函数|催化)",
    "[二三]元(?:制|体制|结构|經濟|经济|对立|集团|股份|材料|[锂鋰]|[电電]池|里|桥|区|母猪)",
    f"{YYYY}元[旦宵月]",
    rf"(?:{D}{{1,20}}|[^元]{{1,2}})[圆圓](?![整正零]|{_ONE}[角分])\p{{L}}",
)
_SYMBOL = "(?:US|HK|NT)?[¥￥$＄€£￡]"
# Most characters begin no amount, and one test says so sooner than every choice would.
_FIRST = f"(?=[-－−负負¥￥$＄€£￡A-Zrc0-9０-９{_COUNTING}廿十拾百千几数上零人美港欧歐新台臺英])"
_NAMED_FIRST = either(
    "人民[币幣]",
    f"(?<![{_SCALES}多余]|{_ONE} ?)(?:[美港]金|[美欧歐港]元|(?:港|新?[台臺])[币幣]|英[镑鎊])",
    f"(?<![A-Za-z]|{D} ?){_CODE}",
)
MONEY = (
    _FIRST
    + _MINUS
    + either(
        f"(?:{_NAMED_FIRST} ?[¥￥]?|{_SYMBOL}) ?[-－−]?"
        f"(?:{_AMOUNT} ?(?:{_YUAN}|{_CURRENCY})"
        f"|(?>{_IN_FIGURES}(?:[-~～]{_IN_FIGURES})?){CLOSE}(?![%％年月]))",
        f"{_AMOUNT} ?{_CURRENCY}",
        f"(?!{_NOT_YUAN}){_AMOUNT} ?{_YUAN}(?:{_CURRENCY}(?!{D}))?",
        # 块, 角 and 分 count other things too, so they need 钱, small change or the end of the phrase.
        f"{_AMOUNT}[块塊](?:(?:{_CHANGE}|零?{_ONE}|多)?(?:[钱錢]|{_CURRENCY})|{_CHANGE}|[零0]?{_LAST})",
        f"(?!{_ONE}[块塊]){_AMOUNT}[块塊](?:{_PAUSE}|(?=左右|一[个斤件张天晚份瓶]))",
        f"{OPEN}{OPEN_HAN}{_ONE}(?:[角毛](?:{_ONE}分?)?[钱錢]|[角毛]{_ONE}(?:分|{_PAUSE})|分[钱錢])",
        f"{_FIGURE}(?:{_SCALE})? ?(?i:{_CODE}|yuan)(?![A-Za-z])",
        f"(?<=(?:[花付转借骗赔]了|花费|金额|[共合总]计|骗走|损失|费)[是为约:： ]{{0,2}})"
        f"{_FIGURE}[wWkK](?![A-Za-z]|{D})",
    )
)
