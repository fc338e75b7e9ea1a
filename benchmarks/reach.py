"""Give a model of points the reach of its training data, as `train` does, without training it."""

import argparse
from pathlib import Path

from mmgesture import Dataset, Model
from mmgesture.evaluation.fitness import reach_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the file, which is replaced")
    parser.add_argument("dataset", type=Path, help="its training data, or a fair part of it")
    parser.add_argument("--leave-out", default="", help="as for train")
    options = parser.parse_args()
    dataset = Dataset.open(options.dataset).without_people(
        filter(None, options.leave_out.split(","))
    )
    model = Model.load(options.model).with_card(reach=reach_of(dataset))
    model.save(options.model, overwrite=True)
    print(f"{options.model}: {model.card.reach}")


if __name__ == "__main__":
    main()
