"""Enough of what was read into a new campaign for a misreading to show."""

from skpure._messages import Message, Option
from skpure._tables.prices import price_columns
from skpure._text import aligned, count, one_line, owners_of, paragraph
from skpure._views.command_line import CommandLine
from skpure._views.standing import Standing
from skpure._workflow.listings import Listing, column_facts


def column_rows(arms: Listing, levels: bool) -> list[tuple[str, str, str]]:
    """Each column's name, its kind, and a remark."""
    rows, owners = [], owners_of(arms.cells)
    for column in arms.columns:
        remark = "; ".join(column_facts(column))
        if levels and column.name in owners:
            remark = f"of each {owners[column.name]}{'; ' * bool(remark)}{remark}"
        elif levels:  # the last is where a note would show
            *others, last = dict.fromkeys(column.cells)
            first = one_line(", ".join(others), 40)
            remark += f": {first}{', ' * bool(others)}{one_line(last, 40)}"
        rows.append((one_line(column.name), column.kind, one_line(remark)))
    return rows


def header_doubt(listing: Listing, noun: str = "arm") -> Message | None:
    """Nothing in a single list of words shows whether the first is its name."""
    if not listing.may_lack_header:
        return None
    return Message(
        "Row {}, {!r:.60}, is taken for the header, so it is no {}. If it is one, "
        "start again with {}.",
        listing.table.header_row,
        listing.columns[0].name,
        Message("<arm>" if noun == "arm" else "<case>"),
        Option("header_row" if noun == "arm" else "cases_header_row", 0),
    )


def arms_text(arms: Listing, levels: bool) -> str:
    """The arms' columns and the first of them, for a terminal."""
    header_row, lines = arms.table.header_row, []
    if header_row > 1:
        lines.append(f"Row {header_row} is the header; what is above is left out.")
    lines.append(aligned(column_rows(arms, levels)))
    if arms.unstored:
        lines.append(one_line(f"Columns not stored: {', '.join(arms.unstored)}.", 500))
    if not levels:
        name = one_line(arms.name(0), 60)
        lines.append(f"The first arm is row {arms.table.row_numbers[0]}: {name}")
    return "\n".join([*lines, *_worded(header_doubt(arms))])


def cases_text(cases: Listing) -> str:
    """The same for the cases."""
    titles = one_line(", ".join(cases.cells), 200)
    lines = [
        f"{count(len(cases.cells), 'case')}, with the columns {titles}.",
        f"The first case is: {one_line(cases.name(0), 60)}",
    ]
    return "\n".join([*lines, *_worded(header_doubt(cases, "case"))])


def decision_text(standing: Standing) -> str:
    """What is asked of outcomes and prices, and the range of each price."""
    decision, reader = standing.decision, CommandLine(reward=standing.reward_name)
    sentences = [f"Looking for {reader.word(standing.phrases.goal)}."]
    if decision.outcomes:
        directions = {True: " (more is better)", False: " (less is better)", None: ""}
        named = (
            n + directions[o.greater_is_better] for n, o in decision.outcomes.items()
        )
        sentences.append(f"Each pull also measures {' and '.join(named)}.")
    for quantity, (low, high) in decision.ranges.items():
        parts = price_columns(list(standing.campaign.arm_table([])), quantity.name)
        total = f", as {' + '.join(parts)}," * (parts != [quantity.name])
        ends = " to ".join(map(quantity.amount, (low, high)))
        sentences.append(f"An arm's {quantity.name}{total} is {ends}.")
    return paragraph(one_line(" ".join(sentences)))


def _worded(message: Message | None) -> list[str]:
    return [paragraph(one_line(CommandLine().word(message)))] if message else []
