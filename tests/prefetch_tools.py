"""Fetches the programs that check the project's own files. The tests themselves stay off the network."""

import platform
import sys
from pathlib import Path

from gpuqual.provisioners.programs.cache import cached, fetch
from gpuqual.provisioners.programs.recipe import Official, Recipe

from gpuqual.errors import Inconclusive

_RELEASE = "https://github.com/rhysd/actionlint/releases/download/v{version}/actionlint_{version}"
_ACTIONLINT = Recipe(
    name="actionlint",
    files=["actionlint"],
    sources=["conda", "official"],
    conda=["actionlint ==1.7.12"],
    official=Official(
        version="1.7.12", url=_RELEASE + "_{os}_{arch}.tar.gz", checksums=_RELEASE + "_checksums.txt"
    ),
)


def actionlint() -> Path:
    def quietly(doing, done=None): ...

    folder = cached("actionlint-1.7.12", lambda entry: fetch(_ACTIONLINT, entry, quietly), quietly)
    return folder / "bin/actionlint"


if __name__ == "__main__":
    try:
        print(actionlint())
    except Inconclusive as error:
        print(error, *error.evidence, sep="\n  ")
        sys.exit(platform.machine() == "x86_64")  # conda-forge has fewer programs for other processors
