"""How the folders that the harness writes are known again, wherever they have been moved."""

from pathlib import Path

from .files import private_folder, write_whole

PRIVATE_MARK, SITE_LIST = "DO-NOT-SHARE.txt", ".site.json"
NOTICE = (
    "Everything in this folder may show or name patients. A leaky generator's images are patient "
    "data.\nDo not pass it on.\n"
)
MARKS = {PRIVATE_MARK: NOTICE, ".gitignore": "*\n"}


def marked_private(folder: Path) -> Path:
    """Make a folder for its owner alone, which says so, and which git leaves out."""
    private_folder(folder)
    for name, text in MARKS.items():
        write_whole(folder / name, text.encode(), private=True)
    return folder


def is_private(folder: Path) -> bool:
    """By the notice's words, since a hospital may keep a file of that name among its images."""
    mark = folder / PRIVATE_MARK
    return mark.is_file() and mark.read_bytes().startswith(NOTICE.partition("\n")[0].encode())


def is_site(folder: Path) -> bool:
    return (folder / SITE_LIST).is_file()
