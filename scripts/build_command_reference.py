"""Write docs/commands.md from the commands' own help."""

from pathlib import Path

from shijin.cli import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"


def reference() -> str:
    generated = app.generate_docs()
    return f"# Commands\n\nGenerated from `--help`.\n\n{generated[generated.index('* [`') :].strip()}\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
