"""`pi-lookout notes`."""

from .workspace import report_trouble, sync, warn

TYPE_CHECKING = False  # Importing typing for this would double the command's time.
if TYPE_CHECKING:
    import argparse


def configure(parser: "argparse.ArgumentParser") -> None:
    from .actions import add_folder

    add_folder(parser)
    parser.set_defaults(run=lambda options: print_notes(options.folder))


def print_notes(folder: str = ".") -> int:
    state = sync(folder)["state"]
    for note in filter(None, state["notes"].values()):
        print(f"<pi-note>\n{note}\n</pi-note>")
    if not state["repos"]:
        warn(f"{state['folder']} is in no git repository and holds no checkouts. `git init` makes one.")
    return report_trouble(state)
