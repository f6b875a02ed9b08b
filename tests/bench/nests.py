"""What a lock gains on nests, beside Polly, PGO and GCC, and on the matrix product beside one thread of OpenBLAS."""

import ctypes
from pathlib import Path

from corpus import Judge
from guards import NATIVE, POLLY, survey, tune_into_lock
from harness import Kernel, fresh_looptune, kernels_in

OPENBLAS = """\
#include <cblas.h>
void matrix_product(const float *a, const float *b, float *c, int n) {
  openblas_set_num_threads(1);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}
"""


def compare_products(binaries: Path) -> None:
    product = next(each for each in kernels_in("outer") if each.name == "matrix_product")
    # On a CPU that it does not know, OpenBLAS falls back to slow kernels. OPENBLAS_CORETYPE then names better ones.
    openblas = ctypes.CDLL("libopenblas.so.0")
    openblas.openblas_get_config.restype = ctypes.c_char_p
    print(openblas.openblas_get_config().decode())
    print("n      lock  Polly   BLAS    PGO    GCC seconds")
    for size in (96, 250, 500):
        with fresh_looptune(binaries) as looptune:
            kernel = Kernel(looptune.scratch / product.path.name)
            kernel.path.write_text(product.path.read_text().replace(product.sizes[0], f"n={size}"))
            locked, seconds = tune_into_lock(looptune, kernel, NATIVE)
            judge = Judge(looptune, kernel, NATIVE)
            versions = [(judge.source, locked), (judge.source, POLLY), (OPENBLAS, ["-lopenblas"]), (judge.source, [f"-fprofile-use={judge.profile()}"])]
            print(f"{size:<4}", *(f"{each:6.2f}" for each in (*judge.speedups(versions, with_gcc=True, round_count=5), seconds)), flush=True)


def run(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        survey(looptune, [*kernels_in("outer"), *kernels_in("nests")], NATIVE)
