import json
import re

import pytest

from spanloom.rules.builtin import BUILTIN
from spanloom.rules.matching import Rules
from spanloom.rules.pattern import Pattern
from spanloom.rules.values.normalize import normalize
from spanloom.text.doc import Doc, Span

RULES = {name: Rules(patterns=[Pattern(name, expression, name)]) for name, expression in BUILTIN.items()}

WHOLE = {
    "date": """2018年9月15日 ２０１８年９月１５日 二〇一八年九月十五日 二○○五年 2018-09-15 2018/9/5
        2018.9.15 9月15号 十二月三十一日 2018年9月 去年8月份 今年4月初 5月中旬 1998年下半年 本月22日 30日
        农历八月初八 国庆节那天 中秋那天 今年春节期间 元旦 下周六 星期天 9月15日星期六 昨天 大后天 明年初
        08年10月 腊月二十八 5天前 禮拜一 上週四 上个月 这个月16号 次日 3.5号 11月18""",
    "datetime": """2018年9月15日上午7点左右 昨天下午 昨晚11点半 今早 9月15日14:30 7月1日至3日 禮拜一下午
        8月31日22时至9月1日6时 2018-09-15~2018-09-20 3月5日9:00-12:00""",
    "card-number": "6222021234567890123 6222-0212-3456-7890 ４１１１１１１１１１１１１１１１",
    "email": "a@b.cn zhang.san+tag@mail.example.com.cn 13812345678@qq.com",
    "plate": "京A12345 粤B·7K2Q9 川AF20Q61 鲁B1234挂 浙a3f289",
    "time": """上午7点左右 上午７点 晚8时30分许 下午两点半 凌晨一点 三点一刻 十点钟 7点 8点30 17时20分05秒
        14:30 １４：３０ 09:05:59 下午3:30 夜里十点多 晚上九时整 今晚八点 九点二十分""",
    "money": """300元 ３００元 十万元人民币 一百块钱 1,234.50元 3.5万元 ￥300 $1,200.50
        人民币壹万贰仟元整 三块五 三块五毛钱 五毛钱 12元5角 一千二百多万元 90余万元 数十亿美元 1．15亿元
        50英镑 2万5千元 500块 RMB300 一点五亿元 伍佰圆整 2万零800元 1万2千5百元 1亿2千万5千元 ¥1.2w
        800-1000元 美金100元 NT$100 貳萬圓整""",
    "phone": """13800138000 138-0013-8000 +8613800138000 １３８００１３８０００ 010-62345678
        （010）62345678 0571-8765432转801 400-123-4567""",
    "id-number": "11010519491231002X 11010519491231002x 440524188001010014 110105491231002",
}
LOOK_ALIKES = {
    "date": """3个月 13月 12018年 1000年 80年代 三年 2018-13-01 1.2018.9.15 192.168.1.1 5号线 7日内
        100日元 以前天天 说明天气 过去年份 十月革命 上周一审 一周一次 青春节拍 20180915 版本2019.1.2
        版本号：2019.1.2 v2019.1.2 升级到2019.1.2 2019.1.2版 PyCharm-2019.1.2 10.2019.1.2 单号2019-01-02
        版本更新至2019.1.2 3.5 3/5 12.5元 线上周转""",
    "card-number": "订单号6222021234567890123 1222021234567890123 62220212345678 0.6222021234567890",
    "email": "@小兰 a@b 3@2.5",
    "plate": "京ABCDEF 新iPhone15 京A123",
    "time": """一点也不 好一点 早一点 晚上一点也不冷 三点建议 3点建议 一时半会 一时之间 25点 3200点
        上涨5点 3:2 25:61 12:345 十分 三点五 三点五分 3小时 比分是21:15 以21:15战胜 21:15、21:18击败
        首局21:15 中国队21:15日本队 比例1:10 按1:20稀释 1:50的比例 国羽21:15，21:18横扫""",
    "money": """三块石头 20块砖 一块儿 切成三块 多元化 一元二次方程 二元论 2018元旦 三角形 十分 第三元素
        人民币3%的升值 两圆相交 2010圆满""",
    "phone": """138001380001 213800138000 12800138000 A13800138000 0.13800138000 13800138000元 62345678
        订单号13812345678 快递单号：13812345678 订单编号为13812345678、13912345678 账号13812345678
        QQ13812345678 SF-13812345678 13812345678@qq.com 发票号码01062345678 6222-0755-8123-4567
        订单ID：13812345678 凭证号13812345678 保单13812345678 快递单13812345678""",
    "id-number": """11010519491331002X 99010519491231002X 11010519491231002X1 6222021234567890123
        订单号110105194912310021 银行卡号：110105194912310021 注册号110105491231002""",
}


def cases(table):
    return [(name, text) for name, texts in table.items() for text in texts.split()]


def found(name, text):
    return [span.text for span in RULES[name].spans(text)]


@pytest.mark.parametrize(("name", "text"), cases(WHOLE))
def test_a_written_form_matches_whole(name, text):
    assert found(name, text) == found(name, f"他说是{text}，对吗") == [text]


@pytest.mark.parametrize(("name", "text"), cases(LOOK_ALIKES))
def test_a_look_alike_does_not_match(name, text):
    assert found(name, text) == found(name, f"他说是{text}，对吗") == []


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("date", "2018 年 9 月 15 日上午7点", ["2018 年 9 月 15 日"]),
        ("date", "6月3日至4日", ["6月3日", "4日"]),
        ("date", "2018-09-15~2018-09-20", ["2018-09-15", "2018-09-20"]),
        ("date", "月租300元月付", []),
        ("money", "花了1.5w，涨粉2w", ["1.5w"]),
        ("date", "3.5去上海，3/7 回来，7号退房", ["3.5", "3/7", "7号"]),
        ("date", "3.5倍，1/4决赛，3/5的人，打车 12.5 吃饭，2号线", []),
        ("date", "3月5000元，4月5个人", ["3月", "4月"]),
        ("time", "2018年9月15日上午7点左右出发", ["上午7点左右"]),
        ("date", "1.2019年1月2日，2019-01-02-2019-01-05", ["2019年1月2日", "2019-01-02", "2019-01-05"]),
        ("time", "比赛21:15开始，10:30胜利路见", ["21:15", "10:30"]),
        ("phone", "单号123，手机账号13812345678订单有问题", ["13812345678"]),
        ("id-number", "身份证编号110105194912310021", ["110105194912310021"]),
        ("time", "9:00-17:30", ["9:00", "17:30"]),
        ("phone", "Tel13812345678；1.13912345678", ["13812345678", "13912345678"]),
        ("date", "1.2018-09-15，版本2019-01-02发布", ["2018-09-15", "2019-01-02"]),
        ("money", "100块美金和rmb100", ["100块美金", "rmb100"]),
        ("time", "10日20时", ["20时"]),
        ("money", "300元月租和100元化妆品", ["300元", "100元"]),
        ("money", "5元一斤，300 元整理费", ["5元", "300 元"]),
        ("phone", "电话：62345678或 +86 138 0013 8000", ["62345678", "+86 138 0013 8000"]),
        ("id-number", "证号110105 19491231 002X。", ["110105 19491231 002X"]),
    ],
)
def test_where_a_match_ends(name, text, expected):
    assert found(name, text) == expected


@pytest.mark.parametrize("before", ["", " ", "第一章 总则\n"])
@pytest.mark.parametrize(
    "line",
    [
        *("1.1 交通费", "2.3 住宿", "1.1交通费", "１．１ 目的", "3.15 附则", "2.1 早餐", "1.1日常管理"),
        *("2.1 飞机票", "2.2 国内出差", "4.1 出差申请", "1.1 交通费……12", "1.1 交通费 1.2 住宿"),
        *("1.2 本制度适用于全体员工。", "2.3 住宿费每晚不得超过300元", "2.4 员工应在返回后报销"),
    ],
)
def test_a_sections_number_is_no_date(before, line):
    assert found("datetime", f"{before}{line}\n打车35元") == []


@pytest.mark.parametrize(
    "line",
    [
        *("3.15| 去北京出差", "1.1日|", "1.1号| 交通费", "3.05| 住宿", "3/5| 住宿", "3.5-3.7| 住宿"),
        *("2.3| 住宿费300元", "2.3| 住宿 300", "2.3| 公交2元", "2.3| 标准间两百"),
        *("3.5|打车", "3.5| 北京出差"),
        *("3.5| 北京到上海高铁", "3.5| 去北京谈管理办法", "3.5| 下午审批", "3.5|晚住宿", "3.5| 手机丢了"),
    ],
)
def test_a_short_date_opens_a_line_that_tells_of_an_event(line):
    assert found("date", line.replace("|", "")) == [line.partition("|")[0]]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("date", "于二〇一八年九月十五日到达", "2018-09-15"),
        ("date", "于２０１８／９／１５到达", "2018-09-15"),
        ("money", "花了十万元人民币买车", 100_000),
        ("money", "花了一百块钱买菜", 100),
        ("money", "合计人民币壹万贰仟元整。", 12_000),
        ("money", "合计￥1,234.50。", 1234.5),
        ("money", "只要三块五毛钱", 3.5),
    ],
)
def test_a_match_can_be_normalized(name, text, value):
    [doc] = normalize([Doc(text, RULES[name].spans(text))], {name: name})
    assert [span.meta["value"] for span in doc.spans] == [value]


@pytest.mark.parametrize("name", BUILTIN)
@pytest.mark.parametrize("unit", ["1", "一", "123,", "十万"])
def test_a_long_run_of_numerals_is_no_runaway(name, unit):
    assert found(name, unit * 5_000) == []


def test_every_full_date_in_real_text_is_found_and_has_a_value_unless_it_opens_a_range(corpora):
    lines = (corpora / "cluener/train.json").read_text("utf-8").splitlines()
    text = "\n".join(json.loads(line)["text"] for line in lines)
    dates = [Span(*m.span(), "date") for m in re.finditer(r"(?<![\d.])20\d\d年\d\d?月\d\d?日", text)]
    assert len(dates) > 20
    assert {span.start for span in dates} <= {span.start for span in RULES["date"].spans(text)}
    [doc] = normalize([Doc(text, dates)], {"date": "date"})
    assert all(bool(span.meta["value"]) == (text[span.end] != "至") for span in doc.spans)
