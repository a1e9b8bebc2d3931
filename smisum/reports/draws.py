"""A DPP's draws in each format."""

from smisum.collection.collection import Collection
from smisum.errors import counted
from smisum.reports.columns import Columns, as_csv, as_lines
from smisum.reports.picks import item_columns
from smisum.result import Samples


def render_samples(drawn: Samples, collection: Collection, name: str, on_terminal: bool) -> str:
    if name == "json":
        return drawn.to_json()
    rows = [item for sample in drawn.samples for item in sample]
    items = item_columns(rows, collection)
    numbers = [number for number, sample in enumerate(drawn.samples) for _ in sample]
    if name == "csv":
        return as_csv({"sample": numbers} | items)
    names = items["index"] if name == "indices" else collection.listed_names(rows)
    if name != "table":
        return as_lines(names, numbers) if len(drawn.samples) > 1 else as_lines(names)
    from smisum.reports.tables import titled_table

    kind = f"a {drawn.spec['budget']}-DPP" if "budget" in drawn.spec else "a DPP"
    title = f"{counted(len(drawn.samples), 'draw')} from {kind} on {len(collection):,} items"
    scores = {"expected_size": drawn.expected_size}
    if len(drawn.samples) == 1:
        if drawn.marginals is not None:
            items["marginal"] = [drawn.marginals[item] for item in drawn.samples[0]]
        scores["log_probability"] = drawn.log_probabilities[0]
        return titled_table(title, items, scores, on_terminal=on_terminal)
    columns: Columns = {
        "sample": range(len(drawn.samples)),
        "log_probability": drawn.log_probabilities,
        "items": [", ".join(map(str, sample)) for sample in drawn.ids or drawn.samples],
    }
    return titled_table(title, columns, scores, on_terminal=on_terminal)
