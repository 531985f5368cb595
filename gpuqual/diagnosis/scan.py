"""Looks for many patterns in one pass. They are RE2's, so the time is linear whatever the pattern."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import re2

from gpuqual.redact import redact

MAX_LINE = 400  # characters of one line of evidence
_MARGIN = 4000  # bytes around a match that are masked before the line is cut


def _options(memory: int) -> Any:
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, memory
    return options


@cache
def compile_pattern(pattern: str) -> Any:
    return re2.compile(f"(?m){pattern}".encode(), _options(8 << 20))


def shorten(line: str) -> str:
    """Wrapped errors end with their cause, so it is the middle that goes."""
    line = " ".join(redact(line).split())
    return line if len(line) <= MAX_LINE else f"{line[: MAX_LINE // 4]} ... {line[-MAX_LINE * 3 // 4 :]}"


@dataclass
class Sighting:
    """Where a pattern matched. It keeps the last block that it matched in, so memory is bounded."""

    pattern: str
    source: str
    block: bytes
    block_number: int

    @property
    def line(self) -> str:
        start, end = self._last_match()
        first = max(self.block.rfind(b"\n", 0, start + 1) + 1, start - _MARGIN)
        last = self.block.find(b"\n", max(end - 1, start + 1))
        whole = self.block[first : min(last if last >= 0 else len(self.block), end + _MARGIN)]
        text = " ".join(redact(whole.decode(errors="replace")).split())
        if len(text) > MAX_LINE and (found := compile_pattern(self.pattern).search(text.encode())):
            begin = max(0, min(found.start() - MAX_LINE // 4, len(text) - MAX_LINE))
            text = (
                "... " * bool(begin)
                + text[begin : begin + MAX_LINE]
                + " ..." * (begin + MAX_LINE < len(text))
            )
        return f"{self.source}: {shorten(text) if len(text) > 2 * MAX_LINE else text}".removeprefix(": ")

    @property
    def place(self) -> tuple[int, int]:
        return self.block_number, self._last_match()[0]

    def _last_match(self) -> tuple[int, int]:
        *_, last = compile_pattern(self.pattern).finditer(self.block)
        return last.start(), last.end()


class Sightings(dict[str, Sighting]):
    """By pattern."""

    blocks = 0


class Patterns:
    _GROUP = 64  # RE2's automaton for a larger set outgrows its cache, and crawls

    def __init__(self, patterns: Iterable[str]) -> None:
        unique = list(dict.fromkeys(patterns))
        self._groups = []
        for first in range(0, len(unique), self._GROUP):
            members, searcher = unique[first : first + self._GROUP], re2.Set.SearchSet(_options(16 << 20))
            for pattern in members:
                searcher.Add(f"(?m){pattern}".encode())
            searcher.Compile()
            self._groups.append((members, searcher))

    def scan(self, block: bytes, source: str, seen: Sightings, also: "Patterns | None" = None) -> None:
        seen.blocks += 1
        for members, searcher in self._groups + (also._groups if also else []):
            for index in searcher.Match(block) or ():
                seen[members[index]] = Sighting(members[index], source, block, seen.blocks)
