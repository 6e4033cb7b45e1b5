"""A workbook with cell functions as Excel stores them: as names in a linked add-in."""

from openpyxl import load_workbook
from openpyxl.packaging.relationship import Relationship
from openpyxl.workbook.external_link.external import (
    ExternalBook,
    ExternalDefinedName,
    ExternalLink,
    ExternalSheetNames,
)
from openpyxl.worksheet.formula import ArrayFormula

ADDIN = "file:///C:\\Users\\a\\AppData\\Roaming\\Microsoft\\Excel\\XLSTART\\cmcore.xlam"


def with_formulas(path, formulas):
    """Adds the sheet Mine. An address with a colon gets an array formula, as a spill is stored."""
    book = load_workbook(path)
    sheet = book.create_sheet("Mine")
    for address, formula in formulas.items():
        first, is_array, _ = address.partition(":")
        sheet[first] = ArrayFormula(address, formula) if is_array else formula
    names = [ExternalDefinedName(name) for name in ("CM_SCORES", "CM_QUANTILE")]
    link = ExternalLink(ExternalBook(ExternalSheetNames(["cmcore.conf"]), names, id="rId1"))
    link.file_link = Relationship(type="externalLinkPath", Target=ADDIN, TargetMode="External")
    link.file_link.Id = "rId1"
    # openpyxl has no public way to add a link.
    book._external_links.append(link)
    book.save(path)
    return path
