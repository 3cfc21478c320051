from pathlib import Path
from typing import Any

from finreason.files import write_json
from finreason.pipeline.stamps import lineage


def run(*, results: list[Path], record: Path, stamps: Path, parameters: dict[str, Any], data: str) -> None:
    jobs = lineage(stamps, results)
    write_json(
        record,
        {
            "data": data,
            "parameters": parameters,
            "commits": sorted({stamp.run.commit for stamp in jobs}),
            "packages": dict(sorted(item for stamp in jobs for item in stamp.recipe.libraries.items())),
            "hardware": sorted({stamp.run.hardware for stamp in jobs}),
            "minutes": round(sum(stamp.run.seconds for stamp in jobs) / 60, 1),
            "peak_memory_mb": max(stamp.run.peak_memory_mb for stamp in jobs),
            "jobs": [
                {"output": next(iter(stamp.outputs)), **stamp.run.model_dump(exclude={"read", "hardware"})}
                for stamp in jobs
            ],
        },
    )
