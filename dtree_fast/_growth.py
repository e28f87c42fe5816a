"""From a sample and rules to a `Tree`."""

from ._progress import Progress
from ._rules import Rules
from ._sample import Sample
from .tree import Tree


def grow(sample: Sample, rules: Rules, n_jobs: int | None, progress: Progress) -> Tree:
    raise NotImplementedError
