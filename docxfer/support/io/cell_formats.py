"""The text that a spreadsheet shows for a cell, given its value and its number format."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

# A workbook writes a control character or half a surrogate pair as, for example, `_x000D_`.
_ESCAPE = re.compile(r"_x(?!00[2-7]|0000)([\dA-Fa-f]{4})_|_x(005[Ff])_")
# Quoted text, an escaped character, a currency, and last what shows nothing: colours and padding.
_LITERAL = r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|\[[^]]*\]|[_*].'
_DIGITS = re.compile(rf"{_LITERAL}|(?P<code>[#0?][#0?,]*(?:\.[#0?]+)?|\.[#0?]+)")
_TIME_PARTS = re.compile(rf"{_LITERAL}|(?P<code>am/pm|y+|m+|d+|h+|s+)", re.I)
_STRFTIME = {"yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B", "dd": "%d"} | {
    "ddd": "%a", "dddd": "%A", "hh": "%H", "ss": "%S", "am/pm": "%p",
}  # fmt: skip
# Excel shows these two in the reader's own regional order, which the file does not hold.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, number_format: str, *, rounded: bool = True) -> str:
    """A cell as an English spreadsheet shows it. Unless `rounded`, a number keeps its digits."""
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), value)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}" if value % 1 else value), number_format, rounded)
    if isinstance(value, date | time):
        return _moment(value, _REGIONAL.get(number_format, number_format).split(";")[0])
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" * ("s" in number_format))
    return ""


def _number(value: Decimal, number_format: str, rounded: bool) -> str:
    sections = number_format.split(";")  # for positive numbers, negative numbers and zero
    has_own_sign = value < 0 and len(sections) > 1
    section = sections[1] if has_own_sign else sections[0]
    codes = [part["code"] for part in _DIGITS.finditer(section) if part["code"]]
    if len(codes) != 1:  # `General`, a fraction, or scientific notation
        return f"{value:f}"
    size = (abs(value) * 100 ** re.sub(_LITERAL, "", section).count("%")).normalize(_ROUNDING)
    whole, _, fraction = codes[0].partition(".")
    if rounded:
        size = size.quantize(Decimal(10) ** -len(fraction[:30]), context=_ROUNDING)
    integer, _, decimals = f"{size:{',' if ',' in whole else ''}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    digits = f"{integer.zfill(whole.count('0'))}.{decimals}".removesuffix(".")
    text = _DIGITS.sub(lambda part: digits if part["code"] else _literal(part), section).strip()
    return f"-{text}" if value < 0 and not has_own_sign else text


def _moment(value: date | time, number_format: str) -> str:
    moment = datetime.combine(date(1900, 1, 1), value) if isinstance(value, time) else value

    def written(part: re.Match[str]) -> str:
        if not (code := (part["code"] or "").lower()):
            return _literal(part)
        directive = _STRFTIME.get(code * 2 if len(code) == 1 else code, code)
        # The letter m means minutes after hours or before seconds, and otherwise the month.
        before, after = number_format[: part.start()].lower(), number_format[part.end() :].lower()
        if directive == "%m" and (re.search(r"h\W*$", before) or re.match(r"\W*s", after)):
            directive = "%M"
        if directive == "%H" and "am/pm" in after:
            directive = "%I"
        text = moment.strftime(directive)
        return text.removeprefix("0") if len(code) == 1 else text

    return _TIME_PARTS.sub(written, number_format)


def _literal(part: re.Match[str]) -> str:
    return part[1] or part[2] or part[3] or ""
