"""Sets the values that a sweep tries, or has chosen."""

from pathlib import Path

from finreason.config import Objective, Section
from finreason.files import read_json


def tuned[Settings: Section](settings: Settings, values: Path | None) -> Settings:
    """Each value goes to the settings that have its key."""
    given = read_json(values) if values else {}
    own = {key: given.get(key, value) for key, value in settings}
    if isinstance(settings, Objective):
        own["options"] = {key: given.get(key, value) for key, value in settings.options.items()}
    return type(settings).model_validate(own)
