"""Reading and writing a 100 MB Matrix Market file against SciPy."""

from collections.abc import Iterator

import scipy
from matrix_market import Files, banded_matrix
from turns import medians, timed

from survey.callers import scratch
from survey.rows import Row, Work, run_group


def matrix_market(turns: int) -> Iterator[Row]:
    path = scratch("banded.mtx")
    if not path.exists():
        scipy.io.mmwrite(path, banded_matrix(), symmetry="general")
    files, size = Files(path), path.stat().st_size
    races = {"Reading": files.readers, "Writing": files.writers}
    seconds = {title: medians(timed(jobs), turns) for title, jobs in races.items()}
    files.check_and_free()
    given, work = (
        f"{files.matrix.nnz:,} entries, {size / 1e6:.0f} MB",
        Work(bytes=size + 12 * files.matrix.nnz),
    )
    for title, each in seconds.items():
        (_, ours), *_, (peer, theirs) = each.items()  # the last does all that Yoke does
        yield Row(f"{title} a matrix", given, "C", ours, {f"SciPy, {peer}": theirs}, work)


if __name__ == "__main__":
    run_group({"Matrix Market": matrix_market})
