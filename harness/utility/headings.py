"""How the scores and their rows are named, in a terminal and on a page alike."""

SCORES = {
    "dice": ("Dice", ".3f"),
    "sensitivity": ("Sensitivity", ".3f"),
    "specificity": ("Specificity", ".3f"),
    "hd95": ("HD95", ".2f"),
    "aji": ("AJI", ".3f"),
}
MASKS = {
    "members": "the members' own",
    "dev": "dev patients'",
    "nobody": "nobody's",
}


def baseline_label(site: int | None) -> str:
    return "Real-All" if site is None else f"Real, site {site}"
