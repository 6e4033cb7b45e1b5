"""The headers that people give each field."""

import re
import unicodedata

from cmcore.formats.cells import folded

# Each field's headers, without case, spaces or punctuation; the earlier one wins.
_HEADERS = {
    "expert": "expert expertid expertnumber expertno assessor respondent respondentid participant",
    "item": "item itemid shortq labelquestion questionid questionlabel variable var varid label",
    "id": "id",
    "name": "name expertname fullname",
    "first_name": "firstname",
    "last_name": "lastname surname",
    "groups": "group groups",
    "user_weight": "userweight",
    "question": "question questiontext longqeng longq description",
    "unit": "unit units",
    "scale": "scale background",
    "realization": "realization realisation realizations realisations truevalue truth val",
    "lower": "lowerbound minval",
    "upper": "upperbound maxval",
    "overshoot": "overshoot",
    "include": "include included",
    "role": "questtype",
}
FIELDS = {header: name for name, headers in _HEADERS.items() for header in headers.split()}
EXPERT_FIELDS = ("name", "groups", "user_weight")
ITEM_FIELDS = ("question", "unit", "scale", "realization", "lower", "upper", "overshoot", "role")
SCALES = {"uni": "uni", "uniform": "uni", "lin": "uni", "linear": "uni"}
SCALES |= {"log": "log", "loguniform": "log", "logarithmic": "log"}
_RANK = {header: n for n, header in enumerate(FIELDS)}
_REMARK = re.compile(r"(.*?\S)\s*[(\[]([^()\[\]]*)[)\]]", re.DOTALL)


def squeezed(header: str) -> str:
    return re.sub(r"[\W_]", "", folded(unicodedata.normalize("NFKC", header)))


def split_remark(header: str) -> tuple[str, str]:
    """`Realization (m)` is `Realization` and `m`."""
    match = _REMARK.fullmatch(header)
    return (match[1], match[2].strip()) if match else (header, "")


def field_of(header: str) -> str | None:
    return FIELDS.get(squeezed(header)) or FIELDS.get(squeezed(split_remark(header)[0]))


def field_columns(headers: dict[int, str]) -> dict[str, int]:
    """Of several columns for a field, one without a remark wins, then the commoner header."""

    def rank(column: int) -> tuple[int, int]:
        exact, bare = squeezed(headers[column]), squeezed(split_remark(headers[column])[0])
        return _RANK[exact] if exact in _RANK else len(_RANK) + _RANK[bare], column

    known = {n: name for n, header in headers.items() if (name := field_of(header))}
    return {known[n]: n for n in sorted(known, key=rank, reverse=True)}
