"""How figures are written, on pages and in tables alike."""

from .entries import Figure

METRICS = {
    "fid": ("FID", ".1f"),
    "mmd2": ("MMD²", ".4f"),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "density": ("Density", ".3f"),
    "coverage": ("Coverage", ".3f"),
    "cosine_change": ("Cosine change", "+.1%"),
    "ms_ssim_max": ("Highest MS-SSIM", ".3f"),
    "lpips_min": ("Lowest LPIPS", ".3f"),
}
NOT_MEASURED = "not measured"


def number(value: float | None, form: str = ".2f") -> str:
    """Never -0.00, and never 0 for what is missing."""
    if value is None:
        return NOT_MEASURED
    return format(value, form.replace(".", "z.", 1))


def interval(figure: Figure, form: str = ".2f") -> str:
    return f"{number(figure.low, form)} to {number(figure.high, form)}"


def with_spread(figure: Figure | None, form: str) -> str:
    """A mean, and the seeds' deviation if there is one."""
    if figure is None or figure.deviation is None:
        return number(figure.value if figure else None, form)
    return f"{number(figure.value, form)} ± {number(figure.deviation, form.lstrip('+'))}"
