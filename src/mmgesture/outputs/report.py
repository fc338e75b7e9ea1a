"""A paper's comparison as one page that needs no other file, and as JSON."""

import base64
from importlib import resources
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from mmgesture.files import check_writable, staged
from mmgesture.outputs.charts import plot_confusion
from mmgesture.outputs.pictures import blank_figure

if TYPE_CHECKING:
    from mmgesture.workflows.reproduction.galleries import Gallery
    from mmgesture.workflows.reproduction.reproduce import Reproduction
    from mmgesture.workflows.reproduction.results import MethodResult

_PAGE, _FIGURES = "report.html", "report.json"


def check_report(folder: Path, *, overwrite: bool = False) -> None:
    for name in (_PAGE, _FIGURES):
        check_writable(folder / name, overwrite=overwrite)


def write_report(found: Reproduction, folder: str | Path, *, overwrite: bool = False) -> Path:
    """Write `report.html` and `report.json`, and return the first."""
    import jinja2

    check_report(folder := Path(folder), overwrite=overwrite)
    template = resources.files(__package__).joinpath("report.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        **dict(found.comparison),
        galleries=[(each.title, _gallery(each)) for each in found.galleries],
        confusions=[(each.name, _confusion(each)) for each in found.comparison.methods],
    )
    for name, text in ((_FIGURES, found.comparison.model_dump_json(indent=1)), (_PAGE, page)):
        with staged(folder / name, overwrite=overwrite) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return folder / _PAGE


def _encoded(figure: Figure) -> str:
    figure.savefig(file := BytesIO(), format="png")
    return base64.b64encode(file.getvalue()).decode()


def _gallery(gallery: Gallery) -> str:
    rows, columns = len(gallery.rows), len(gallery.columns)
    side_in = 1.5 if columns > 2 else 3.2
    with blank_figure((side_in * columns + 0.4, side_in * rows + 0.5)) as figure:
        grid = figure.subplots(
            rows, columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
        )
        for line, (name, images) in zip(grid, gallery.rows.items(), strict=True):
            line[0].set_ylabel(name)
            for axes, image in zip(line, images, strict=True):
                axes.imshow(image, origin="lower", aspect="auto", cmap="magma")
        for axes, title in zip(grid[0], gallery.columns, strict=True):
            axes.set_title(title, size=10)
        figure.supxlabel(gallery.axes[0], size=10)
        figure.supylabel(gallery.axes[1], size=10)
        return _encoded(figure)


def _confusion(method: MethodResult) -> str:
    side_in = min(2.2 + 0.3 * len(method.labels), 16)
    with blank_figure((side_in, side_in)) as figure:
        plot_confusion(figure.subplots(), np.array(method.confusion), method.labels)
        return _encoded(figure)
