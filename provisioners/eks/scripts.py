"""Reads and amends the shell scripts in user data, without running them. Pure."""

import re
from collections.abc import Sequence

from gpuqual.kube.objects import Taint

BOOTSTRAP = "/etc/eks/bootstrap.sh"
_CALL = re.compile(
    r"(?m)(?:^|;|&&|\|\||\bthen\b)[ \t]*(?:(?:\w+=\S*|sudo|exec|(?:/bin/)?(?:ba)?sh|-[a-zA-Z]+)[ \t]+)*"
    rf"{re.escape(BOOTSTRAP)}(?!\S)"
)
_TAINTS_FLAG = re.compile(r"""--register-with-taints[= ]["']?""")
_EXTRA_ARGUMENTS = re.compile(r"""--kubelet-extra-args[ \t]+["']""")
_TAINT = re.compile(r"(?<![\w./-])(\w[\w./-]*(?:=[\w.-]*)?:(?:NoSchedule|PreferNoSchedule|NoExecute))\b")
_COMMENT = re.compile(r"(?m)((?<!\S)#.*)")


class NoPlaceForTaints(ValueError):
    SAID = (
        "the node must register with its taints, and gpuqual can't tell where the user data sets any.",
        "Say 'image_family', or have the user data pass --register-with-taints=@TAINTS@.",
    )


def code(script: str) -> str:
    return _COMMENT.sub("", script)


def calls_bootstrap(script: str) -> bool:
    return bool(_CALL.search(code(script)))


def clusters_named(script: str) -> list[str]:
    return re.findall(_CALL.pattern + r"""\s+["']?(\w[\w-]*)["']?(?!\S)""", code(script))


def taints_in(text: str) -> list[str]:
    return _TAINT.findall(code(text))


def flagged_taints(flags: Sequence[str]) -> list[str] | None:
    """Those of the last flag, which is the one that kubelet takes. An entry may hold several flags."""
    given = re.findall(_TAINTS_FLAG.pattern + r"""([^\s"']*)""", " ".join(flags))
    return list(filter(None, given[-1].split(","))) if given else None


def with_taints(script: str, taints: Sequence[str]) -> str:
    """Adds to the script's own flag, since kubelet would take only the last of two."""
    has = {(taint.key, taint.effect) for taint in map(Taint.parse, taints_in(script))}
    new = ",".join(each for each in taints if (Taint.parse(each).key, Taint.parse(each).effect) not in has)
    if not new:
        return script
    flag, live = f"--register-with-taints={new}", code(script)
    if _TAINTS_FLAG.search(live):
        place, addition = _TAINTS_FLAG, f"{new},"
    elif _EXTRA_ARGUMENTS.search(live):
        place, addition = _EXTRA_ARGUMENTS, f"{flag} "
    elif _CALL.search(live) and "--kubelet-extra-args" not in live:
        place, addition = _CALL, f" --kubelet-extra-args {flag}"
    else:
        raise NoPlaceForTaints
    pieces = _COMMENT.split(script)
    return "".join(each if each.startswith("#") else place.sub(rf"\g<0>{addition}", each) for each in pieces)
