"""The least that a Typer program can be, for `gpuqual --help` to be measured against."""

import typer


def greet(name: str) -> None:
    print(name)


if __name__ == "__main__":
    typer.run(greet)
