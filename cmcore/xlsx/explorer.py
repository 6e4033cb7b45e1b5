"""The Explorer into a workbook: its sheets, and its plots as native scatter charts.

Settings are spelled out even where they are Excel's defaults, since other programs have others.
"""

from typing import TYPE_CHECKING, Any

from openpyxl.chart import ScatterChart
from openpyxl.chart.data_source import AxDataSource, NumDataSource, NumRef, StrRef
from openpyxl.chart.label import DataLabelList
from openpyxl.chart.layout import Layout, ManualLayout
from openpyxl.chart.marker import Marker
from openpyxl.chart.series import SeriesLabel, XYSeries
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText, Text
from openpyxl.chart.title import Title
from openpyxl.drawing.colors import ColorChoice, SchemeColor
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.drawing.text import (
    CharacterProperties,
    Paragraph,
    ParagraphProperties,
    RegularTextRun,
    RichTextProperties,
)
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Border, Font, PatternFill, Side
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.sheets import styles
from cmcore.sheets.explorer.charts import FAINT, Look, Plot, Plots, Series
from cmcore.sheets.explorer.data import data_page
from cmcore.sheets.explorer.formulas import (
    ITEMS_NAME,
    MAKER_CELL,
    MAKER_NAMES_NAME,
    MAKERS_NAME,
    PICK_CELL,
    VIEW_CELL,
    WHOLE,
    ZOOMED,
    Data,
    defined_names,
)
from cmcore.sheets.explorer.page import FIRST_LINE_ROW, TABLE, explorer_page
from cmcore.xlsx.pages import PagedWorkbook, add_page

if TYPE_CHECKING:
    from cmcore.analyses.run import Results


_EMU_PER_POINT = 12_700
_MARKER_SIZES = {"circle": 5, "diamond": 10}
# A quarter turn anticlockwise, in 60,000ths of a degree.
_UPRIGHT = -5_400_000


def add_explorer(
    book: PagedWorkbook, results: "Results | None" = None, stamp: float | None = None
) -> None:
    """Without results its charts are empty, until a button writes the data sheet."""
    values = data_page(results, stamp)
    data = Data(values)
    plots = Plots(data)
    sheet = add_page(book, explorer_page(data, plots.lookup))
    for page in plots.page, values:
        add_page(book, page).sheet_state = "hidden"
    for name, cells in defined_names().items():
        book.defined_names[name] = DefinedName(name, attr_text=cells)
    for chart in _charts(plots):
        sheet.add_chart(chart)
    _add_drop_downs(sheet)
    _format_lines_in_use(sheet)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "portrait", 1


def _add_drop_downs(sheet: Any) -> None:
    # Any typed text is accepted: Excel's check ignores case, so the sheet gives its own warning.
    lists = {PICK_CELL: ITEMS_NAME, VIEW_CELL: f'"{WHOLE},{ZOOMED}"', MAKER_CELL: MAKER_NAMES_NAME}
    for cell, choices in lists.items():
        sheet.add_data_validation(DataValidation("list", choices, sqref=cell, allow_blank=True))
    for selection in sheet.sheet_view.selection:
        selection.activeCell = selection.sqref = PICK_CELL


def _format_lines_in_use(sheet: Any) -> None:
    """By conditional formats, since a run changes the number of lines but not this sheet."""
    first, rule = FIRST_LINE_ROW, Border(bottom=Side("thin", color="EDEDED"))
    shade = PatternFill(bgColor="EEF3FA", fill_type="solid")
    is_maker = f"ROW()-{first}<{MAKERS_NAME}"
    for formatting in (
        FormulaRule([is_maker], font=Font(bold=True), fill=shade, border=rule),
        FormulaRule([f'$A{first}<>""'], border=rule),
    ):
        sheet.conditional_formatting.add(TABLE.address, formatting)


def _charts(plots: Plots) -> list[Any]:
    # The ranges fill their frame, so that each lies on its row of the table.
    ranges = _chart(plots.ranges, 0, 0, 1, 1)
    curves = _chart(plots.curves, 0.09, 0.01, 0.89, 0.88)
    curves.y_axis.tickLblPos, curves.y_axis.majorUnit = "low", 0.25
    curves.y_axis.number_format, curves.y_axis.numFmt.sourceLinked = "0%", False
    curves.y_axis.txPr = _text_properties(styles.GREY)
    scores = _chart(plots.scores, 0.06, 0, 0.93, 0.92)
    scores.x_axis.title = _title("Information (seeds)")
    scores.y_axis.title = _title(f"Calibration (dashed: {SIGNIFICANCE})", _UPRIGHT)
    return [ranges, curves, scores]


def _chart(plot: Plot, left: float, top: float, width: float, height: float) -> Any:
    """The four numbers place the plot area, as shares of the chart's width and height."""
    chart: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    chart.series = [_series(series, n) for n, series in enumerate(plot.series)]
    chart.legend, chart.roundedCorners, chart.display_blanks = None, False, "gap"
    chart.visible_cells_only = False
    chart.graphical_properties, chart.plot_area.spPr = _invisible(), _invisible()
    place = ManualLayout("inner", "edge", "edge", x=left, y=top, w=width, h=height)
    chart.layout = Layout(manualLayout=place)
    for axis, ends, side in (chart.x_axis, plot.x_range, "b"), (chart.y_axis, plot.y_range, "l"):
        axis.scaling.min, axis.scaling.max = ends
        axis.delete, axis.axPos, axis.crosses, axis.crossBetween = False, side, "min", "midCat"
        axis.majorGridlines, axis.spPr = None, _invisible()
        _set_none(axis, "tickLblPos")
    area = plot.area
    corner = AnchorMarker(col=area.column - 1, row=area.row - 1)
    beyond = AnchorMarker(col=corner.col + area.width, row=corner.row + area.height)
    chart.anchor = TwoCellAnchor("twoCell", corner, beyond)
    return chart


def _series(series: Series, n: int) -> Any:
    look = series.look
    drawn: Any = XYSeries(idx=n, order=n, tx=SeriesLabel(StrRef(series.name)), smooth=False)
    drawn.xVal, drawn.yVal = AxDataSource(NumRef(series.x)), NumDataSource(NumRef(series.y))
    drawn.spPr, drawn.marker = GraphicalProperties(ln=_line(look)), _marker(look)
    if look.side:
        hidden = ("showLegendKey", "showVal", "showCatName", "showPercent", "showBubbleSize")
        drawn.dLbls = DataLabelList(
            dLblPos=look.side,
            showSerName=True,
            txPr=_text_properties(look.color),
            **dict.fromkeys(hidden, False),
        )
    return drawn


def _line(look: Look) -> Any:
    if not look.width:
        return LineProperties(noFill=True)
    dash: Any = look.dash
    faint: Any = SchemeColor(val="tx1", alpha=13_000)
    color = ColorChoice(schemeClr=faint) if look.color == FAINT else look.color
    width = round(look.width * _EMU_PER_POINT)
    return LineProperties(w=width, cap="flat", solidFill=color, prstDash=dash, round=True)


def _marker(look: Look) -> Any:
    symbol: Any = look.marker
    if symbol is None:
        return Marker("none")
    paint = GraphicalProperties(solidFill=look.color, ln=LineProperties(solidFill=look.color))
    return Marker(symbol, _MARKER_SIZES[symbol], paint)


def _title(text: str, turn: int = 0) -> Any:
    paragraph = Paragraph(r=[RegularTextRun(_font(styles.GREY), text)])
    body = RichText(RichTextProperties(rot=turn, vert="horz"), p=[paragraph])
    return Title(Text(rich=body), overlay=False)


def _text_properties(color: str) -> Any:
    paragraph = Paragraph(ParagraphProperties(defRPr=_font(color)), CharacterProperties())
    # With a run of text, even an empty one, Excel refuses the properties of a label.
    paragraph.r = []
    body = RichTextProperties(rot=0, vert="horz")
    _set_none(body, "wrap")
    return RichText(body, p=[paragraph])


def _font(color: str) -> Any:
    return CharacterProperties(sz=900, b=False, solidFill=color)


def _invisible() -> Any:
    return GraphicalProperties(noFill=True, ln=LineProperties(noFill=True))


def _set_none(part: Any, name: str) -> None:
    """Set an attribute to the word "none", past openpyxl's descriptor.

    The descriptor turns "none" into None and leaves the setting out of the file. Its default then
    applies, which shows the tick labels or wraps the text. There is no public way round that.
    """
    vars(part)[name] = "none"
