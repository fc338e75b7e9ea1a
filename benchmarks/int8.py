"""Each bundled model beside its int8 form, on people it has not met: `make accuracy-int8`."""

import argparse
import tempfile
from pathlib import Path

from people import ARM_PEOPLE

import mmgesture

RECIPES = {
    "hand6": mmgesture.MapRecipe(),
    "hand6-points": mmgesture.PointRecipe(),
    "dual8": mmgesture.VelocityRecipe(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mhomeges", type=Path, help="its data set")
    parser.add_argument("--scenes", type=int, default=100, help="for each of the others")
    options = parser.parse_args()
    print("| Model | Size, kB | Gestures | Named | Exactly one right event | False events |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in (*RECIPES, "arm10"):
            if name in RECIPES:
                where = {"scenes": options.scenes, "seed": 808, "recipe": RECIPES[name]}
                clips = mmgesture.simulate_dataset(Path(scratch, name), **where)
            else:
                clips = mmgesture.Dataset.open(options.mhomeges).of_people(ARM_PEOPLE)
            clips = clips.subset(item for item in clips.recordings if item.gestures)
            # Naming is of gestures alone, since no model is asked to name other movement.
            cut = clips.subset(
                x.model_copy(update={"segments": tuple(x.gestures)}) for x in clips.recordings
            )
            figures = []
            for model in (whole := mmgesture.Model.load(name), mmgesture.quantize(whole)):
                model.save(file := Path(scratch, "model.mmg"), overwrite=True)
                spotted = mmgesture.evaluate_stream(clips, model).chosen.performed
                named = mmgesture.evaluate(cut, model).accuracy
                size = f"{file.stat().st_size / 1000:.0f}"
                figures.append(
                    (size, f"{named:.2%}", f"{spotted.recall:.2%}", spotted.false_triggers)
                )
            size, *rest = (f"{before} to {after}" for before, after in zip(*figures, strict=True))
            print(
                f"| `{name}` | {size} | {spotted.gestures:,} |", " | ".join(rest), "|", flush=True
            )


if __name__ == "__main__":
    main()
