"""Telling card, phone and identity numbers from product codes, in text with ASCII digits."""

import re
from collections.abc import Iterator
from itertools import pairwise

_CALL = (
    r"tel|phone|telephone|telefon|telefono|teléfono|tél|téléphone|call|fax|mobile|cell|whatsapp|sms"
)
_CALL_UNSPACED = r"電話|電話番号|携帯|电话|手机号?|전화|전화번호|연락처"
_DIGIT = r"(\pN[\pZ\pP+ー─−ｰ]*)"

SIGNS = (
    rf"{_DIGIT}{{9}}|(\+|{_CALL}|{_CALL_UNSPACED})\D*{_DIGIT}{{7}}|\b1\D8\d\d\D\d{{3}}\D"
    r"|\b[a-z]{2}(\pZ+\d\d){3}\pZ|\b[a-z]{2}\pZ*\d\d(\D*\d){8}"
)
"""An RE2 expression that finds at least every text with a private number, as it was typed."""

_RUN = re.compile(r"(?:\(?\+ ?)?\(?\d(?:[ ()./_*·-]{0,3}\d)*")
_PHONE_CUE = re.compile(
    rf"(?:(?<![a-z])(?:{_CALL})(?: (?:me|us))?(?: (?:at|on|no|nr|number))?"
    rf"|{_CALL_UNSPACED})[ .:#]*$"
)
_PRODUCT_CUE = re.compile(
    r"(?:(?<![a-z])(?:isbn(?:-?1[03])?|ean|upc|jan|gtin|asin|sku|mpn|oem|p/?n|part|model|item|art"
    r"|artikel|artikelnummer|ref|code)[ .-]*(?:no|nr|number)?"
    r"|型番|品番|商品番号|型号|货号)[ .:#-]*$"
)
_IDENTITY = re.compile(
    r"(?<![a-z0-9-])(?:"
    r"(?!000|666)\d{3}([- .])\d\d\1\d{4}"  # United States
    r"|\d\d[01]\d[0-3]\d-[1-8]\d{6}"  # Korea
    r"|[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dx]"  # China
    r"|\d{3}\.\d{3}\.\d{3}-\d\d"  # Brazil
    r"|[a-z]{2} \d\d \d\d \d\d [a-d]"  # United Kingdom
    r"|(?:ssn|social security|passport|aadhaar|マイナンバー|個人番号|身份证号?|주민번호)"
    r"(?: (?:no|number))?[ .:#]*[a-z]{0,2}(?:\d[ -]?){8,17}\d"
    r")(?![a-z0-9-])"
)
_IBAN = re.compile(r"(?<![a-z0-9])(?=([a-z]{2} ?\d\d(?:[ -]?[a-z0-9]){11,30}))")
_IBAN_SHAPE = re.compile(
    r"(?<![a-z0-9])(?:(?:de|fr|es|at|ch|be|pl|pt|se|dk|no|fi)\d\d(?: ?\d{4}){3}"
    r"|(?:gb|nl|ie)\d\d ?[a-z]{4}(?: ?\d{4}){2})"
)
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5\d|2[2-7]|35|6\d)\d{14}(?:\d{3})?|3[47]\d{13}|3[0689]\d{12}"
)
_DATE = re.compile(
    r"(?<!\d)(?:[0-3]?\d([./ -])[0-3]?\d\1(?:19|20)\d\d|(?:19|20)\d\d([./-])[01]?\d\2[0-3]?\d"
    r"|[01]\d[./](?:19|20)\d\d"
    r"|[0-3]\d\.[01]\d\.? ?- ?[0-3]\d\.[01]\d|[0-2]\d\.[0-5]\d ?- ?\d)(?!\d)"
)
_GROUPED_PHONE = re.compile(
    r"(?:1[ .-]?)?(?:\(\d{3}\) ?-?|[2-9]\d\d[ ./-]{1,3})\d{3}[ .-]{1,3}\d{4}"  # North America
    r"|[2-9]\d\d[ -][2-9]\d{6}"
    r"|\(\d{2,5}\) ?\d{3,5}[ .-]?\d{3,4}"  # an area code in brackets
    r"|1[3-9]\d[ -]\d{4}[ -]?\d{4}"  # China
    r"|[6-9]\d{4}[ -]\d{5}"  # India
    r"|[6-9]\d\d(?:[ .-]\d\d){3}|[6-9]\d\d \d{3} \d{3}"  # Spain
    r"|[78][ -]?\(?\d{3}\)?[ -]?\d{3}[ -]\d\d[ -]\d\d"  # Russia
    r"|\d\d 9\d{4}-\d{4}"  # Brazil
    r"|(?:81|82|44|49|33|86|91) \d{1,4}[ -]\d{3,4}[ -]\d{4}"  # a country code with no plus
)
_NOT_PHONE = re.compile(r"[0-5]\d{4}-\d{5}|\d{3} \d\d0 (?:19|20)\d\d")
"""A car part's number; a model, a size and a year."""
_VANITY_PHONE = re.compile(r"(?<![\w-])1-8(?:00|88|77|66)-\d{3}-[a-z]{4}\b")


def private_number(text: str) -> str | None:
    """The kind of private number in `text`, if it has one."""
    text = text.casefold()
    if _has_iban(text):
        return "bank account number"
    if (found := _IDENTITY.search(text)) and not _PRODUCT_CUE.search(text[: found.start()]):
        return "identity number"
    runs = [run for run in _RUN.finditer(text) if len(run[0]) >= 7]
    if any(_has_card(run[0]) for run in runs):
        return "card number"
    if any(_has_phone(run[0], text[: run.start()], text[run.end() :]) for run in runs):
        return "phone number"
    return "phone number" if _VANITY_PHONE.search(text) else None


def is_product_code(text: str) -> bool:
    """Whether the digits of `text` are an EAN, UPC or ISBN, going by their check digit."""
    digits = _digits(text)
    if len(digits) == 10:
        return sum((10 - i) * int(digit) for i, digit in enumerate(digits)) % 11 == 0
    total = sum(int(digit) * (3 if i % 2 else 1) for i, digit in enumerate(reversed(digits)))
    return len(digits) in (12, 13, 14) and total % 10 == 0


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _stretches(run: str, gap: str) -> Iterator[str]:
    """Each stretch of whole groups, since other numbers may stand next to a private one."""
    groups = list(re.finditer(f"[^{gap}]+", run))
    for first, group in enumerate(groups):
        for last in groups[first : first + 19]:
            yield run[group.start() : last.end()]


def _is_series(stretch: str) -> bool:
    """Whether these are years, round numbers or sizes in even steps."""
    groups = re.findall(r"\d+", stretch)
    if len(groups) < 3:
        return len(groups) == 2 and all(group.endswith("000") for group in groups)
    values = [int(group) for group in groups]
    steps = {after - before for before, after in pairwise(values)}
    return (
        (len(steps) == 1 and 0 < abs(steps.pop()) <= 100)
        or all(1900 <= value < 2100 for value in values)
        or (all(value and value % 10 == 0 for value in values) and max(values) < 1000)
        or all(value and value % 100 == 0 for value in values)
    )


def _has_card(run: str) -> bool:
    whole = _digits(run)
    if len(whole) < 13 or (len(whole) < 15 and is_product_code(whole)):
        return False
    for stretch in _stretches(run, r"\D"):
        digits = _digits(stretch)
        if not 13 <= len(digits) <= 19 or _is_series(stretch) or _DATE.search(stretch):
            continue
        # In four fours it is a card even with a digit mistyped.
        if re.fullmatch(r"[3-6]\d{3}([ -])\d{4}\1\d{4}\1\d{4}", stretch):
            return True
        sizes = [len(group) for group in re.findall(r"\d+", stretch)]
        # One string of digits in ten passes the check, so a list of ids must not get many tries.
        if digits != whole and len(sizes) > 1 and sizes[0] != 4:
            continue
        is_long = digits == whole and len(digits) in (15, 16) and (len(sizes) == 1 or sizes[0] == 4)
        is_issued = _ISSUED.fullmatch(digits) and not (len(digits) < 15 and is_product_code(digits))
        if (is_issued or is_long) and _passes_luhn(digits):
            return True
    return False


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (2 if i % 2 else 1) for i, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0


def _has_phone(run: str, before: str, after: str) -> bool:
    count = len(_digits(run))
    if _PHONE_CUE.search(before) and not (_DATE.search(run) or is_product_code(run)):
        is_years = re.fullmatch(r"(?:(?:19|20)\d\d\W*)+", run)
        if not is_years and (8 <= count <= 15 or re.fullmatch(r"\d{3}[ .-]\d{4}", run)):
            return True
    if re.match(r"\(?\+", run):
        if count >= 8 and not re.search(r"[a-z0-9+]$", before) and _is_international(run):
            return True
        run, before = run.lstrip("(+ "), before + " "
    if _PRODUCT_CUE.search(before) or (count >= 12 and is_product_code(run) and run[:2] != "00"):
        return False
    if re.fullmatch(r"\d[\d -]{8,11}", run) and count == 9 and re.match(r"-?x\b", after):
        return False  # an ISBN whose check digit is X
    if re.fullmatch(r"\d(?: \d{3}){3}", run):
        return False  # a part's number, or a sum in billions
    # Digits joined to letters belong to a model's name.
    if re.search(r"[a-z][_-]?$", before):
        run = run.partition(" ")[2]
    if re.match(r"[_-]?[a-z]", after) and not re.match(r"(?:x|ext\.?) ?\d{1,5}$", after):
        run = run.rpartition(" ")[0]
    if _DATE.search(run):
        run = _DATE.sub("|", run)
    return any(_is_phone(stretch) for stretch in _stretches(run, " ") if "|" not in stretch)


def _is_international(run: str) -> bool:
    return not (run.lstrip("(").startswith("+ ") and re.match(r"\W*\d{4}", run))


def _is_phone(stretch: str) -> bool:
    digits = _digits(stretch)
    if re.fullmatch(r"\d{3}-\d{3}-\d{4}", stretch):
        return True
    if not 9 <= len(digits) <= 15 or _is_series(stretch):
        return False
    if stretch == digits:
        shapes = r"0[1-9]\d{8,9}|01[5-7]\d{9}|00[1-9]\d{9,11}|[2-9]\d{9}|1[2-9]\d{9}"
        return bool(re.fullmatch(shapes, digits)) and not is_product_code(digits)
    if _NOT_PHONE.fullmatch(stretch):
        return False
    if _GROUPED_PHONE.fullmatch(stretch):
        return True
    # Nearly everywhere else, a number starts with 0 and has no digit on its own at either end.
    groups = re.findall(r"\d+", stretch)
    if re.fullmatch(r"00[1-9]\d{8,12}", digits):
        return len(groups[0]) > 1 and len(groups[-1]) > 1
    is_national = re.fullmatch(r"0[1-9]\d{7,10}", digits)
    return bool(is_national) and len(groups[0]) > 1 and min(map(len, groups[-2:])) > 1


def _has_iban(text: str) -> bool:
    if _IBAN_SHAPE.search(text):
        return True
    for found in _IBAN.finditer(text):
        for end in re.finditer(r"[ -]|$", found[1]):
            code = re.sub("[ -]", "", found[1][: end.start()])
            if len(code) >= 15 and len(_digits(code)) >= 10:
                number = "".join(str(int(char, 36)) for char in code[4:] + code[:4])
                if int(number) % 97 == 1:
                    return True
    return False
