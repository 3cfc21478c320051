"""Progress of a long read, on standard error."""

from collections.abc import Iterable, Sequence

from tqdm import tqdm

# In seconds. A short read shows nothing.
DELAY = 0.5


def counted[Item](items: Sequence[Item], unit: str, shown: bool) -> Iterable[Item]:
    return tqdm(items, desc="Reading", unit=unit, delay=DELAY, leave=False) if shown else items
