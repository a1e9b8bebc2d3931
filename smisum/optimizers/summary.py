"""A summary under construction, and the one loop that grows it."""

from collections.abc import Callable

import numpy as np

from smisum.compute.arrays import Indices, as_indices
from smisum.optimizers.problem import Guarantee, Problem, Solution, StopReason
from smisum.optimizers.search import best_candidate, tolerance


class Summary:
    def __init__(self, problem: Problem, *, lazy: bool = False) -> None:
        """`lazy` keeps old gains as ceilings, which is right only where gains never rise."""
        self.problem = problem
        self.state = problem.objective.start()
        self.candidates = problem.candidates
        self._lazy = lazy
        self._ceilings = np.full(int(problem.candidates.max(initial=0)) + 1, np.inf)
        self._gains: list[float] = []
        self._scale = 0.0
        self._by_preference: list[int] = []
        for item in problem.required:
            self.take(int(item))

    @property
    def room(self) -> int:
        """How many more items it can take."""
        return min(self.problem.budget - len(self._gains), len(self.candidates))

    def is_positive(self, gain: float) -> bool:
        return gain > tolerance(self._scale, gain)

    def gain_of(self, item: int) -> float:
        return float(self.state.gains(as_indices([item]))[0])

    def best(self, among: Indices | None = None) -> tuple[int, float]:
        """The best of some candidates, given in ascending order, or of all; and its gain."""
        among = self.candidates if among is None else among
        ceilings = self._ceilings[among]
        found = best_candidate(self.state, among, ceilings, self._scale)
        if self._lazy:
            self._ceilings[among] = ceilings
        return found

    def take(self, item: int, gain: float | None = None) -> None:
        gain = self.gain_of(item) if gain is None else gain
        self.state.add([item])
        self.candidates = self.candidates[self.candidates != item]
        self._gains.append(gain)
        self._scale = max(self._scale, abs(gain))
        self.problem.progress(len(self._gains), len(self._gains) + self.room)

    def take_preferred(self) -> None:
        scores = self.problem.preference.scores(self.state.members)[self.candidates]
        best = float(scores.max())
        self._by_preference.append(len(self._gains))
        self.take(int(self.candidates[np.argmax(scores >= best - tolerance(1.0, best))]))

    def grow(self, propose: Callable[[], tuple[int, float]]) -> StopReason | None:
        """Take proposed items until it is full. Returns the reason if it stopped sooner."""
        traits = self.problem.objective.traits
        while self.room:
            used_up = traits.submodular and self._by_preference
            item, gain = (-1, 0.0) if used_up else propose()
            if gain == -np.inf:
                return "zero_determinant"
            if self.is_positive(gain) or traits.fills_budget:
                self.take(item, gain)
            elif traits.monotone:
                self.take_preferred()
            else:
                return "no_positive_gain"
        return None

    def solution(self, early_stop: StopReason | None, guarantee: Guarantee | None) -> Solution:
        """The guarantee is one for monotone submodular objectives, and is dropped for others."""
        traits = self.problem.objective.traits
        full = len(self._gains) == self.problem.budget
        return Solution(
            picks=self.state.members,
            gains=np.array(self._gains),
            stop_reason=early_stop or ("budget" if full else "all_candidates"),
            guarantee=guarantee if traits.monotone and traits.submodular else None,
            by_preference=tuple(self._by_preference),
        )
