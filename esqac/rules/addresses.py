"""Email and web addresses, in text of ordinary width."""

import re

_PROVIDER = (
    r"(?:gmail|googlemail|hotmail|outlook|yahoo|ymail|icloud|aol|gmx|protonmail|proton|yandex"
    r"|naver|hanmail|daum|docomo|ezweb|softbank|t-online|qq|163|126)"
)
# Endings that are seldom a word or a file type, and those that often are.
_SURE = (
    r"(?:com|org|net|edu|gov|info|biz|de|fr|jp|cn|kr|uk|ru|nl|eu|ch|br|au|ca|tw|hk|dk|cz|nz|xyz)"
)
_LIKELY = (
    rf"(?:{_SURE}|co|io|me|it|es|at|be|us|in|se|no|fi|pl|pt|tv|cc|ie|mx|ar|za|sg|tr|gr|hu|ro|ua"
    r"|vn|th|id|ai|app|dev|shop|site|online|top|example|test|invalid)"
)
_END = r"(?![a-z0-9])"
_LABEL = r"[a-z0-9][a-z0-9-]{0,62}"
_FILE = r"(?:png|jpe?g|gif|svg|webp|js|css|service|socket|timer)"

_AT_WORD = r"(?:at|ät|arroba|arobase|chiocciola)"
_AT_MARK = (
    rf"(?: ?(?:@|[(\[{{<] ?(?:{_AT_WORD}|@|a) ?[)\]}}>]|アット(?:マーク)?|あっと|골뱅이|艾特) ?)"
)
_AT_SPELLED = rf"(?:[ _-]{_AT_WORD}[ _-])"
_DOT_WORD = r"(?:dot|punkt|punto|ponto|point)"
_DOT_SPELLED = (
    rf"(?: ?(?:[(\[{{<] ?(?:{_DOT_WORD}|\.) ?[)\]}}>]|ドット|どっと|닷|点) ?|[ _-]{_DOT_WORD}[ _-])"
)
_DOT = rf"(?:{_DOT_SPELLED}| ?\. ?)"

_EMAIL = re.compile(
    "|".join(
        [
            rf"[^\s@]@(?:[\w-]{{1,63}}\.)+(?!{_FILE}{_END})[a-z]{{2,}}{_END}",
            rf"\w{_AT_MARK}(?:{_LABEL}(?:{_DOT}|,))+{_LIKELY}{_END}",
            rf"\w{_AT_MARK}{_LABEL} {_SURE}{_END}",
            rf"\w{_AT_SPELLED}(?:{_LABEL}(?:\.|{_DOT_SPELLED}))+{_LIKELY}{_END}",
            rf"\w{_AT_SPELLED}(?:{_LABEL}{_DOT})+{_SURE}{_END}",
            # Half typed, or with the @ left out or replaced: the name is still there.
            rf"[a-z0-9]{_AT_MARK}{_PROVIDER}{_END}",
            rf"\w{_AT_SPELLED}{_PROVIDER} {_LIKELY}{_END}",
            rf"\w{_AT_SPELLED}(?:gmail|hotmail)$",
            r"[a-z][._][a-z0-9]{2,}@(?![\d.]+$|latest|next|2x|3x)[a-z]*",
            r"[a-z0-9]@(?:gma|hotm|yah|outl|icl)[a-z]*$",
            rf"(?:\d|[a-z][._][a-z]+) {_PROVIDER}[. ]{_SURE}{_END}",
            rf"[a-z0-9][#*★☆●◎■]{_PROVIDER}\.",
            r"\bmailto:\S",
        ]
    )
)

_HOST = rf"(?<![a-z0-9.-])(?:{_LABEL}\.)+"
_URL = re.compile(
    "|".join(
        [
            r"[a-z]://\S|\bhttps?(?::/?| ?:? ?// ?)[a-z0-9]+\.",
            rf"(?<![a-z0-9])www\d?(?:[.,] ?\w|[ ]{_LABEL}[ .]{_SURE}{_END})",
            rf"{_HOST}(?:{_LIKELY}|ly|gl|gg|to|ee)(?::\d+)?(?:/|\?\w+=)",
            rf"{_HOST}{_LABEL}\.{_SURE}{_END}(?!\.[a-z])(?<!\.co\.jp)(?<!\.co\.uk)",
            r"(?<![\d.])(?:(?:\d{1,3}\.){3}\d{1,3}|localhost)(?::\d+|/[a-z])",
            r"^/[\w.-]+/[\w./-]*(?:\.html?|\.php|\.aspx?|\?\w+=.*)$",
            # A site's name within a phrase ("amazon.com gift card") is a query; alone it is not.
            rf"^\W*(?:{_LABEL}\.)+(?:{_SURE}|io|it|es|at|co|me|tv|us|cc|pl|se|shop|top)\W*$",
            rf"\b(?:site|link|cache):(?:{_LABEL}\.)+{_LIKELY}{_END}",
        ]
    )
)
_NAMES = re.compile(
    r"(?<![a-z0-9./-])(?:"
    r"(?:asp|ado|vb|ml|paint|json|akka|quartz|battle|rx|dot|system|java|microsoft)\.(?:net|io)"
    r"|(?:socket|draw|agar|slither|fly)\.io|(?:booking|hotels|monday|jd|trip|kakaku)\.com"
    r"|openoffice\.org|[a-z]{1,2}\.(?:co|me|it|at|us|es)"
    r")(?![a-z0-9]|\.[a-z]|(?<=\.com)/|(?<=\...)/)"
)
"""Products and companies that are named like a host."""

SIGNS = "|".join(
    [
        rf"@|://|\.\pZ*({_LIKELY}|ly|gl|gg|to|ee)(_|\b)",
        r"www|http|mailto|localhost|^\pZ*/|\d\.\d+\.\d+\.\d",
        rf"[\pZ_-]{_DOT_WORD}[\pZ_-]|[(\[{{<]\pZ*({_AT_WORD}|{_DOT_WORD}|a|\.)\pZ*[)\]}}>]",
        r"アット|あっと|ｱｯﾄ|ドット|どっと|ﾄﾞｯﾄ|골뱅이|艾特|닷|[a-z0-9]\pZ*[点。｡]",
        rf"gmail|hotmail|{_PROVIDER}(\.|\pZ+{_LIKELY}(_|\b))",
    ]
)
"""An RE2 expression that finds at least every text with an address, as it was typed."""


def address(text: str) -> str | None:
    """The kind of address in `text`, if it has one."""
    text = text.casefold()
    if _EMAIL.search(text):
        return "email address"
    return "URL" if _URL.search(_NAMES.sub("name", text)) else None
