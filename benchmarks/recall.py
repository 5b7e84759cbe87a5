"""How often the indexes of a large audit find what an exact search finds.

    python -m benchmarks.recall pneumonia/manifest.csv

The real images are warped X-rays, as in `large_audit`. The queries are other patients' images,
and copies of the real ones under all disguises together.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from harness.contracts import Context, to_images, to_pixels
from harness.copies.encoder import fit_encoder
from harness.copies.lookup import EncodedBank
from harness.copies.matching import SHORTLIST
from harness.copies.search import ENCODER_STEPS
from harness.copies.whole import shrunk
from harness.data.field_of_view import consensus_field_of_view
from harness.data.manifest import read_manifest
from harness.toolkit import nearest, nearly_nearest
from harness.toolkit.disguises import disguised

from .audit import read
from .large_audit import variant
from .validity import header, row

QUERIES = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--real", type=int, default=100_000)
    options, rng, context = parser.parse_args(), np.random.default_rng(0), Context()
    paths = {each.patient: each.path for each in read_manifest(options.manifest)}.values()
    sources = [*map(read, paths)]

    def warped(numbers: torch.Tensor) -> torch.Tensor:
        chunks = (np.stack([variant(sources[n], rng) for n in x]) for x in numbers.split(256))
        return torch.cat([shrunk(torch.from_numpy(each)[:, None]) for each in chunks])

    patients = QUERIES + torch.arange(options.real) % (len(sources) - QUERIES)
    bank, strangers = warped(patients), warped(torch.arange(QUERIES))
    copies = disguised(to_images(to_pixels(bank[:QUERIES])), "all", context.generator())
    inside = consensus_field_of_view(to_pixels(bank))
    encoder = fit_encoder(bank, inside, ENCODER_STEPS, context)
    encoded = EncodedBank(bank, encoder, inside, context)
    header("Queries", "Nearest in pixels is found", "The encoder's nearest is shortlisted")
    for name, queries in {"Strangers": strangers, "Disguised copies": copies}.items():
        ours, exact = (x(queries.flatten(1), bank.flatten(1)) for x in (nearly_nearest, nearest))
        found = []
        for posed in map(encoded.posed, queries.split(25)):
            best = (posed @ encoded.lookup.vectors.T).amax(1).argmax(1, keepdim=True)
            listed = encoded.lookup.similarities(posed).topk(SHORTLIST).indices
            found.append((listed == best).any(1))
        shares = ours.indices == exact.indices, torch.cat(found)
        row(name, *(f"{each.double().mean():.1%}" for each in shares))


if __name__ == "__main__":
    main()
