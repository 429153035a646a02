"""A figure that redraws as its controls move."""

from collections.abc import Callable
from io import BytesIO

import ipywidgets
from matplotlib.figure import Figure


def explore(draw: Callable[..., object], /, **controls: ipywidgets.ValueWidget) -> ipywidgets.VBox:
    """Show `draw(ax=..., **values)` under its controls, and redraw it whenever one changes.

    Each keyword names an argument of `draw`, and gives the ipywidgets control that sets it.
    """
    picture = ipywidgets.Image(format="png", layout={"width": "750px", "max_width": "100%"})
    problem = ipywidgets.Label()

    def redraw() -> None:
        figure = Figure(figsize=(7.5, 4.4), layout="constrained")
        draw(ax=figure.subplots(), **{name: control.value for name, control in controls.items()})
        png = BytesIO()
        figure.savefig(png, format="png", dpi=100)
        picture.value = png.getvalue()

    def on_change(_: object) -> None:
        # Jupyter hides an error in a callback, which would leave a stale picture unexplained.
        try:
            redraw()
        except Exception as error:
            problem.value = f"Could not redraw, so the picture is out of date. {error}"
        else:
            problem.value = ""

    for name, control in controls.items():
        control.description = control.description or name.replace("_", " ")
        control.style.description_width = "initial"
        control.layout.width, control.layout.margin = "350px", "2px 20px 2px 0"
        if control.has_trait("continuous_update"):
            control.continuous_update = False  # a drag would otherwise queue dozens of redraws
        control.observe(on_change, names="value")
    redraw()
    layout = {"flex_flow": "row wrap", "max_width": "750px"}
    return ipywidgets.VBox(
        [ipywidgets.HBox(list(controls.values()), layout=layout), problem, picture]
    )
