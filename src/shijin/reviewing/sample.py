"""Draw the sample: the first few of all transcripts with text, in an order that the seed fixes."""

import logging
import random
from collections.abc import Iterable

from shijin.errors import InputError
from shijin.options import ReviewOptions
from shijin.runner.sheets import REVIEWER
from shijin.store import Store
from shijin.store.sampled import Drawn, given_on, keys_with_text, largest_key, sheet_rubrics, stored_sample

log = logging.getLogger("shijin")

DEFAULT_SIZE = 100


def in_random_order(keys: Iterable[int], last_key: int, random_seed: int) -> list[int]:
    """Each key has a number of its own, so adding or deleting some leaves the others in their order."""
    number = random.Random(random_seed).random  # Python keeps this sequence the same in all versions.
    ranks = [number() for _ in range(last_key + 1)]
    return sorted((key for key in keys if key <= last_key), key=ranks.__getitem__)


def is_in_use(store: Store, sample: Drawn) -> bool:
    reviewers = {key for key, rater in store.raters().items() if rater.source == REVIEWER}
    return bool(sheet_rubrics(store)) or any(
        one.rater_key in reviewers for one in given_on(store, sample.keys)
    )


def seed_and_size(store: Store, options: ReviewOptions) -> tuple[int, int]:
    """What is not given is as it was. Once people have started, the seed stands."""
    old = stored_sample(store)
    random_seed = options.get("random_seed", old.random_seed if old else 0)
    if old and random_seed != old.random_seed and is_in_use(store, old):
        raise InputError(
            f"{store.folder}: people have started on the sample drawn with --random-seed {old.random_seed}. "
            "For more items, use a larger --size."
        )
    return random_seed, options.get("size", old.size if old else DEFAULT_SIZE)


def draw(store: Store, options: ReviewOptions) -> list[int]:
    """The keys to label. A sample in use never shrinks, though a smaller size shows only its start."""
    (random_seed, size), old = seed_and_size(store, options), stored_sample(store)
    kept = old if old and old.random_seed == random_seed and is_in_use(store, old) else None
    last_key = largest_key(store)
    if kept:
        last_key = max(last_key, kept.last_key) if options.get("add_new") else kept.last_key
    with_text = keys_with_text(store)
    order = in_random_order(with_text, last_key, random_seed)
    if not order:
        raise InputError(f"{store.folder}: it has no replies to label. Run or import some first.")
    if later := len(with_text) - len(order):
        log.warning(
            "%d replies came after the sample was drawn, so it says nothing about them. --add-new samples "
            "them at the same rate.",
            later,
        )
    # Replies that have since been finished or added fall in among the others, and push none of them out.
    earlier = set(kept.keys if kept else ())
    reach = max((place for place, key in enumerate(order, 1) if key in earlier), default=0)
    keys = order[: max(size, reach)]
    store.save_fact("sample", "review", Drawn(random_seed, len(keys), len(order), last_key, keys))
    return keys[: options.get("size")]
