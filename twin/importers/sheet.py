"""A table as people save it: Parquet, or text with any usual separator, title rows, blank rows and decimal commas."""

import csv
import itertools
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from twindeck.comms.messages import MAX_JOINTS
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap, listed
from twindeck.twin.importers.cleaning import SUMS
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.meaning.map_file import choosing
from twindeck.twin.meaning.units import spelt

MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 4096
_HEADER_WITHIN = 100
_LONGEST_LINE = 128 * 1024
_SEPARATORS = ",;\t| "
_MISSING = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"]
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+({point}\d+)?$"
_IN_HEADERS = str.maketrans("（）［］【】", "()[][]", "\r\0")  # noqa: RUF001
_LINE = "\0line"
_SUMMARY = (
    r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|Σ|average|avg|mean|median|mittelwert|min(imum)?|max(imum)?|count"
    r"|(std?|standard)\.? ?dev(\.|iation)?|std|合计|总计|平均值?):?$"
)
_MOST_SUMMARIES = 8
IsHeader = Callable[[list[str]], bool]


class Sheet:
    """Columns of cells, asked for by their names in lower case."""

    def __init__(self, path: Path, header: list[str]) -> None:
        self.path = path
        self.header = header
        self.names = [name.lower() for name in header]
        self.warnings: list[str] = []
        self.units: dict[str, str] = {}
        self.decimal = ""
        """The mark in a text's numbers, if a map gives it."""
        self._cells = pl.DataFrame()
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS} columns")

    def cells(self, name: str) -> pl.Series:
        """A column may be there twice, if both say the same."""
        if name not in self._places:
            raise InputError(f"{self.path} has no column {name!r}")
        first, *copies = (self._cells[str(place)] for place in self._places[name])
        if not all(map(first.equals, copies)):
            raise InputError(f"{self.path} has more than one column {name!r}, and they differ")
        return first.alias(name)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(name, []).append(place)
        return places

    def text(self, name: str) -> pl.Series:
        return self.cells(name).cast(pl.String).fill_null("")

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is empty."""
        cells = self.cells(name)
        values = cells.cast(pl.Float64, strict=False)
        self.require(values.is_not_null() | cells.is_null(), name, "a number")
        return values.to_numpy(writable=True)

    def require(self, good: pl.Series, name: str, what: str) -> None:
        if not good.all():
            row = good.not_().arg_true()[0]
            place = f"line {self._cells[_LINE][row]}" if _LINE in self._cells.columns else f"row {row + 1}"
            raise InputError(f"{self.path}, {place}: {name} is {self.text(name)[row][:40]!r}, not {what}")

    def others(self, time: Floats, used: Container[str]) -> Signals:
        """Every other column. One that is not all numbers, or that floats would alter, is kept as text."""
        values = {}
        verbatim = {}
        for index, (written, name) in enumerate(zip(self.header, self.names, strict=True)):
            cells = self._cells[str(index)]
            if name in used or not (name or cells.cast(pl.String).str.len_bytes().sum()):
                continue
            numbers = np.full(1, np.nan)
            with suppress(InputError):
                numbers = self.numbers(name) if name else numbers
            if not np.isnan(numbers).all():
                values[written] = numbers
            if written not in values or _altered(cells, numbers):
                own = written if name and len(self._places[name]) == 1 else f"{written or 'column'}_{index}"
                verbatim[own] = cells.cast(pl.String).replace("", None).to_numpy()
        return Signals(time, values, verbatim)

    def first_rows(self, count: int) -> list[list[str]]:
        head = self._cells.head(count).select(pl.col(str(index)).cast(pl.String) for index in range(len(self.names)))
        return [[cell or "" for cell in row] for row in head.rows()]


class ParquetSheet(Sheet):
    """A column of lists becomes one column for each place: ``q_0``, ``q_1``. Pictures and the like are left out.

    The rows of any ``more`` files, which have the same schema, follow those of the first.
    """

    def __init__(self, path: Path, rows: int | None = None, more: Sequence[Path] = ()) -> None:
        self._parts = [path, *more] if more else []
        _check_size(path)
        with reading_parquet(path):
            table = pl.scan_parquet([path, *more], glob=False, n_rows=rows)
            schema = table.collect_schema()
            columns: dict[str, pl.Expr] = {}
            for place, (name, kind) in enumerate(list(schema.items())[: MAX_COLUMNS + 1]):
                column = pl.nth(place)
                if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
                    items = column.arr.to_list() if isinstance(kind, pl.Array) else column
                    width = table.head(1000).select(items.list.len().max()).collect().item() or 0
                    places = range(width if width <= MAX_JOINTS else 0)
                    columns |= {f"{name}_{index}": items.list.get(index, null_on_oob=True) for index in places}
                elif not (kind.is_nested() or kind in (pl.Binary, pl.Object)):
                    columns[name] = column
            super().__init__(path, list(columns))
            if table.select(pl.len()).collect().item() * len(columns) * 8 > 2 * MAX_BYTES:
                raise InputError(f"{path} unpacks to more than 4 GiB")
            self._cells = table.select(each.alias(str(index)) for index, each in enumerate(columns.values())).collect()

    def numbers(self, name: str) -> Floats:
        try:
            return super().numbers(name)
        except InputError:
            for path in self._parts:  # on its own, the file with the wrong cell is named
                ParquetSheet(path).numbers(name)
            raise


class TextSheet(Sheet):
    """The header is the first line that ``is_header`` accepts, given its cells in lower case.

    In a table that is not ``headed``, that line is the first row.
    """

    def __init__(
        self, path: Path, is_header: IsHeader, expected: str, *, headed: bool = True, rows: int | None = None
    ) -> None:
        _check_size(path)
        line, separator, header = _find_header(path, is_header, expected)
        if not headed:
            line = line - 1
            header = [f"column {index}" for index in range(len(header))]
        super().__init__(path, header)
        # Two columns more than the header has: one that it may have left unnamed, and one for rows that are too long.
        schema = {str(index): pl.String for index in range(len(self.names) + 2)}
        try:
            cells = pl.read_csv(
                path,
                has_header=False,
                skip_lines=line,
                separator=separator,
                schema=schema,
                encoding="utf8-lossy",
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
                glob=False,
                n_rows=rows,
            )
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{path} cannot be read as a table: {str(error).splitlines()[0]}") from error
        cells = cells.select(pl.all().str.strip_chars().fill_null(""))
        blank = pl.all_horizontal(pl.exclude(_LINE) == "") | pl.col("0").str.contains(r"^#(\s|$)")
        self._cells = cells.with_row_index(_LINE, line + 1).filter(~blank & (pl.col("0") != (self.header[0] or "\0")))
        self._take_unnamed_column()
        extra = self._cells.filter(pl.any_horizontal(pl.col(*list(schema)[len(self.names) :]) != ""))
        if len(extra):
            raise InputError(f"{path}, line {extra[_LINE][0]}, has more cells than the header")
        self._take_units()
        self._drop_summaries()
        self._drop_torn_row()
        if not len(self._cells):
            raise InputError(f"{path} has a header but no rows")

    def numbers(self, name: str) -> Floats:
        text = self.text(name)
        if text.str.contains(",", literal=True).any() or self._uses_decimal_comma():
            group, point = (r"\.", ",") if self._uses_decimal_comma() else (",", r"\.")
            grouped = text.str.contains(_GROUPED.format(group=group, point=point))
            text = text.str.replace_all(group, "").zip_with(grouped, text).str.replace(point, ".")
        values = text.cast(pl.Float64, strict=False)
        if values.null_count():
            values = text.str.replace("−", "-").str.replace_all("[\u00a0\u202f]", "").cast(pl.Float64, strict=False)
            self.require(values.is_not_null() | text.str.to_lowercase().is_in(_MISSING), name, "a number")
        return values.to_numpy(writable=True)

    def _uses_decimal_comma(self) -> bool:
        """Decided once for the file, from numbers that can be read only one way."""
        if not self.decimal:
            cells = self._cells.drop(_LINE).gather_every(len(self._cells) // 2000 + 1).unpivot()["value"]
            cells = cells.filter(cells.str.contains(r"^[+\-−]?[\d.,]+([eE][+-]?\d+)?$"))
            commas, points = (cells.filter(cells.str.contains(mark, literal=True)) for mark in ",.")
            by_comma = not commas.str.contains(_GROUPED.format(group=",", point=r"\.")).all()
            by_point = not points.str.contains(_GROUPED.format(group=r"\.", point=",")).all()
            ungrouped = cells.str.contains(r"^[+\-−]?\d{4,9}$").any()
            if len(commas) and not (by_comma or by_point or ungrouped):
                doubt = f"{self.path}: the comma in {commas[0]!r} could mark decimals or thousands"
                raise NeedsMap(f"{doubt}: {choosing('decimal', (',', '.'))}", MapQuestion("decimal", (",", ".")))
            self.decimal = "," if len(commas) and not by_point else "."
        return self.decimal == ","

    def _take_unnamed_column(self) -> None:
        """Where every row has one cell more. It is the first if that counts the rows, as R writes them."""
        width = len(self.names)
        if len(self._cells) < 3 or (self._cells[str(width)] == "").any():
            return
        first, second = (self._cells[name].cast(pl.Float64, strict=False).diff().drop_nulls() for name in "01")
        counts_rows = len(first) and (first == 1).all() and len(second) and (second > 0).all()
        if (first == 0).sum() * 2 > len(first):  # more likely a number that its decimal comma has split
            return
        self.header.insert(0 if counts_rows else width, "")
        self.names.insert(0 if counts_rows else width, "")
        if not counts_rows:
            self.warnings.append(
                f"column {width}, counted from 0, has no name, and is left out until a --map gives one"
            )

    def _drop_summaries(self) -> None:
        """Rows at the top or the bottom with a label such as Total, which the rows beside them do not have."""
        labelled = pl.any_horizontal(pl.exclude(_LINE).str.contains(_SUMMARY))
        ends = self._cells.head(2 * _MOST_SUMMARIES), self._cells.tail(2 * _MOST_SUMMARIES).reverse()
        top, bottom = (_summaries(end.select(labelled).to_series().to_list()) for end in ends)
        if top or bottom:
            self._cells = self._cells[top : len(self._cells) - bottom]
            self.warnings.append(SUMS.format(top + bottom))

    def _take_units(self) -> None:
        """From a row of them under the header."""
        first = [cell.strip("()[]") for row in self.first_rows(1) for cell in row]
        has_numbers = any(re.search(r"^[-+.]?\d", cell) for cell in first)
        has_units = any(spelt(cell) or cell == "-" for cell in first)
        if has_units and not has_numbers:
            self.units = {name: cell for name, cell in zip(self.names, first, strict=True) if spelt(cell)}
            self._cells = self._cells[1:]

    def _drop_torn_row(self) -> None:
        with self.path.open("rb") as file:
            file.seek(-1, 2)
            unfinished = file.read(1) not in b"\r\n,;\t|"
        last = self._cells[str(len(self.names) - 1)].tail(2).to_list()
        if unfinished and len(last) == 2 and last[0] and not last[1]:
            self._cells = self._cells.head(-1)
            self.warnings.append("the last row is cut short, and was left out")


def open_sheet(
    path: Path, is_header: IsHeader, expected: str, *, headed: bool = True, rows: int | None = None
) -> Sheet:
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return TextSheet(path, is_header, expected, headed=headed, rows=rows)
    sheet = ParquetSheet(path, rows)
    if headed and not is_header(sheet.names):
        raise NeedsMap(f"{path} does not have {expected}; its columns are {listed(sheet.header, 30, 60)}")
    return sheet


@contextmanager
def reading_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from error


def _summaries(labelled: list[bool]) -> int:
    """How many there are, given which rows have such a label, from one end of the table inwards."""
    count = labelled.index(False) if False in labelled else 0
    return count if count <= _MOST_SUMMARIES and not any(labelled[count : count + 3]) else 0


def _altered(cells: pl.Series, numbers: Floats) -> bool:
    """Dates, whole numbers past the 53 bits of a float, and serial numbers such as 007."""
    if cells.dtype.is_temporal() or (not cells.dtype.is_float() and (np.abs(numbers) >= 2**53).any()):
        return True
    return cells.dtype == pl.String and cells.str.contains(r"^0\d+$").any()


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the 2 GiB that a table may be")


def _find_header(path: Path, is_header: IsHeader, expected: str) -> tuple[int, str, list[str]]:
    """How many lines there are up to and including the header, its separator, and its cells."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        lines = list(itertools.islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEADER_WITHIN))
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty")
    not_text = InputError(f"{path} is not MCAP, a ROS bag, HDF5, npz, Parquet or a table in UTF-8 text")
    if "\0" in lines[0] or lines[0].startswith("\ufffd"):
        raise not_text
    if "\r" in lines[0].rstrip():
        raise InputError(f"{path} ends its lines with carriage returns alone: save it with Unix or Windows line ends")
    widest: list[str] = []
    for number, line in enumerate(lines, 1):
        for separator in sorted(_SEPARATORS, key=lambda each: each == " "):
            text = line.strip("\r\n").removeprefix("#").translate(_IN_HEADERS)
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator), [])]
            if is_header([cell.lower() for cell in cells]):
                return number, separator, cells
            if number <= 10 and separator != " ":
                widest = max(widest, cells, key=_likeness)
    if any("\0" in line for line in lines):
        raise not_text
    raise NeedsMap(f"{path} has no line with {expected}; it begins with {listed(widest, 30, 60)}")


def _likeness(cells: list[str]) -> tuple[int, int]:
    """To a header: names count before width, since decimal commas make a row of numbers look wide."""
    names = sum(cell[:1].isalpha() for cell in cells)
    return names if names > 1 else 0, len(cells)
