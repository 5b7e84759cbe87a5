"""The checks of a public data set. Nothing is downloaded for them."""

import re

from ..contracts import PublicSet
from .checklist import Check, Checklist, Unmet


class PublicSetChecks(Checklist[PublicSet]):
    def checks(self) -> list[Check]:
        return [
            Check(
                "a pinned address and a digest",
                self.pinned,
                "`harness datasets get` prints the right digest when it refuses a wrong one.",
            ),
            Check(
                "stray files are left out", self.strays, "Return None from row for any other file."
            ),
        ]

    def pinned(self) -> None:
        if not self.plugin.url.startswith(("http://", "https://")):
            raise Unmet("url must begin with https:// or http://")
        if not re.fullmatch("[0-9a-f]{64}", self.plugin.digest):
            raise Unmet("digest must be 64 hexadecimal digits")

    def strays(self) -> None:
        if self.plugin.row(".DS_Store") is not None:
            raise Unmet("row keeps .DS_Store, so a copy from a Mac would have another digest")
