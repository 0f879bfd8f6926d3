"""Is the new model better? Compares two versions, on the same ids wherever they share enough."""

from collections.abc import Iterator

import numpy as np

from monitor.analysis.contrast import Match
from monitor.analysis.sample import MIN_IDS, Sample
from monitor.analysis.structure import Comparison, Contrast, Verdict
from monitor.errors import ConfigError
from monitor.instants import MINUTE
from monitor.output.formatting import number, signed
from monitor.snapshot.assemble import MAX_VERSIONS
from monitor.snapshot.errors import SUBSETS
from monitor.snapshot.flags import spell_duration
from monitor.stats.table import Array, Groups, Table, group
from monitor.summaries.layout import IN_RANGE, OUT_OF_RANGE

_PAIRED_SHARE = 0.05
"""Of the smaller version's ids. Fewer are likely to be only those in flight at a switch."""
_SENTENCES: dict[Verdict, str] = {
    "better": "{candidate} is better than {incumbent}",
    "worse": "{candidate} is worse than {incumbent}",
    "no_difference": "No difference that matters between {incumbent} and {candidate}",
    "inconclusive": "Too little evidence to tell {incumbent} and {candidate} apart",
}


def compare_recent(sample: Sample, since: int) -> list[Comparison]:
    """The busiest version since then against each other recent one; the newer is the candidate."""
    table, names = sample.table, sample.version.values
    versions = Groups(sample.version.codes, len(names))
    first, last = versions.least(table["asked"]), versions.greatest(table["asked"])
    serves = versions.sum(sample.served) > 0
    recent = [code for code in np.argsort(-last, kind="stable") if last[code] > sample.start]
    traffic = versions.sum(sample.served & (table["asked"] > since))
    ranked = sorted(recent, key=lambda code: (-traffic[code], not serves[code]))[:MAX_VERSIONS]
    pairs = [
        sorted((ranked[0], other), key=lambda code: (not serves[code], first[code], names[code]))
        for other in ranked[1:]
    ]
    margin = sample.model.analysis.margin
    return [compare(sample, str(names[old]), str(names[new]), margin) for old, new in pairs]


def compare(sample: Sample, incumbent: str, candidate: str, margin: float) -> Comparison:
    """`margin` is the difference in MAE that matters, as a share of the incumbent's."""
    match = _match(_ids(sample, incumbent), _ids(sample, candidate))
    # Pairing cancels outliers. Unpaired, they drown all else, and the newer version's are not in.
    subset = "without_outliers" if sample.model.outliers and not match.paired else "all"
    names = [name for name in SUBSETS if sample.model.outliers or name != "without_outliers"]
    parts = {name: _subset(match, name) for name in names}
    subsets = {name: part.contrast(name, margin) for name, part in parts.items() if part.size}
    main = subsets.get(subset)
    times = np.concatenate([match.incumbent["asked"], match.candidate["asked"]])
    return Comparison(
        incumbent=incumbent,
        candidate=candidate,
        paired=match.paired,
        start=int(times.min()) if len(times) else sample.start,
        end=int(times.max()) if len(times) else sample.at,
        sample_share=sample.share,
        margin=margin * main.mae.incumbent if main else None,
        subset=subset,
        verdict=main.verdict if main else "inconclusive",
        summary=_summary(incumbent, candidate, main, margin, sample.model.unit),
        subsets=list(subsets.values()),
        segments=_segments(sample, parts[subset], subset, margin),
        notes=list(_notes(sample, match)),
    )


def _ids(sample: Sample, version: str) -> Table:
    """One row for each id that the version predicted long enough ago, and that is scored."""
    is_ours = sample.version.lookup(lambda name: name == version, bool)
    if not is_ours.any():
        known = sorted(map(str, sample.version.values))[:20]
        advice = f"choose from {', '.join(known)}" if known else "there are none at all"
        raise ConfigError(f"version {version} has no predictions in this period; {advice}")
    table = sample.table
    is_settled = (table["asked"] > sample.start) & (table["asked"] <= sample.settled_until)
    row = np.flatnonzero(is_ours & is_settled & table["scored"])
    ids, error = group(table["case"][row]), table["error"][row]
    kind, first = np.zeros(ids.count, np.int8), ids.least(row)
    np.bitwise_or.at(kind, ids.codes, table["kind"][row])
    return Table(
        row=first,
        case=table["case"][first],
        asked=table["asked"][first],
        kind=_one_range(kind),
        error=ids.sum(error) / ids.sizes,
        absolute=ids.sum(np.abs(error)) / ids.sizes,
        squared=ids.sum(error**2) / ids.sizes,
    )


def _subset(match: Match, name: str) -> Match:
    return match.where(lambda ids: SUBSETS[name](ids["kind"]))


def _one_range(kind: Array) -> Array:
    return np.where(kind & OUT_OF_RANGE, kind & ~IN_RANGE, kind)


def _match(old: Table, new: Table) -> Match:
    shared, ours, theirs = np.intersect1d(old["case"], new["case"], return_indices=True)
    smaller = min(old.size, new.size)
    if len(shared) and len(shared) >= min(max(MIN_IDS, _PAIRED_SHARE * smaller), smaller):
        old, new = old.take(ours), new.take(theirs)
        common = {"kind": _one_range(old["kind"] | new["kind"]), "row": old["row"]}
        return Match(old.having(**common), new.having(**common), paired=True)
    match = Match(old, new, paired=False)
    if not match.size:
        return match
    # Versions that ran side by side are compared while both ran, under the same conditions.
    start = max(old["asked"].min(), new["asked"].min())
    end = min(old["asked"].max(), new["asked"].max())
    together = match.where(lambda ids: (ids["asked"] >= start) & (ids["asked"] <= end))
    return together if 2 * together.size >= smaller else match


def _segments(sample: Sample, match: Match, subset: str, margin: float) -> list[Contrast]:
    found = []
    for name, labels in zip(sample.model.segments.names, sample.segments, strict=True):
        old, new = (_split(ids, labels.codes) for ids in (match.incumbent, match.candidate))
        shared = [code for code in old if code in new and labels.values[code] is not None]
        shared.sort(key=lambda code: (-old[code].size, labels.values[code]))
        found += [
            (Match(old[code], new[code], match.paired), name, labels.values[code])
            for code in shared[: sample.model.segments.max_values]
        ]
    contrasts = [
        part.contrast(subset, margin, name, value, len(found)) for part, name, value in found
    ]
    return sorted(contrasts, key=lambda c: (c.verdict != "worse", -c.mae.difference.value))


def _split(ids: Table, codes: Array) -> dict[int, Table]:
    """By code, for those with enough ids to judge."""
    ours = codes[ids["row"]]
    order = np.argsort(ours, kind="stable")
    distinct, starts = np.unique(ours[order], return_index=True)
    pieces = zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
    return {code: ids.take(rows) for code, rows in pieces if len(rows) >= MIN_IDS}


def _summary(
    incumbent: str, candidate: str, main: Contrast | None, margin: float, unit: str
) -> str:
    verdict = _SENTENCES[main.verdict if main else "inconclusive"]
    sentence = verdict.format(incumbent=incumbent, candidate=candidate)
    if main is None:
        return f"{sentence}: one of them has no outcomes old enough to compare."
    change = main.mae.difference
    return (
        f"{sentence}: MAE{'' if main.subset == 'all' else ' without outliers'} goes from"
        f" {number(main.mae.incumbent)} to {f'{number(main.mae.candidate)} {unit}'.strip()},"
        f" a change of {signed(change.value)} ({signed(change.lower)} to {signed(change.upper)}),"
        f" where {number(margin * main.mae.incumbent)} would matter."
    )


def _notes(sample: Sample, match: Match) -> Iterator[str]:
    if match.paired:
        lag = int(np.median(match.candidate["asked"] - match.incumbent["asked"]))
        if abs(lag) > 10 * MINUTE:
            later = "candidate" if lag > 0 else "incumbent"
            yield f"The {later} predicted {spell_duration(abs(lag))} later, and may know more."
    elif match.size:
        yield (
            "The comparison is unpaired: the versions share few ids or none, so a difference may"
            " come from when and what each was asked. Run one as a shadow to pair them."
        )
    if settling := sample.at - sample.settled_until:
        yield (
            f"Predictions of the last {spell_duration(settling)} are left out, as only their"
            " quick outcomes have arrived."
        )
