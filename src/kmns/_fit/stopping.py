"""Steps a run of any kind until something says stop."""

from typing import NamedTuple, Protocol

from kmns._input.arguments import NO_LIMIT
from kmns._progress import Progress, Reporter
from kmns._types import StopReason


class Rules(NamedTuple):
    """When to stop short of convergence, and whom to tell of each iteration."""

    max_iter: int = NO_LIMIT
    tol: float = 0.0
    report: Reporter | None = None


class Run(Protocol):
    """One start of an iterative algorithm."""

    #: What the last iteration was.
    stage: str
    iteration: int
    moved: int

    def advance(self, limit: int) -> StopReason | None:
        """Make one or more iterations, up to number `limit`, and say why if the run is over."""

    def inertia(self) -> float:
        """Return the total weighted cost now."""


def drive(run: Run, rules: Rules) -> StopReason:
    """Advance a run to its end, and say what ended it."""
    watched = rules.tol > 0 or rules.report is not None
    before = None
    while True:
        reason = run.advance(run.iteration + 1 if watched else rules.max_iter)
        if watched:
            inertia = run.inertia()
            if rules.report and rules.report(
                Progress(run.stage, run.iteration, run.moved, inertia)
            ):
                reason = "callback"
            # Lloyd's idle last step does not cancel the Hartigan-Wong that follows it.
            elif rules.tol and before and run.moved and before - inertia < rules.tol * abs(before):
                reason = reason or "tol"
            before = inertia
        if reason or run.iteration >= rules.max_iter:
            return reason or "max_iter"
