"""Which item each sample of a stream shows, and whether its inputs have been shown before.

Contexts that differ only in their labels deal from one pool, pass after shuffled pass. So repeats
come as late as they can, and neither a repeat nor a drift tells which of them is showing it.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from clsim.agent import Array
from clsim.world.context_set import ContextSet
from clsim.world.contexts import Context
from clsim.world.randomness import keyed
from clsim.world.timeline import Timeline, count_owners

_STRETCH = 4096  # samples whose freshness is settled at a time


class Dealer:
    """A pool goes by the first context that has it. Positions count the stream's samples."""

    def __init__(
        self, context_set: ContextSet, timeline: Timeline, mixed: Timeline | None, seed: int
    ) -> None:
        self._contexts, self._sampler, self._seed = context_set.contexts, context_set.sampler, seed
        self._owners, self._in_order = (mixed or timeline).owners, timeline.in_order
        self._pools = np.array([context.twin.number for context in self._contexts])
        self._lifetimes = self._count(timeline.owners)
        self._cursor, self._dealt = 0, np.zeros(len(self._contexts), np.int64)
        self._passes: dict[Context, tuple[int, Array]] = {}  # each pool's latest
        totals = zip(self._contexts, self._count(mixed.owners), strict=True) if mixed else ()
        self._shuffled = {pool: self._shuffle(pool, total) for pool, total in totals}

        self._fresh, self._settled = np.ones(len(self._owners), bool), 0
        size = 1 + max(int(context.pool.max()) for context in self._contexts)
        self._shown: dict[object, Array] = defaultdict(lambda: np.zeros(size, bool))

    def deal(self, start: int, stop: int) -> tuple[Array, Array]:
        """Each sample's item, and its way along its drift from 0 to 1.

        An item of kept samples is their row. Those of an endless context are left to be drawn.
        """
        items, progress = np.zeros(stop - start, np.int64), np.empty(stop - start)
        for pool, rows, ranks in self._ranks(start, stop):
            progress[rows] = ranks / max(self._lifetimes[pool.number] - 1, 1)
            if not pool.endless:
                items[rows] = self._items(pool, ranks)
        return items, progress

    def fresh(self, start: int, stop: int) -> Array:
        """Whether each sample's inputs are new. In a replayed file, every row is a new event."""
        while self._settled < stop and not self._in_order:
            first, self._settled = self._settled, min(self._settled + _STRETCH, len(self._fresh))
            self._mark_repeats(first, self._settled)
        return self._fresh[start:stop]

    def _mark_repeats(self, start: int, stop: int) -> None:
        fresh, originals = self._fresh[start:stop], np.empty(stop - start, np.int64)
        candidates = defaultdict(list)
        for pool, rows, ranks in self._ranks(start, stop):
            if pool.endless:
                continue
            fresh[rows] = first_pass = ranks < len(pool.pool)
            if not self._sampler.endless:
                rows, items = rows[first_pass], self._items(pool, ranks[first_pass])
                originals[rows] = self._sampler.originals(items)
                candidates[pool.transform.signature].append(rows)
        # A first pass may still repeat a duplicate, or what an overlapping pool has shown.
        for signature, parts in candidates.items():
            rows, shown = np.sort(np.concatenate(parts)), self._shown[signature]
            inputs, firsts = np.unique(originals[rows], return_index=True)
            fresh[rows] = False
            fresh[rows[firsts]] = ~shown[inputs]
            shown[inputs] = True

    def _ranks(self, start: int, stop: int) -> Iterator[tuple[Context, Array, Array]]:
        """Each pool in this stretch, its samples there, and their points in the pool's life."""
        low, high = sorted((self._cursor, start))
        between = self._count(self._owners[low:high])
        self._dealt = self._dealt + (between if start > self._cursor else -between)
        self._cursor, pools = start, self._pools[self._owners[start:stop]]
        for number in np.unique(pools).tolist():
            pool, rows = self._contexts[number], np.flatnonzero(pools == number)
            turns = self._dealt[number] + np.arange(len(rows))
            yield pool, rows, self._shuffled[pool][turns] if self._shuffled else turns

    def _count(self, owners: Array) -> Array:
        """How many of these samples each pool deals."""
        count = len(self._pools)
        return np.bincount(self._pools, count_owners(owners, count), count).astype(np.int64)

    def _items(self, pool: Context, ranks: Array) -> Array:
        passes, picks = np.divmod(ranks, len(pool.pool))
        if not self._in_order:
            for number in np.unique(passes).tolist():
                picks[passes == number] = self._pass(pool, number)[picks[passes == number]]
        return picks if self._sampler.endless else pool.pool[picks]

    def _pass(self, pool: Context, number: int) -> Array:
        """The order of one pass over a pool."""
        if pool not in self._passes or self._passes[pool][0] != number:
            size = len(pool.pool)
            order = keyed(self._seed, "pass", pool.number, number).permutation(size)
            self._passes[pool] = number, order.astype(np.min_scalar_type(size))
        return self._passes[pool][1]

    def _shuffle(self, pool: Context, total: int) -> Array:
        """For a mixed stream: the points of a pool's life out of order, drift and all."""
        rng = keyed(self._seed, "mixed", pool.number)
        if pool.endless:
            return rng.permutation(total)
        passes = np.arange(total) // len(pool.pool)  # these stay in order, as epochs do
        return np.argsort(passes + rng.random(total))
