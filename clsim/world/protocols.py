"""A recipe's `contexts`: the short form of a standard protocol, or written out one by one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
)

from clsim.agent import Array
from clsim.errors import InputError
from clsim.world.field_types import Positive, Share, expecting
from clsim.world.layouts import ContextOptions, Layout, Portion, SharedOptions
from clsim.world.randomness import Rng, keyed
from clsim.world.sampler import Sampler, Turned
from clsim.world.transforms import Amount

MAX_CONTEXTS = 1000

Count = Annotated[int, Field(ge=1, le=MAX_CONTEXTS)]
Sizes = Annotated[
    Count | Annotated[tuple[Positive, ...], Field(min_length=1, max_length=MAX_CONTEXTS)],
    expecting(f"a number of tasks from 1 to {MAX_CONTEXTS}, or a list of their numbers of classes"),
]
Shuffle = Annotated[
    Annotated[int, Field(ge=0, lt=2**32, strict=True)] | bool,
    expecting("true, false, or the NumPy seed of a paper's class order"),
]
Angles = Annotated[
    Count | Annotated[tuple[Amount, ...], Field(min_length=1, max_length=MAX_CONTEXTS)],
    expecting(f"a list of angles, or a number of them from 1 to {MAX_CONTEXTS}"),
]


class ShortForm(SharedOptions):
    relabel: Literal["shuffle"] | None = None

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        raise NotImplementedError

    def _context(self, turn: Mapping[str, float] | None = None, **own: Any) -> ContextOptions:
        common = {name: getattr(self, name) for name in ShortForm.model_fields}
        common["transform"] = self.transform.model_copy(update=turn)
        return ContextOptions(**common | own)

    def _classes(self, sampler: Sampler) -> tuple[str, ...]:
        """The classes to deal out."""
        try:
            sampler.find(self.classes or ())
        except InputError as error:
            raise InputError(f"contexts.{error}") from None
        return self.classes or sampler.class_names


class ClassSplit(ShortForm):
    """The tasks of class-incremental learning."""

    split: Sizes
    shuffle: Shuffle = False

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        names = _enough(self._classes(sampler), int(np.sum(self.split)), "split")
        if self.shuffle is True:
            names = _pick(names, len(names), keyed(seed, "classes"))
        elif self.shuffle is not False:
            names = _pick(names, len(names), np.random.RandomState(self.shuffle))
        if isinstance(self.split, int):
            parts = np.array_split(np.array(names, object), self.split)
        else:
            parts = np.split(np.array(names, object), np.cumsum(self.split))[:-1]
        return Layout(sampler, _numbered([self._context(classes=tuple(part)) for part in parts]))


class SiBlurry(ShortForm):
    """Tasks of random sizes whose boundaries are blurred (Moon et al., 2023).

    Each class has a home task, where it is tested. Some samples of the classes that are not
    disjoint are shown in other tasks instead.
    """

    blurry: Annotated[int, Field(ge=2, le=MAX_CONTEXTS)]
    disjoint: Share = 0.5  # of the classes, which keep to one task
    scattered: Annotated[float, Field(ge=0, lt=1)] = 0.1  # of the other classes' samples

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        if sampler.endless:
            raise InputError(
                "contexts.blurry: this deals out a data set. With a generated source, blur the "
                "boundaries by the schedule's `blend`."
            )
        rng, tasks = keyed(seed, "blurry"), self.blurry
        classes = rng.permutation(sampler.find(_enough(self._classes(sampler), tasks, "blurry")))
        disjoint = int(self.disjoint * len(classes))
        homes = np.concatenate([self._homes(n, rng) for n in (disjoint, len(classes) - disjoint)])
        for empty in np.setdiff1d(np.arange(tasks), homes):
            homes[rng.choice(np.flatnonzero(homes == np.bincount(homes).argmax()))] = empty

        items, item_classes = sampler.items(classes, None, "train")
        order = np.argsort(classes)
        ranks = order[np.searchsorted(classes, item_classes, sorter=order)]
        shown_in, loose = homes[ranks], np.flatnonzero(ranks >= disjoint)
        moved = rng.choice(loose, int(self.scattered * len(loose)), replace=False)
        shown_in[moved] = (shown_in[moved] + rng.integers(1, tasks, len(moved))) % tasks

        portions = [
            Portion(items[shown_in == task], item_classes[shown_in == task], classes[homes == task])
            for task in range(tasks)
        ]
        present = [np.union1d(portion.item_classes, portion.tested_classes) for portion in portions]
        contexts = [self._context(classes=[sampler.class_names[i] for i in own]) for own in present]
        return Layout(sampler, _numbered(contexts), portions=_numbered(portions))

    def _homes(self, classes: int, rng: Rng) -> Array:
        """The tasks of so many classes in a row, which is cut at random points."""
        cuts = np.sort(rng.integers(max(classes, 1), size=self.blurry - 1))
        return np.searchsorted(cuts, np.arange(classes), side="right")


class Permutations(ShortForm):
    permute: Count

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        turns = [{"permute": i + 1} for i in range(self.permute)]
        return Layout(sampler, _numbered([self._context(turn) for turn in turns]))


class Rotations(ShortForm):
    rotate: Angles
    between: tuple[Amount, Amount] = (0, 180)
    spread: bool = False  # one angle from each equal part of the range, in rising order

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        if isinstance(self.rotate, int):
            along = keyed(seed, "angles").random(self.rotate)
            if self.spread:
                along = (np.arange(self.rotate) + along) / self.rotate
            angles = np.interp(along, (0, 1), self.between).tolist()
        else:
            angles = list(self.rotate)
        return Layout(sampler, _numbered([self._context({"rotate": angle}) for angle in angles]))


class Relabellings(ShortForm):
    relabel: Count  # type: ignore[assignment]

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        context = self._context(relabel="shuffle")
        return Layout(sampler, _numbered([context] * self.relabel), lambda k: context)


class Places(ShortForm):
    places: Count
    ways: Positive | None = None  # classes drawn for each place; other places may share them

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        if not sampler.endless:
            raise InputError("contexts.places: this needs a generated source, such as creatures.")

        if self.place is not None:
            raise InputError("contexts.place: with `places`, each context has its own.")

        def place(i: int) -> ContextOptions:
            if self.ways is None:
                return self._context(place=i)
            names = _enough(self._classes(sampler), self.ways, "ways")
            return self._context(place=i, classes=_pick(names, self.ways, keyed(seed, "place", i)))

        contexts = {f"place-{i}": place(i) for i in range(self.places)}
        if sampler.class_names:
            return Layout(sampler, contexts, all_labels=self.ways is not None)
        return Layout(sampler, contexts, lambda k: place(self.places + k))


class SourceGroups(ShortForm):
    """A context for each value in a table's column, or each folder at the level `context`."""

    column: str

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        if not 0 < len(sampler.group_names) <= MAX_CONTEXTS:
            raise InputError(
                f"contexts.column: expected a column or folder level {self.column!r} with 1 to "
                f"{MAX_CONTEXTS} different values; found {len(sampler.group_names)}."
            )
        return Layout(sampler, {name: self._context(group=name) for name in sampler.group_names})


class Alphabets(ShortForm):
    alphabets: Count
    ways: Positive | None = None  # the first so many characters, of the alphabets that have them
    shuffle: bool = False

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        characters = defaultdict(list)
        for name in self._classes(sampler):
            if "/" in name:
                characters[name.partition("/")[0]].append(name)
        names = tuple(name for name in characters if len(characters[name]) >= (self.ways or 1))
        _enough(names, self.alphabets, "alphabets", f"alphabets of {self.ways or 1}+ characters")
        if self.shuffle:
            names = _pick(names, len(names), keyed(seed, "classes"))
        classes = [characters[name][: self.ways] for name in names]
        contexts = [self._context(classes=chosen) for chosen in classes]
        rest, spare = contexts[self.alphabets :], classes[self.alphabets :]
        return Layout(
            sampler,
            dict(zip(names[: self.alphabets], contexts, strict=False)),
            lambda k: rest[k] if k < len(rest) else None,
            spare_labels=0 if self.shuffle else max(map(len, spare), default=0),
            reserved=[name for chosen in spare for name in chosen],
            all_labels=self.shuffle,
        )


class FewShotTasks(ShortForm):
    """N-way tasks that share no class. Classes are dealt out before they are turned."""

    tasks: Count
    ways: Positive = 5
    unseen: Annotated[int, Field(ge=0)] = 0  # classes kept for tasks that never enter the stream
    rotations: bool = False

    def expand(self, sampler: Sampler, seed: int) -> Layout:
        rng, copies = keyed(seed, "classes"), 4 if self.rotations else 1
        taught = -(-self.tasks * self.ways // copies)
        available = sampler.find(_enough(self._classes(sampler), taught + self.unseen, "tasks"))
        if 0 < self.unseen * copies < self.ways:
            raise InputError(f"contexts.unseen: too few classes for a {self.ways}-way task.")
        dealt = rng.permutation(available)[: taught + self.unseen]
        if self.rotations:
            sampler = Turned(sampler)
        names = [sampler.class_names[i * copies + turn] for i in dealt for turn in range(copies)]
        stream = _pick(names[: taught * copies], self.tasks * self.ways, rng)
        kept = names[taught * copies :]

        def unseen(k: int) -> ContextOptions | None:
            classes = _pick(kept, self.ways, keyed(seed, "unseen classes", k))
            return self._context(classes=classes) if kept else None

        tasks = [stream[i : i + self.ways] for i in range(0, len(stream), self.ways)]
        contexts = _numbered([self._context(classes=task) for task in tasks])
        return Layout(sampler, contexts, unseen, self.ways if kept else 0, names)


def _numbered(tasks: list[Any]) -> dict[str, Any]:
    return {f"task-{i}": task for i, task in enumerate(tasks)}


def _pick(names: Sequence[str], count: int, rng: Rng | np.random.RandomState) -> tuple[str, ...]:
    return tuple(names[i] for i in rng.permutation(len(names))[:count])


def _enough(names: tuple[str, ...], count: int, key: str, what: str = "classes") -> tuple[str, ...]:
    if len(names) < count:
        raise InputError(f"contexts.{key}: this needs {count} {what}; the source has {len(names)}.")
    return names


FORMS: dict[str, type[ShortForm]] = {
    "split": ClassSplit,
    "blurry": SiBlurry,
    "permute": Permutations,
    "rotate": Rotations,
    "places": Places,
    "column": SourceGroups,
    "alphabets": Alphabets,
    "tasks": FewShotTasks,
    "relabel": Relabellings,  # last, since the others take it as an option
}


def lay_out(contexts: ShortForm | dict[str, ContextOptions], sampler: Sampler, seed: int) -> Layout:
    names = sampler.class_names
    # Papers list classes by number. Where any name is a number, a number is always a name.
    numbered = {} if any(map(str.isdigit, names)) else {str(i): n for i, n in enumerate(names)}

    def name(given: str) -> str:
        return numbered.get(given, given)

    if isinstance(contexts, ShortForm):
        return contexts.renamed(name).expand(sampler, seed)
    return Layout(sampler, {key: context.renamed(name) for key, context in contexts.items()})


def _parse(spec: Any) -> ShortForm | dict[str, ContextOptions]:
    if not isinstance(spec, Mapping) or not 0 < len(spec) <= MAX_CONTEXTS:
        raise InputError(
            f"expected 1 to {MAX_CONTEXTS} named contexts, like {{home: {{classes: [cat, dog]}}}}, "
            "or a short form, like {split: 5}."
        )
    for key, form in FORMS.items():
        if not isinstance(spec.get(key), Mapping | None):
            return form.model_validate(spec)
    for key, value in spec.items():
        if isinstance(value, int | float | str):
            raise InputError(
                f"{key!r} is neither a context, like {{{key}: {{classes: [a, b]}}}}, nor one of "
                f"the short forms: {', '.join(FORMS)}."
            )
    named = {str(name): context for name, context in spec.items()}
    if len(named) < len(spec):
        raise InputError("two contexts have the same name.")
    return TypeAdapter(dict[str, ContextOptions]).validate_python(named)


def _dump(contexts: ShortForm | dict[str, ContextOptions]) -> dict[str, Any]:
    if isinstance(contexts, ShortForm):
        return contexts.model_dump(mode="json", exclude_none=True)
    return {name: c.model_dump(mode="json", exclude_defaults=True) for name, c in contexts.items()}


Contexts = Annotated[
    ShortForm | dict[str, ContextOptions], PlainValidator(_parse), PlainSerializer(_dump)
]
