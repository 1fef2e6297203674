"""read.py [FILE.mtx...]: the time to read Matrix Market files, beside SciPy's.

Needs SciPy 1.12 or later, whose reader is threaded C++. Without files, it writes its own.
"""

import ctypes
import gzip
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy
from scipy import io, sparse

BUILD = Path(os.environ.get("WW_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
LIBRARY = ctypes.CDLL(str(BUILD / "lib" / "libwarpwise.so"))
ROWS, ENTRIES, SAMPLES = 200_000, 4_000_000, 5


def generate(folder: Path) -> Iterator[Path]:
    random = np.random.default_rng(1)
    rows = random.integers(ROWS, size=ENTRIES)
    columns = (rows + random.integers(-3000, 3000, size=ENTRIES)) % ROWS
    shuffled = sparse.coo_array((random.normal(size=ENTRIES), (rows, columns)), (ROWS, ROWS))
    by_columns = shuffled.tocsc().tocoo()  # as the SuiteSparse collection lists them
    for name, matrix, options in [
        ("real", by_columns, {"symmetry": "general"}),
        ("symmetric", sparse.tril(by_columns), {"symmetry": "symmetric"}),
        ("pattern", by_columns, {"symmetry": "general", "field": "pattern"}),
        ("shuffled", shuffled, {"symmetry": "general"}),
    ]:
        io.mmwrite(folder / f"{name}.mtx", matrix, **options)
        yield folder / f"{name}.mtx"
    with open(folder / "symmetric.mtx", "rb") as plain:
        with gzip.open(folder / "symmetric.mtx.gz", "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
    yield folder / "symmetric.mtx.gz"


def read_with_warpwise(path: Path) -> int:
    matrix = (ctypes.c_int64 * 7)()  # a ww_csr: rows, cols, nnz, ...
    if LIBRARY.ww_mm_read(bytes(path), None, matrix, None):
        sys.exit(f"cannot read {path}")
    entries = int(matrix[2])
    LIBRARY.ww_mm_free(matrix)
    return entries


def milliseconds(read: Callable[[Path], object], path: Path) -> float:
    samples = []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        read(path)
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples)


def read_csr_with_scipy(path: Path) -> int:
    return int(sparse.csr_array(io.mmread(path)).nnz)


def main() -> None:
    print(f"# {len(os.sched_getaffinity(0))} threads, SciPy {scipy.__version__}, milliseconds")
    print("file\tnnz\tscipy-mmread\tscipy-to-csr\twarpwise-to-csr")
    with tempfile.TemporaryDirectory() as folder:
        for path in list(map(Path, sys.argv[1:])) or generate(Path(folder)):
            entries = read_with_warpwise(path)
            if entries != read_csr_with_scipy(path):
                sys.exit(f"{path}: the readers disagree")
            readers = (io.mmread, read_csr_with_scipy, read_with_warpwise)
            times = (f"{milliseconds(read, path):.1f}" for read in readers)
            print(path.name, entries, *times, sep="\t", flush=True)


if __name__ == "__main__":
    main()
