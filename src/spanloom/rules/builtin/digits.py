"""What the expressions share. D is a digit of either width, D0 a zero, and so on."""

_FULL_WIDTH = str.maketrans("0123456789", "０１２３４５６７８９")


def either(*choices: str) -> str:
    """The first choice that fits wins, so longer forms come first."""
    return f"(?:{'|'.join(choices)})"


def digit(choices: str) -> str:
    """One of these digits, in either width."""
    return f"[{choices}{choices.translate(_FULL_WIDTH)}]"


D, D0, D1, D2, D3, D1_9 = map(digit, ("0-9", "0", "1", "2", "3", "1-9"))
HAN = "[一二三四五六七八九]"
NUMERALS = "零〇○一二两兩三四五六七八九十廿百千"
# A match starts and ends where a number does, never inside a longer one.
OPEN, OPEN_HAN, CLOSE = f"(?<!{D}[.．]?)", f"(?<![{NUMERALS}第])", f"(?![.．]?{D})"
LIST_NUMBER = f"(?<![A-Za-z.．]|{D}){D1_9}{D}?[.．]"
UP_TO_31 = either(f"{D3}{digit('01')}", f"{digit('12')}{D}", f"{D0}?{D1_9}")
YYYY = f"(?!{D1}{D0}{{3}})(?:{D1}{D}|{D2}{digit('01')}){D}{{2}}"
UP_TO_24 = either(f"{D2}{digit('0-4')}", f"{digit('01')}?{D}")
