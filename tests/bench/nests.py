"""What a lock gains on nests, beside Polly and GCC, and on the matrix product beside one thread of OpenBLAS."""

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
    print("n      lock  Polly OpenBLAS  GCC  seconds")
    for size in (96, 250):
        with fresh_looptune(binaries) as looptune:
            kernel = Kernel(looptune.scratch / product.path.name)
            kernel.path.write_text(product.path.read_text().replace(product.sizes[0], f"n={size}"))
            locked, seconds = tune_into_lock(looptune, kernel, NATIVE)
            judge = Judge(looptune, kernel, NATIVE)
            versions = [(judge.source, locked), (judge.source, POLLY), (OPENBLAS, ["-lopenblas"])]
            print(f"{size:<4}", *(f"{each:6.2f}" for each in (*judge.speedups(versions, with_gcc=True, round_count=7), seconds)), flush=True)


def run(binaries: Path) -> None:
    with fresh_looptune(binaries) as looptune:
        survey(looptune, [*kernels_in("outer"), *kernels_in("nests")], NATIVE)
    compare_products(binaries)
