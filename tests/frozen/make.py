"""Write the frozen files of the present format version, which every later release must open.

Run this when a format version is first released. It writes only the files that are missing.
"""

import json
import os
from pathlib import Path

from cases import N_NEW, answers, cases

import evokern
from evokern._storage.archive import VERSION


def main() -> None:
    folder = Path(__file__).parent / f"version_{VERSION}" / "cases"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (model, X, y, arguments) in cases().items():
        if not (path := folder / f"{name}.evk").exists():
            if name == "constant_noise":
                model.set_params(checkpoint=os.path.relpath(path.with_suffix(".checkpoint")))
            evokern.save(model.fit(X[:-N_NEW], y[:-N_NEW], **arguments), path)
            path.with_suffix(".json").write_text(json.dumps(answers(model, X[-N_NEW:], y[-N_NEW:])) + "\n")


if __name__ == "__main__":
    main()
