from cyclopts import App

import shijin
from shijin.text.display import printable

data = App(
    name="data", help="List and download public sets of labelled texts.", version_flags=(), sort_key=30
)


@data.command(name="list")
def list_() -> None:
    """Show the public sets, with their licences."""
    print("\n\n".join(one.describe() for one in shijin.data_list()))


@data.command
def get(*names: str, to: str = "data", mirror: str | None = None, overwrite: bool = False) -> None:
    """Download public sets from their authors, and check them. They hold offensive text.

    Args:
        names: Any of cold, toxicn, swsr and cntp.
        to: Each set goes into a folder of its name under this one. Default: data.
        mirror: An address that stands for https://raw.githubusercontent.com, if that is out of reach.
        overwrite: Replace files that differ from the published ones.
    """
    for folder in shijin.data_get(names, to, mirror=mirror, overwrite=overwrite):
        print(printable(str(folder)))
