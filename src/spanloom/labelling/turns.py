"""Which text comes next, and who has it."""

import time
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from spanloom.labelling.pool import HELD_OUT_EVERY, Pool

HOLD_SECONDS = 600  # an open page renews its hold all the time
_SAMPLE_CHARACTERS = 200_000  # the model orders this much of a large pool in a round


class _Hold(NamedTuple):
    text: str
    held_out: bool
    until: float


class Turns:
    def __init__(self, pool: Pool, is_answered: Callable[[str], bool]) -> None:
        self._pool, self._is_answered = pool, is_answered
        self._holds: dict[str, _Hold] = {}  # by tab
        self._sampled = 0  # where the next sample of the pool starts
        self.queue: list[str] = []  # the model's order

    def hold(self, tab: str, text: str, held_out: bool, seconds: float = HOLD_SECONDS) -> bool:
        """Give a tab this text in place of its last one, unless another tab has it."""
        if text in self.taken(tab):
            return False
        self._holds[tab] = _Hold(text, held_out, time.monotonic() + seconds)
        return True

    def renew(self, tab: str, text: str, held_out: bool, seconds: float) -> bool:
        """As `hold`, but a renewal that comes late does not undo the tab's move to another text."""
        own = self._holds.get(tab)
        return bool(own and own.text != text) or self.hold(tab, text, held_out, seconds)

    def taken(self, tab: str) -> set[str]:
        """The texts that other tabs have."""
        self._holds = {name: hold for name, hold in self._holds.items() if hold.until > time.monotonic()}
        return {hold.text for name, hold in self._holds.items() if name != tab}

    def next(self, tab: str, accepted: int, held_out: int) -> tuple[str, bool] | None:
        """A text, and whether it is held out. The arguments count the answers so far."""
        pool, taken = self._pool, self.taken(tab)
        if (own := self._holds.pop(tab, None)) and own.text in pool and not self._is_answered(own.text):
            self.hold(tab, own.text, own.held_out)
            return own.text, own.held_out
        held_out += sum(hold.held_out for hold in self._holds.values())
        # An output that came with many records is not made up for all at once.
        due = (held_out + 1) * HELD_OUT_EVERY <= accepted + len(taken) + 1 and not (own and own.held_out)
        chosen = chain(pool.ranked, self.queue, pool.choosable, pool.reserved)
        drawn = pool.reserved if due and not self._has_ranked() else ()
        for texts, is_held_out in (drawn, True), (chosen, False):
            for text in texts:
                if text not in taken and not self._is_answered(text):
                    self.hold(tab, text, is_held_out)
                    return text, is_held_out
        return None

    def candidates(self) -> list[str]:
        """The texts for the model to order: its last choice, and a new random sample."""
        texts, size = dict.fromkeys(text for text in self.queue if not self._is_answered(text)), 0
        for text in self._round_the_pool():
            if not self._is_answered(text):
                texts[text] = None
                if (size := size + len(text)) >= _SAMPLE_CHARACTERS:
                    break
        return list(texts)

    def _has_ranked(self) -> bool:
        return not all(map(self._is_answered, self._pool.ranked))

    def _round_the_pool(self) -> Iterator[str]:
        texts = self._pool.choosable
        for _ in range(len(texts)):
            self._sampled = (self._sampled + 1) % len(texts)
            yield texts[self._sampled]
