"""The methods' names, and the sizes that a user may set."""

from dataclasses import dataclass

PAPERS = ("cvs", "lda", "ff", "cc-pca", "cc-cpca", "svm")
# The default's candidates, which work on pooled curves. The smallest model comes first.
OURS = ("cosine-lda", "kernel", "pooled-cvs")
METHODS = ("best", *OURS, *PAPERS)


@dataclass(frozen=True)
class Sizes:
    """The paper's l, s, n_cf and m. None is scaled to the data."""

    window: int | None = None
    shift: int | None = None
    count: int | None = None
    dimension: int | None = None
