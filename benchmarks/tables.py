from collections.abc import Iterable


def print_table(title: str, rows: Iterable[list[str]]) -> None:
    """Prints Markdown, for the manual. The first row is the header."""
    header, *body = rows
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in body:
        print(f"| {' | '.join(row)} |")
