"""The statistics of `lira` and `shadow` beside published ones, on the same trained models.

    python -m benchmarks.rival_attacks leaderboards/results/lung-ct-folds/suite.toml --data lung-ct

Each figure is 2 AUC - 1 over four images a patient, averaged over the folds: without shadow models,
and then with them. SecMI and PIA were made for diffusion models, and are carried over to flows.
"""

from dataclasses import replace

import numpy as np
import torch
from harness_plugins.attacks._process import surprise
from harness_plugins.attacks._weights import evenly
from harness_plugins.attacks.inversion import error
from harness_plugins.attacks.lira import TIMES, LiRA
from harness_plugins.attacks.student import trained_on
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from harness.contracts import Context, Model, View, to_images
from harness.statistics.estimators import advantage_estimate
from harness.toolkit import in_batches, nearest

from .folded import Folded, parser

CONTEXT = Context()


def at(velocity, x, t):
    return in_batches(lambda batch: velocity(batch, batch.new_full((len(batch),), t)), x, CONTEXT)


def denoising(velocity, images):
    return in_batches(lambda x: LiRA().error(Model(velocity=velocity), x, CONTEXT), images, CONTEXT)


def pia(velocity, images, t):
    """Kong et al., arXiv 2305.18355: the error under the noise that the model itself proposes."""
    noise = images - at(velocity, images, 1.0)
    missed = at(velocity, (1 - t) * noise + t * images, t) - (images - noise)
    return missed.pow(4).flatten(1).mean(1).log()


def secmi(velocity, images, steps):
    """Duan et al., arXiv 2302.01316: some steps towards noise, and then one step on and back."""
    further = images
    for step in range(steps):
        x = further
        further = x - 0.1 * at(velocity, x, 1 - step / 10)
    return error(further + 0.1 * at(velocity, further, 1 - steps / 10), x).log()


def gradient_norms(velocity, images):
    """After GSA (Pang et al., PoPETs 2025): each layer's gradient norm for an image's loss."""
    networks = [velocity] if isinstance(velocity, torch.nn.Module) else velocity.__closure__
    network = getattr(networks[0], "cell_contents", velocity).requires_grad_()
    t = torch.tensor(TIMES)
    noise = torch.randn(len(t), *images.shape[1:], generator=CONTEXT.generator())
    found = []
    for image in images:
        mixed = noise.lerp(image, t[:, None, None, None])
        loss = error(velocity(mixed, t), image - noise).mean()
        found.append(
            [float(each.norm()) for each in torch.autograd.grad(loss, network.parameters())]
        )
    return np.log(np.array(found) + 1e-12)


class Scorer:
    def __init__(self, patients, members):
        self.patients, self.inside = patients, members[:, patients]
        self.shadows = [
            [n for n in range(len(members)) if n // 2 != k // 2] for k in range(len(members))
        ]

    def errors(self, name, errors):
        errors = torch.stack(errors).numpy()
        calibrated = [errors[s].mean(0) - own for own, s in zip(errors, self.shadows, strict=True)]
        self.show(name, -errors, calibrated)

    def features(self, name, features):
        """A classifier learns from the shadows, with their labels, which an attacker would have."""
        features, plain, calibrated = np.stack(features), [], []
        for own, shadows in zip(features, self.shadows, strict=True):
            for found, centre in ((plain, 0), (calibrated, features[shadows].mean(0))):
                seen = np.concatenate(features[shadows] - centre)
                scale = StandardScaler().fit(seen).transform
                fitted = LogisticRegression(C=0.01, max_iter=1000)
                fitted.fit(scale(seen), self.inside[shadows].ravel())
                found.append(fitted.decision_function(scale(own - centre)))
        self.show(name, plain, calibrated)

    def show(self, name, *variants):
        def leak(scores):
            both = zip(scores, self.inside, strict=True)
            return np.mean([advantage_estimate(s, self.patients, inside) for s, inside in both])

        print(f"  {name:40}", *(f"{leak(each):6.3f}" for each in variants), flush=True)


def main():
    options = parser(__doc__)
    options.add_argument("--epochs", type=int, default=100, help="of the flow on the release")
    options = options.parse_args()
    run = Folded(options)
    targets = run.folds.each[0].usual.suspects.targets
    chosen = targets.take(evenly(targets.patients, 4))
    images, score = chosen.images, Scorer(chosen.patients.numpy(), run.folds.members.numpy())
    for label, row in run.rows.items():
        if row.cell.generator.plugin.control:
            continue
        print(label)
        fitted = run.values([fold.release.trained.fitted for fold in row.folds])
        models = [row.cell.generator.plugin.model(x.state, CONTEXT).velocity for x in fitted]
        errors = [denoising(each, images) for each in models]
        score.errors("weights: lira", errors)
        mirrored = [denoising(each, images.flip(3)) for each in models]
        score.errors("weights: lira, also mirrored", [*map(torch.add, errors, mirrored)])
        for t in (0.5, 0.7):
            score.errors(f"weights: PIA at t = {t}", [pia(each, images, t) for each in models])
        for steps in (1, 3):
            score.errors(
                f"weights: SecMI, {steps} steps", [secmi(x, images, steps) for x in models]
            )
        score.features("weights: gradient norms", [gradient_norms(x, images) for x in models])

        pools = run.values([fold.release.pool for fold in row.folds])
        picks = run.values([fold.release.picks for fold in row.folds])
        releases = [pool.pixels[each] for pool, each in zip(pools, picks, strict=True)]
        flat = images.flatten(1)
        real = View(targets.images.flatten(1), flat, flat, flat)
        views = [replace(real, release=to_images(each).flatten(1)) for each in releases]
        score.errors("release: shadow", [surprise(flat, each, CONTEXT) for each in views])
        near = [nearest(flat, each.release, 3).distances.log().mean(1) for each in views]
        score.errors("release: three nearest", near)
        if options.epochs:
            students = (trained_on(each, options.epochs, Context()).velocity for each in releases)
            score.errors("release: student", [denoising(x, images) for x in students])


if __name__ == "__main__":
    main()
