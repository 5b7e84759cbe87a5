"""Each attack's ROC curves, on the log axes that show what it finds with few false alarms."""

from collections.abc import Iterator

from ..boards.tables import Table
from ..console.text import file_name
from .charts import Plot, Series, source_of, span, styles_in

LEAST_POINTS = 3
CAPTION = (
    "An attack names the patients whom it scores highest. The curve shows how many members it has "
    "named by the time that it has wrongly named a given share of the control patients. On the "
    "dashed line it is guessing. A curve begins where the attack first names a member."
)


def roc_plots(table: Table) -> Iterator[Plot]:
    """For the attacks whose results hold a curve."""
    looks = styles_in(table)
    for name, attack in table.attacks.items():
        curves = {x: curve for x in looks if len(curve := x.curve(name)) >= LEAST_POINTS}
        series = []
        for entry, curve in curves.items():
            points = [(span(false), span(true)) for false, true in curve.items() if false and true]
            if points:
                false, true = (each.value for each in points[0])
                summary = f"{true:.1%} of members at {false:.1%} of control patients"
                named = entry.page, entry.letter, entry.title
                series.append(Series(*named, summary, points, *looks[entry]))
        if series:
            least = min(each.points[0][0].value for each in series)
            yield Plot(
                name=f"roc-{file_name(name).lower()}",
                title=attack.heading,
                source=source_of(table),
                caption=CAPTION,
                x_label="False positive rate (control patients named)",
                y_label="True positive rate (members named)",
                series=series,
                log_x=True,
                log_y=True,
                guide=((least, least), (1, 1)),
                guide_label="guessing",
            )
