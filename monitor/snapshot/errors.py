"""A window's error figures and request counts, for each version and for all of them pooled."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from monitor.config.model import Model
from monitor.snapshot.phases import Key
from monitor.snapshot.structure import PERCENTILES, Counts, Errors, Figures, Phase
from monitor.snapshot.window import Stretch
from monitor.stats import moments
from monitor.stats.percentiles import percentiles
from monitor.stats.table import Array, Table
from monitor.stats.training import is_breach
from monitor.summaries.layout import IN_RANGE, OUT_OF_RANGE, OUTLIER, SHADOW, VERSION

SUBSETS: Mapping[str, Callable[[Array], Array]] = {
    "all": lambda kind: kind >= 0,
    "without_outliers": lambda kind: kind & OUTLIER == 0,
    "in_range": lambda kind: kind & IN_RANGE != 0,
    "out_of_range": lambda kind: kind & OUT_OF_RANGE != 0,
}
MAIN_SUBSETS = ("all", "without_outliers")


@dataclass(frozen=True)
class Cohort:
    """One version, several pooled as (other), or with no name, all that are not shadows."""

    name: str | None
    codes: list[int]
    features: list[str]
    """Those that its baselines describe."""

    def of(self, table: Table) -> Table:
        if self.name is None:
            return table.take(table["kind"] & SHADOW == 0)
        return table.take(np.isin(table["version"], self.codes))

    @property
    def repeats(self) -> str:
        return "version_repeats" if self.name and len(self.codes) == 1 else "repeats"


def figures_of(
    cells: Table, repeats: str = "repeats", has_tolerance: bool = False
) -> list[Figures]:
    if not cells.size:
        return []
    found = moments.figures(cells, repeats)
    if not has_tolerance:
        found["within_tolerance_ratio"] = np.full(cells.size, np.nan)
    columns = np.array([found[name] for name in Figures.__struct_fields__[1:]])
    known = columns.astype(object)
    known[~np.isfinite(columns)] = None
    return list(map(Figures, cells["n"].tolist(), *known.tolist()))


def errors_of(cells: Table, magnitudes: Table, cohort: Cohort, model: Model) -> Iterator[Errors]:
    cells, magnitudes = cohort.of(cells), cohort.of(magnitudes)
    for subset in SUBSETS if cohort.features else MAIN_SUBSETS:
        merged = moments.merge(cells.take(SUBSETS[subset](cells["kind"])), [])
        if not merged.size:
            yield Errors(cohort.name, subset, Figures(0), {})
            continue
        [figures] = figures_of(merged, cohort.repeats, model.tolerance is not None)
        bins = magnitudes.take(SUBSETS[subset](magnitudes["kind"]))
        sizes = percentiles(bins["bin"], bins["n"], PERCENTILES)
        yield Errors(cohort.name, subset, figures, dict(zip(PERCENTILES, sizes, strict=True)))


def counts_of(
    stretch: Stretch, cells: Table, cohorts: list[Cohort], model: Model, phases: Mapping[Key, Phase]
) -> Iterator[Counts]:
    all_requests, histograms = stretch.total("requests"), stretch.total("features")
    breaches = histograms.take(is_breach(histograms["bin"]))
    for cohort in cohorts:
        requests, scored = cohort.of(all_requests), cohort.of(cells)
        ours = cohort.of(breaches)
        by_feature = np.bincount(ours["feature"], ours["n"], len(model.features))
        is_single = cohort.name is not None and len(cohort.codes) == 1
        yield Counts(
            version=cohort.name,
            predictions=int(requests["n"].sum()),
            outliers=_count(scored, OUTLIER) if model.outliers else None,
            range_checked=_count(requests, IN_RANGE | OUT_OF_RANGE),
            out_of_range=_count(requests, OUT_OF_RANGE) if cohort.features else None,
            features_out_of_range={
                name: int(count)
                for name, count in zip(model.features, by_feature, strict=False)
                if name in cohort.features
            },
            phase=phases.get((VERSION, cohort.codes[0])) if is_single else None,
        )


def _count(table: Table, kinds: int) -> int:
    return int(table["n"][table["kind"] & kinds != 0].sum())
