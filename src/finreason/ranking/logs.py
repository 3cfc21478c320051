"""What a ranker's training leaves for the tables."""

import pandas as pd
from pydantic import BaseModel


class Update(BaseModel):
    """Means over the questions of one optimiser step. None where the method has no such thing."""

    step: int
    loss: float
    reward: float  # expected under the policy
    entropy: float
    kl: float | None = None  # to SFT
    clip_fraction: float | None = None
    zero_advantage_share: float | None = None


class Training(BaseModel):
    questions: int
    seconds: float = 0
    cpu_seconds: float = 0
    peak_memory_mb: int = 0  # on the GPU where there is one, and otherwise the process's
    updates: list[Update] = []

    def summary(self) -> dict[str, float | None]:
        """The cost, and each measure's mean over the steps."""
        measures = pd.DataFrame([update.model_dump(exclude={"step"}) for update in self.updates]).astype(float)
        means = {name: measures[name].mean() for name in measures.columns}
        return {"steps": len(self.updates), **self.model_dump(exclude={"updates"}), **means}
