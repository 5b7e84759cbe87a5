"""Products of double-precision matrices that are symmetric or triangular, for half of the work.

torch has no such routines, so on a CPU these call BLAS and LAPACK through SciPy. Those keep a
matrix by columns, and take the transpose of one of torch's without a copy.
"""

import scipy
import torch
from torch import Tensor


def lower_gram(vectors: Tensor) -> Tensor:
    """The rows' inner products. Only those on and below the diagonal are sure to be there."""
    if vectors.device.type != "cpu":
        return vectors @ vectors.T
    by_rows = vectors.is_contiguous()
    given = (vectors.T if by_rows else vectors).numpy()
    return torch.from_numpy(scipy.linalg.blas.dsyrk(1.0, given, trans=by_rows, lower=True))


def cholesky(lower: Tensor) -> Tensor:
    """The upper triangle F for which F'F is symmetric with this lower part, which is used up."""
    if lower.device.type != "cpu":
        factor: Tensor = torch.linalg.cholesky(lower)
        return factor.T
    found = scipy.linalg.cholesky(lower.numpy(), lower=True, overwrite_a=True, check_finite=False)
    return torch.from_numpy(found).T


def times_transposed(f: Tensor, g: Tensor) -> Tensor:
    """f g', in half the time if g is an upper triangle."""
    if g.device.type != "cpu" or len(g) != g.shape[1] or scipy.linalg.bandwidth(g.numpy())[0]:
        return f @ g.T
    product = scipy.linalg.blas.dtrmm(1.0, g.numpy().T, f.numpy().T, lower=True, trans_a=True)
    return torch.from_numpy(product).T
