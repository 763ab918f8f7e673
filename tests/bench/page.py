import click

from irispole_sim.evaluate.text import renewed, table


def publish(name, rows, page):
    """Prints a benchmark's table, and renews it on the page if there is one."""
    text = table(
        "", {title: row if isinstance(row, dict) else {"Figure": row} for title, row in rows.items()}
    )
    click.echo(f"{name}\n\n{text}\n")
    if page:
        page.write_text(renewed(page.read_text(), {name: text}))
