"""Lloyd's algorithm (1982), for whatever the Fortran does not run: other metrics, and chunks."""

import abc

from kmns._fit.repair import Assignment, refill
from kmns._metrics import Geometry
from kmns._types import Floats, StopReason


class LloydRun[AnyAssignment: Assignment](abc.ABC):
    """The loop and its endings. A subclass holds the rows, and takes the two steps."""

    stage = "lloyd"

    def __init__(self, geometry: Geometry, centers: Floats) -> None:
        self.iteration = 0
        self.moved = 0
        self._geometry = geometry
        self._centers = centers
        self._centers_without_gain: set[bytes] = set()

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.iteration += 1
        assignment = refill(self._assign())
        self._centers = assignment.centers
        if assignment.empty.size:  # Every row lies on a centre
            self._accept(assignment)
            return "converged"
        gained = self._update(assignment)
        if not self.moved:
            return "converged"
        if gained:
            return None
        if not self._geometry.centers_are_optimal:
            return "stalled"
        # Tied rows can change sides at no gain and still converge; only a repeat is a cycle.
        return "converged" if self._has_cycled() else None

    @abc.abstractmethod
    def _assign(self) -> AnyAssignment:
        """Give each row to its nearest centre."""

    @abc.abstractmethod
    def _accept(self, assignment: AnyAssignment) -> None:
        """Take an assignment's labels, and leave the centres where they are."""

    @abc.abstractmethod
    def _update(self, assignment: AnyAssignment) -> bool:
        """Take its labels, set `moved` and move the centres. Say if the cost is known to fall."""

    def _has_cycled(self) -> bool:
        import hashlib  # Loads OpenSSL, which is slow

        state = hashlib.sha256(self._centers.tobytes()).digest()
        is_repeat = state in self._centers_without_gain
        self._centers_without_gain.add(state)
        return is_repeat
