"""How a run divides its time into epochs, and how fast it learns in each."""

import numpy as np

#: An epoch trains about this many times as long as the guess that follows it takes.
_TRAINING_A_GUESS = 6
_MOST_EPOCHS = 10
#: No epoch is planned for fewer crops than this.
_FEWEST_SHOWN = 2000
#: The time kept for the check and the file, in guesses.
_ENDING = 0.3
#: The rate rises for this share of the training, and falls from that one.
_RISEN, _FALLING = 0.04, 0.3


def rate(done: float) -> float:
    """Return the share of the peak's pace at which to learn, when so much is `done`."""
    return float(np.interp(done, [0, _RISEN, _FALLING, 1], [0.05, 1, 1, 0.01]))


class Schedule:
    """The epochs that are left.

    Args:
        guess_s: How long it takes to embed all crops and guess their objects.
        most_shown: The crops that a whole run shows, if time allows.
    """

    def __init__(self, done: float, left_s: float, guess_s: float, most_shown: float) -> None:
        self.guess_s, self.least_s = guess_s, (2 + _ENDING) * guess_s
        by_time = left_s / (guess_s * (1 + _TRAINING_A_GUESS))
        most = (1 - done) * min(_MOST_EPOCHS, most_shown / _FEWEST_SHOWN)
        possible = done < 1 and left_s > self.least_s
        count = max(round(min(by_time, most)), 1) if possible else 0
        #: How much of the training is done at the end of each.
        self.ends: list[float] = np.linspace(done, 1, count + 1)[1:].tolist()

    def seconds(self, done: float, end: float, left_s: float) -> float:
        """Return how long the epoch that goes from `done` to `end` may train."""
        guesses = sum(each >= end for each in self.ends) + _ENDING
        return max((left_s - guesses * self.guess_s) * (end - done) / (1 - done), 1e-3)
