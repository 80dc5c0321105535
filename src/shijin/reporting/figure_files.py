"""A report's figures as SVG and PNG files."""

import logging
from collections.abc import Callable
from pathlib import Path

from shijin.errors import missing_extra
from shijin.records import has_chinese
from shijin.reporting.charts.pen import Pen, box, text, wrapped
from shijin.reporting.content import content_of
from shijin.reporting.content.view import View
from shijin.reporting.markup import one_line
from shijin.reporting.table_files import stem_of, write_file

log = logging.getLogger("shijin")

ZOOM = 4
_MARGIN = 10
_LATIN_FONTS = "Helvetica, Arial, 'Liberation Sans', 'Noto Sans', 'DejaVu Sans', sans-serif"
_CHINESE_FONTS = (
    "'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', 'Noto Sans SC', 'Source Han Sans SC', "
    "'WenQuanYi Zen Hei'"
)


def _standalone(pen: Pen, title: str, fonts: str) -> str:
    width, height = pen.width + 2 * _MARGIN, pen.y + 2 * _MARGIN
    return pen.svg(
        one_line(title),
        box(-_MARGIN, -_MARGIN, width, height, "#fff"),
        margin=_MARGIN,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        color="#1c2128",
        font_family=fonts,
    )


def _can_draw(draw: Callable[[str], bytes], fonts: str, characters: str) -> bool:
    """Without a font, two characters come out as the same box, or the same blank."""
    page = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">'
        '<text y="16" font-family="{}">{}</text></svg>'
    )
    return len({draw(page.format(fonts, character)) for character in characters}) > 1


def _rasteriser() -> Callable[[str], bytes] | None:
    try:
        from resvg_py import svg_to_bytes
    except ImportError:
        log.warning("%s", missing_extra("The figures were written as SVG only. PNG needs resvg", "png"))
        return None
    return lambda svg: svg_to_bytes(svg_string=svg, zoom=ZOOM)


def write_figures(view: View, folder: Path) -> None:
    drawings: dict[bool, dict[str, str]] = {False: {}, True: {}}
    fonts = {False: _LATIN_FONTS, True: f"{_CHINESE_FONTS}, {_LATIN_FONTS}"}
    figures = [figure for section in content_of(view).sections for figure in section.figures]
    if not figures:
        log.warning("There are no labels yet, and so no figures.")
        return
    for number, figure in enumerate(figures, 1):
        figure.draw(pen := Pen(view.words, "fill"))
        for line in wrapped(figure.caption, pen.width, 11, 3) if figure.caption else ():
            pen.add(text(0, pen.y + 11, line, 11, faint=True))
            pen.y += 15
        stem, is_chinese = stem_of(number, figure.title), has_chinese("".join(pen.parts))
        drawings[is_chinese][stem] = _standalone(pen, figure.title, fonts[is_chinese])
        write_file(folder / f"{stem}.svg", drawings[is_chinese][stem])
    if not (draw := _rasteriser()):
        return
    for is_chinese, found in drawings.items():
        if found and not _can_draw(draw, fonts[is_chinese], "试金" if is_chinese else "Ab"):
            needed = (
                "a Chinese font, such as Noto Sans CJK SC" if is_chinese else "a font, such as DejaVu Sans"
            )
            log.warning("%d figures were written as SVG only. For PNG, install %s.", len(found), needed)
            continue
        for stem, svg in found.items():
            write_file(folder / f"{stem}.png", draw(svg))
