"""Masks tokens, keys and passwords. Everything that gpuqual writes or prints goes through here."""

from functools import lru_cache
from typing import Any

import re2

MASK = "[masked]"
_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|dockerconfigjson|secret|token|credentials?|(?:api|access|private|secret|client|license|account)"
    r"[-_.]?key(?:[-_]?data)?)"
)
_IS_SECRET_NAME = re2.compile(rf"(?i)({_SECRET_NAME}|^auth)$")
_IS_SECRET_FLAG = re2.compile(rf"(?i)^--?[\w.-]*{_SECRET_NAME}$")
_QUOTED_OR_WORD = r"""(?:\\"[^"\n]*"|"[^"\n]*"|'[^'\n]*'|[^\s"',;&{\[|>][^\s"',;&]*)"""

# The first group of each pattern is kept, and the rest of the match is masked.
_PATTERNS = [
    re2.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
        r"(?i)(\bauthorization\W{1,6}(?:basic|bearer|token) |\bbearer )[\w.~+/=-]{8,}",
        rf"""(?i)((?:{_SECRET_NAME}|\bauth|x-amz-signature|\bsig)\\?["']?[ \t]*[:=][ \t]*)"""
        + _QUOTED_OR_WORD,
        rf"(?i)(\s--[\w-]*{_SECRET_NAME} )[^\s-]\S*",
        # An environment variable in JSON or YAML, a block of YAML, and the rest of a line of it.
        rf"""(?i)(name"?: ?"?\w*{_SECRET_NAME}"?,?\s*"?value"?: ?){_QUOTED_OR_WORD}""",
        rf"(?im)({_SECRET_NAME}: [|>][-+]?\n +).*(?:\n +[^\s:]+$)*",
        r"(?im)(^[ \t]*[\w.-]*(?:passw(?:or)?d|passphrase): )[^\s|>{].*",
        r"(\s(?:-u|--user) ?[^\s:]+:)\S+",
        r"(://[^\s/:@]*:)(?:[^\s/]+|[^\s/@]*[^\s\d/@][^\s@]*)(@)",
        r"(https?://)[^\s/:@]+(@)",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"()\b(?:k8s-aws-v1\.|nvapi-|gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-)[\w-]{20,}",
        r"()\bK10[0-9a-f]{64}::\S+",
    )
]


def redact(text: str) -> str:
    text = text.encode(errors="replace").decode()
    for pattern in _PATTERNS:
        text = pattern.sub(lambda match: MASK.join([*match.groups(), ""][:2]), text)
    return text


# A fleet's results say the same few things thousands of times.
_redact_short = lru_cache(4096)(redact)
_is_secret_name = lru_cache(4096)(lambda name: bool(_IS_SECRET_NAME.search(name)))


def redact_data(data: Any) -> Any:
    """JSON-like data with every string masked, and with the values of secret names masked whole."""
    if isinstance(data, str):
        return _redact_short(data) if len(data) < 500 else redact(data)
    if isinstance(data, list):
        return [
            MASK if isinstance(before, str) and _IS_SECRET_FLAG.search(before) else redact_data(value)
            for before, value in zip([None, *data], data, strict=False)
        ]
    if isinstance(data, dict):
        # An environment variable is {"name": ..., "value": ...}.
        names = {key: data.get("name", key) if key == "value" else key for key in data}
        return {
            key: MASK if _could_be_secret(value) and _is_secret_name(str(names[key])) else redact_data(value)
            for key, value in data.items()
        }
    return data


def _could_be_secret(value: Any) -> bool:
    """A flag is not, and a mapping is looked into."""
    values = value if isinstance(value, list) else [value]
    return bool(values) and all(
        isinstance(each, str | int | float) and not isinstance(each, bool) for each in values
    )
