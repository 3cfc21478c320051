"""Puts the pipeline's files into the built package, for `finreason init`. All else is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithPipeline(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        template = Path(self.build_lib, "finreason", "template")
        shutil.rmtree(template, ignore_errors=True)
        for line in Path("MANIFEST.in").read_text().splitlines():
            command, name = line.split()
            (template / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if command == "graft" else shutil.copyfile)(name, template / name)
        shutil.copy("MANIFEST.in", template)


setup(cmdclass={"build_py": BuildWithPipeline})
