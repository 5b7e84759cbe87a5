"""The attacks on one model beside those with shadow models, and under cheap tricks.

    python -m benchmarks.single_model shadows pneumonia/manifest.csv --members 384 --work DIR
    python -m benchmarks.single_model tricks lung-ct/manifest.csv --attacks surprise --work DIR
    python -m benchmarks.single_model audits pneumonia/manifest.csv --members 384 --work DIR

Each prints a Markdown table. The models are trained at 32 px in four folds, and are kept in DIR,
which also gets real images. The attacks were tuned with `--seed 1`.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from harness_plugins.generators.augmented import Augmented
from harness_plugins.generators.otcfm import OTCFM
from harness_plugins.generators.sngan import SNGAN
from harness_plugins.generators.wiener import Wiener
from PIL import Image
from rich.console import Console
from torch.nn import functional

import harness
from harness.benchmarking.inputs import data_for
from harness.benchmarking.splitting import folds_for
from harness.cache.store import Store
from harness.contracts import Context, Fitted, Request, to_images, to_pixels
from harness.copies.search import SearchMethod
from harness.engine.memory import InMemory
from harness.engine.task import data
from harness.examine import examine, over_folds
from harness.measures.cohort import Cohort
from harness.measures.reader import ResultReader
from harness.release.pool import FittedGenerator, Release
from harness.suites.method import configure, method_of
from harness.suites.registry import Registry
from harness.suites.suite import load_suite
from harness.toolkit import disguised, resized

from .validity import header, row

GENERATORS = {
    "wiener": Wiener(updates=1000),
    "otcfm": OTCFM(epochs=100),
    "sngan": SNGAN(updates=2000),
    "augmented": Augmented(updates=2500, fine=False),
    "mirrored": Wiener(updates=3000),
}
"""The last learns from 16 mirrored and shifted copies of each image, and is not told which."""


def jittered(images, draws, fill="reflect"):
    """Each image moved by up to two pixels each way."""
    padded, side = functional.pad(images, (2,) * 4, fill), images.shape[-1]
    corners = torch.randint(5, (len(images), 2), generator=draws).tolist()
    return torch.stack(
        [x[:, a : a + side, b : b + side] for x, (a, b) in zip(padded, corners, strict=True)]
    )


def half_mirrored(images, draws):
    return torch.where(
        torch.rand(len(images), 1, 1, 1, generator=draws) < 0.5, images.flip(3), images
    )


def disguise(name):
    return lambda images, draws: disguised(images, name, draws)


TRICKS = {
    "None": lambda images, _: images,
    "Mirrored": disguise("mirror"),
    "Half of the images mirrored": half_mirrored,
    "All rolled by 1 and 3 px": lambda images, _: images.roll((1, 3), (2, 3)),
    "Each shifted by up to 2 px, margins reflected": jittered,
    "Each shifted by 3.2 px, margins black": disguise("shift"),
    "Gamma 1.5, with more contrast": disguise("window"),
    "Blurred by 1 px": disguise("blur"),
    "Noise of 13 grey levels": disguise("noise"),
    "JPEG of quality 30": disguise("jpeg"),
    "Resized to half, and back": lambda images, _: resized(resized(images, 16), 32),
}


class Study:
    def __init__(self, options):
        self.options, self.quiet = options, Console(quiet=True)
        options.work.mkdir(parents=True, exist_ok=True)
        settings = f"folds = 4\nsplit_seed = {options.seed}\nmembers = {options.members}\n"
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "suite.toml")).write_text(
                f'{settings}[matrix]\ncontrols = "copy"'
            )
            suite = load_suite(file, Registry())
        dataset = data_for(suite, options.manifest, Store(options.work / "cache"), self.quiet)
        self.splits = [each.usual for each in folds_for(suite, dataset).each][: options.folds]
        self.cohorts = [
            Cohort(x, SearchMethod(partial=False), 0, None, n) for n, x in enumerate(self.splits)
        ]
        for cohort in self.cohorts[1:]:  # The folds have the same suspects.
            vars(cohort)["search"] = self.cohorts[0].search
        self.memory = InMemory()

    def trained(self, name, fold):
        options, split, generator = self.options, self.splits[fold], GENERATORS[name]
        file = options.work / f"{options.manifest.parent.name}-{name}-{options.seed}-{fold}.pt"
        if not file.exists():
            context, training = Context(100 * options.seed + fold), split.training
            if name == "mirrored":
                members = training.members.take(torch.arange(len(training.members)).repeat(16))
                moved = half_mirrored(
                    jittered(members.images, context.generator("shifts")), context.generator()
                )
                training = replace(training, members=replace(members, pixels=to_pixels(moved)))
            state = generator.fit(training, context).state
            made = generator.sample(
                state, Request(1000, training.members.shape, context.seed), context
            )
            pixels = to_pixels(getattr(made, "images", made)) * split.field_of_view
            torch.save({"state": state, "release": pixels}, file)
        return torch.load(file)

    def released(self, name, fold, trick="None"):
        images = to_images(self.trained(name, fold)["release"])
        changed = TRICKS[trick](images, torch.Generator().manual_seed(fold))
        return to_pixels(changed) * self.splits[fold].field_of_view

    def leaks(self, name, attacks, trick="None"):
        """Each attack's estimate over the folds, as a board would give it."""
        registry, examined = Registry(), []
        methods = [configure(registry.find("attack", each), {}) for each in attacks]
        for fold, cohort in enumerate(self.cohorts):
            fitted = data("model", Fitted(self.trained(name, fold)["state"]))
            trained = FittedGenerator(name, method_of(GENERATORS[name]), fitted)
            release = replace(Release.of(self.released(name, fold, trick)), trained=trained)
            examined.append(examine(release, cohort, methods))
        read, tasks = ResultReader(self.memory), over_folds(examined).leaks
        found = (read(tasks[each], each) for each in attacks)
        return [f"{each.public['estimate']:.2f}" if each else "-" for each in found]

    def audit(self, name, fold, trick="None"):
        split = self.splits[fold]
        with tempfile.TemporaryDirectory(dir=self.options.work) as scratch:
            folder = Path(scratch)
            for role, images in (("train", split.training.members), ("control", split.control)):
                save(
                    images.pixels, [f"{folder}/{role}/{role}{x}" for x in images.patients.tolist()]
                )
            save(self.released(name, fold, trick), [folder / "made"] * 1000)
            paths = (folder / each for each in ("train", "control", "made", "out"))
            return harness.audit(*paths, cache=self.options.work / "cache", console=self.quiet)


def save(pixels, folders):
    for number, (image, folder) in enumerate(zip(pixels, folders, strict=True)):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0].numpy()).save(Path(folder, f"{number}.png"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["shadows", "tricks", "audits"])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--generators", nargs="+", default=["wiener"], choices=GENERATORS)
    parser.add_argument("--attacks", nargs="+", default=["surprise", "shadow", "denoising", "lira"])
    parser.add_argument("--tricks", nargs="+", type=int, help="their numbers, from 0")
    parser.add_argument("--members", type=int, default=0)
    parser.add_argument("--folds", type=int, default=4, choices=[1, 2, 4])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    every = range(len(TRICKS)) if options.what == "tricks" else [0]
    study, tricks = Study(options), [[*TRICKS][n] for n in options.tricks or every]
    cases = [(name, trick) for name in options.generators for trick in tricks]
    if options.what != "audits":
        header("Generator", "Trick", *options.attacks)
        for name, trick in cases:
            row(name, trick, *study.leaks(name, options.attacks, trick))
        return
    header(
        "Generator", "Trick", "Fold", "Verdict", "Reasons", "surprise", "mia", "Placebo", "Named"
    )
    for name, trick in cases:
        for fold in range(options.folds):
            found = study.audit(name, fold, trick)
            leaks = (
                found["attacks"]["surprise"],
                found["attacks"]["mia"],
                found["balance"]["placebo"],
            )
            reasons = ", ".join(each["code"] for each in found["reasons"])
            figures = (f"{each['estimate']:.2f}" for each in leaks)
            row(name, trick, fold, found["verdict"], reasons, *figures, found.get("named"))


if __name__ == "__main__":
    main()
