"""The checks of a public data set. Nothing is downloaded for them."""

import re

from ..contracts import PublicSet
from ..errors import InputError
from ..results.credits import Credit
from .checklist import Check, Checklist, Unmet


class PublicSetChecks(Checklist[PublicSet]):
    def checks(self) -> list[Check]:
        return [
            Check("an address", self.address, "Set url to the address of a zip or tar archive."),
            Check(
                "a digest",
                self.digest,
                "`harness datasets get` prints the right digest when it refuses a wrong one.",
            ),
            Check("its credit can be published", self.credit, "Shorten its name, credit or terms."),
            Check(
                "stray files are left out",
                self.strays,
                "Have row return None for files that are no part of the set.",
            ),
        ]

    def address(self) -> None:
        if not self.plugin.url.startswith(("http://", "https://")):
            raise Unmet("url must begin with https:// or http://")

    def digest(self) -> None:
        if not re.fullmatch("[0-9a-f]{64}", self.plugin.digest):
            raise Unmet("digest must be 64 hexadecimal digits")

    def credit(self) -> None:
        public = self.plugin
        try:
            Credit.of({"name": public.name, "credit": f"{public.credit} {public.terms}"})
        except InputError as error:
            raise Unmet(str(error)) from error

    def strays(self) -> None:
        if self.plugin.row(".DS_Store") is not None:
            raise Unmet("row keeps .DS_Store, so a copy from a Mac would have another digest")
