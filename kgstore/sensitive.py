"""Telling secrets by a property's name, and by the look of its values."""

import re
from collections.abc import Sequence

MIN_SHARING = 5  # entities. A rarer value could tell who has it, so nothing may quote it

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Matched against a name's words, joined by spaces. A word may also have been run into the one
# before it, as in `accesstoken`, but `hashtag` and `secretary` are no secrets.
_SECRET_NAME = re.compile(
    r"pass ?(word|wd|phrase|code)|social ?security|(credit|debit|payment|bank) ?card"
    r"|((?<!geo)(?<!geo )hash(e[sd])?|tokens?|secrets?|credentials?|ssns?|ssnum(ber)?|pwd)\b"
    r"|(api|access|private|secret|auth|session|signing|encryption) ?keys?\b"
    r"|\b(card|cc) ?(number|num|no|nr)\b|\b(cvv|cvc)\b|^(card|salt)$|(\b|user|login)(pass|pw)$"
)
_SECRET_VALUE = re.compile(
    r".*[0-9a-fA-F]{32}.*"  # MD5, SHA and random hexadecimal, with any salt or prefix
    r"|(?=.*[2-7])(?=.*[A-Z])[A-Z2-7]{16,}=*"  # seeds of one-time passwords
    r"|(?:\$|pbkdf2|bcrypt|scrypt|argon2)[\w:-]*\$\S+|\{[A-Za-z0-9-]+\}\S{20,}"  # salted hashes
    r"|eyJ[\w-]+\.[\w-]+\S*"  # JSON web tokens
    r"|(?:[sprk]k|gh[pousr]|xox[abps]|glpat)[_-][\w-]{16,}|AKIA[A-Z0-9]{16}"  # vendors' keys
    r"|\d{3}-\d\d-\d{4}"  # social-security numbers
)
_BASE64 = re.compile(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9+/_-]{20,}={0,2}")
_READABLE_RUN = re.compile(r"[A-Z]?[a-z]{3,}|\d{4,}")
_CARD = re.compile(r"[2-6]\d{14,15}")
# Words and numbers fill most of a readable id, and about a quarter of a random one.
_READABLE_SHARE = 0.5
_SECRET_SHARE = 0.25  # of a property's values; one number in ten passes a card's check by chance


def is_secret_name(name: str) -> bool:
    """Whether a property's name marks it as a secret, such as `passwordHash` or `API_KEY`."""
    return bool(_SECRET_NAME.search(" ".join(_WORD.findall(name)).lower()))


def look_secret(values: Sequence[str]) -> bool:
    """Whether these values of one property look like hashes, tokens or card numbers."""
    return sum(map(_looks_secret, values)) > _SECRET_SHARE * len(values)


def _looks_secret(value: str) -> bool:
    readable = sum(map(len, _READABLE_RUN.findall(value))) >= _READABLE_SHARE * len(value)
    random = _BASE64.fullmatch(value) and not readable
    return bool(_SECRET_VALUE.fullmatch(value) or random) or _is_card(re.sub("[ -]", "", value))


def _is_card(digits: str) -> bool:
    """Luhn's check."""
    if not _CARD.fullmatch(digits):
        return False
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(number, 10)) for number in weighted) % 10 == 0
