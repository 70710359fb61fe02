"""Tables that a known program wrote: which of their rows and columns are not measurements."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from retest.data.names import plain
from retest.io.tables.table import Table
from retest.utils.text import count, listing


@dataclass(frozen=True)
class Export:
    """What is known of a table from the program that wrote it."""

    program: str = ""
    bookkeeping: frozenset[str] = frozenset()
    """Columns that are features only if `include=` says so. They can still be labels."""
    features: frozenset[str] = frozenset()
    """Columns that are features, whatever their names suggest."""
    defaults: dict[str, str] = field(default_factory=dict)
    """Columns for the roles 'id', 'item' and 'session'."""
    samples_are_columns: bool = False


def recognised(table: Table) -> tuple[Table, Export]:
    """The table less the rows that its program does not mean as data, and what else is known."""
    if not table.has_header:
        return table, Export()
    for recognise in _PROGRAMS:
        if found := recognise(table):
            return found
    return table, Export()


def _fitting(names: Iterable[str], pattern: str) -> frozenset[str]:
    """The names that fit, in any letter case, even if retyped as words."""
    fits = re.compile(pattern, re.IGNORECASE).fullmatch
    return frozenset(
        name
        for name in names
        if fits(name)
        or (" " in name and any(fits(name.replace(" ", gap)) for gap in ("", "_", ".")))
    )


def _at_the_ends(table: Table, size: int) -> list[str]:
    return table.names if len(table.names) < 2 * size else table.names[:size] + table.names[-size:]


def _where(table: Table, column: int, pattern: str) -> np.ndarray:
    codes, texts = table.coded(column)
    fits = re.compile(pattern, re.IGNORECASE).fullmatch
    return np.array([bool(fits(text)) for text in texts], bool)[codes]


def _without(table: Table, gone: np.ndarray, what: str) -> Table:
    if not gone.any():
        return table
    rows = table.take(np.flatnonzero(gone))
    names = [f"{name[:30]} ({at})" for name, at in zip(rows.text(0), rows.origins, strict=True)]
    note = f"Left out {count(gone.sum(), 'row')} of {what}: {listing(names)}."
    return table.take(np.flatnonzero(~gone), note)


_FREESURFER = (
    r"[lr]h\..+\.(area|volume|thickness|thicknessstd|thickness\.T1|meancurv|gauscurv|foldind"
    r"|curvind)|Measure[:.](volume|mean|std|max|snr|Area_mm2|nvoxels|nvertices)"
)
_WHOLE_HEAD = (
    r"(BrainSegVol.*|eTIV|EstimatedTotalIntraCranialVol|IntraCranialVol|SegmentedTotalIntraCr.*"
    r"|sTIV|MaskVol.*|SupraTentorialVol.*|(lh|rh)?(CortexVol|(Cerebral|Cortical)WhiteMatterVol"
    r"|SurfaceHoles)|(SubCort|Total)GrayVol|VentricleChoroidVol|[lr]h_WhiteSurfArea_area)"
    r"(\.\d|_[xy])?"
)


def _freesurfer(table: Table) -> tuple[Table, Export] | None:
    """aparcstats2table and asegstats2table add measures of the whole head to the regions'."""
    if not (corners := _fitting(_at_the_ends(table, 3), _FREESURFER)):
        return _freesurfer_joined(table)
    first = min(map(table.names.index, corners))
    whole = _fitting(table.names, _WHOLE_HEAD) | _fitting(table.text(first), _WHOLE_HEAD)
    corners = _fitting((name for name in table.names if " " not in name), _FREESURFER)
    known = whole | (corners - {table.names[first]})
    return table, Export("FreeSurfer", known, defaults={"id": table.names[first]})


_REGION = r"[lr]h_\w+_(area|volume|thickness)|(Left|Right)[-._](Hippocampus|Amygdala|Putamen)"


def _freesurfer_joined(table: Table) -> tuple[Table, Export] | None:
    """Those columns, once their table has been given other labels or joined to another."""
    names = _at_the_ends(table, 300)
    if len(_fitting(names, _REGION)) < 2 or not (whole := _fitting(names, _WHOLE_HEAD)):
        return None
    return table, Export("FreeSurfer", whole | _fitting(names, _FREESURFER))


def _cellprofiler(table: Table) -> tuple[Table, Export] | None:
    names = _at_the_ends(table, 2000)
    if "ImageNumber" not in names:
        return None
    about = (
        r"(Image|Object)Number|Number_Object_Number|(Image_)?(Metadata|ExecutionTime|ModuleError"
        r"|FileName|PathName|URL|MD5Digest|Group|Frame|Series|Channel|Height|Width|Scaling)_.+"
        r"|(\w+_)?(Location_\w+|Parent_\w+|AreaShape_(Center|BoundingBoxM..imum)_[XYZ])"
    )
    return table, Export("CellProfiler", _fitting(table.names, about))


def _spss(table: Table) -> tuple[Table, Export] | None:
    """Select Cases leaves a column of which rows it chose."""
    return (table, Export("SPSS", frozenset({"filter_$"}))) if "filter_$" in table.names else None


_RADIOMIC = r".+_(shape(2D)?|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_\w+"


def _pyradiomics(table: Table) -> tuple[Table, Export] | None:
    if not _fitting(table.names[:100], _RADIOMIC):
        return None
    about = _fitting(table.names, "diagnostics_.+|general_info_.+")
    return table, Export("PyRadiomics", about, _fitting(table.names, _RADIOMIC))


_QUALTRICS = (
    r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration\W+in\Wseconds\W*|Finished"
    r"|Response(Id|Set)|Recipient(LastName|FirstName|Email)|External(Data)?Reference"
    r"|Location(Latitude|Longitude|Accuracy)|DistributionChannel|UserLanguage"
    r"|Q_(Recaptcha|RelevantID|BallotBox|DataPolicy|TotalDuration|Straightlining|Unanswered).*"
    r"|.+_(First.Click|Last.Click|Page.Submit|Click.Count)|.+_DO(_.+)?|.+_TEXT"
)


def _qualtrics(table: Table) -> tuple[Table, Export] | None:
    """Under the names stand the questions' texts and, in a CSV file, their import IDs."""
    top = table.cells(np.arange(min(2, len(table.rows))), np.array([0]))[:, 0]
    has_ids = [text.startswith(('{"ImportId"', "{'ImportId'")) for text in top]
    own = _fitting(
        _at_the_ends(table, 20), "StartDate|EndDate|RecordedDate|ResponseId|Finished|Progress"
    )
    if not any(has_ids) and (len(own) < 3 or "responseid" not in map(plain, own)):
        return None
    headers = np.zeros(len(table.rows), bool)
    headers[0] = table.words[0].sum() > len(table.names) / 2 and np.isnan(table.numbers[0]).all()
    headers[0] &= any(has_ids) or not re.search(r"\d", top[0])
    headers[: len(top)] |= has_ids
    table = _without(table, headers, "Qualtrics' further headings")
    for name in _fitting(table.names, "Status"):
        trial = "1|2|8|9|17|Survey Preview|Survey Test|Offline Survey Preview|Spam"
        gone = _where(table, table.names.index(name), trial)
        table = _without(table, gone, "previews, tests and spam")
    return table, Export("Qualtrics", _fitting(table.names, _QUALTRICS))


def _surveymonkey(table: Table) -> tuple[Table, Export] | None:
    if list(map(plain, table.names[:2])) != ["respondentid", "collectorid"]:
        return None
    about = _fitting(table.names, "(Respondent|Collector).?ID|(Start|End).?Date|IP.?Address")
    return table, Export("SurveyMonkey", about)


def _limesurvey(table: Table) -> tuple[Table, Export] | None:
    if list(map(plain, table.names[:3])) != ["id", "submitdate", "lastpage"]:
        return None
    about = r"id|submitdate|lastpage|startlanguage|seed|startdate|datestamp|ipaddr|refurl"
    return table, Export(
        "LimeSurvey", _fitting(table.names, rf"{about}|interviewtime|groupTime\d+")
    )


_REDCAP = (
    r"redcap_\w+|Event Name|Repeat Instrument|Repeat Instance|Data Access Group"
    r"|Survey (Identifier|Timestamp)"
)


def _redcap(table: Table) -> tuple[Table, Export] | None:
    """The first field names the record. Each form ends with its status, 0, 1 or 2."""
    ends = _at_the_ends(table, 8)
    own, records = _fitting(ends, _REDCAP), _fitting(ends, "record_id")
    is_raw = any(plain(name).startswith("redcap") for name in own)
    is_plain = records and _fitting(_at_the_ends(table, 1), r"\w+_complete")
    if not (is_raw or is_plain or (own and "Complete?" in table.names)):
        return None
    forms = _fitting(table.names, r"\w+_(complete|timestamp)|Complete\?(\.\d+)?|Survey Timestamp")
    repeats = [
        name
        for name in ends
        if plain(name).endswith(("eventname", "repeatinstance"))
        and len(set(table.coded(table.names.index(name))[1]) - {""}) > 1
    ]
    defaults = (
        {"item": min(records, default=ends[0]), "session": "+".join(repeats)} if repeats else {}
    )
    return table, Export("REDCap", own | forms, defaults=defaults)


_FLAGS = (
    r"(C: )?(Reverse|(Potential.)?Contaminant|Only.identified.by.site|(\w+\.)?(Is.?)?Decoy"
    r"|Is.?Contaminant)"
)
_MOLECULES = (
    r"(\w+\.|T: )?"
    r"((Majority.|Leading.(razor.)?)?Protein.*|Peptide.*|(Modified.)?Sequence|Accession)"
)
_FLAGGED_ID = r"(CON__|REV__|contam_|Cont_|cRAP[-_]|rev_|DECOY_).*"


def _proteomics(table: Table) -> tuple[Table, Export] | None:
    """MaxQuant marks rows with '+'; others with true or 1, or with a prefix to the protein."""
    names = _at_the_ends(table, 200)
    ids = [table.names.index(name) for name in _fitting(names, _MOLECULES)]
    ids = [column for column in ids if table.words[:, column].mean() > 0.5]
    if not ids:
        return None
    flags = _fitting(names, _FLAGS)
    gone = _where(table, min(ids), _FLAGGED_ID)
    for name in flags:
        gone |= _where(table, table.names.index(name), r"\+|true|yes|1(\.0)?")
    if not (flags or gone.any() or _fitting(names, "LFQ intensity .+|.+ MaxLFQ Intensity")):
        return None
    is_wide = any(len(table.coded(column)[1]) == len(gone) for column in (0, min(ids)))
    export = Export("proteomics", flags, samples_are_columns=is_wide)
    return _without(table, gone, "decoys and contaminants"), export


_ANNOTATION = ["geneid", "chr", "start", "end", "strand", "length"]
_TALLY = (
    "_{0,2}(no_feature|too_low_aQual|not_aligned|alignment_not_unique)|__ambiguous"
    "|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def _featurecounts(table: Table) -> tuple[Table, Export] | None:
    if list(map(plain, table.names[:6])) != _ANNOTATION:
        return None
    return table, Export("featureCounts", frozenset(table.names[1:6]), samples_are_columns=True)


def _tallies(table: Table) -> tuple[Table, Export] | None:
    """htseq-count ends, and STAR begins, with counts of the reads that are no gene's."""
    ends = np.unique(np.r_[:5, -5:0] % len(table.rows))
    if not _fitting(table.cells(ends, np.array([0]))[:, 0], _TALLY):
        return None
    gone = _where(table, 0, f"{_TALLY}|ambiguous")
    return _without(table, gone, "tallies of unassigned reads"), Export(samples_are_columns=True)


_PROGRAMS: tuple[Callable[[Table], tuple[Table, Export] | None], ...] = (
    _freesurfer,
    _featurecounts,
    _qualtrics,
    _surveymonkey,
    _limesurvey,
    _redcap,
    _pyradiomics,
    _tallies,
    _proteomics,
    _cellprofiler,
    _spss,
)
