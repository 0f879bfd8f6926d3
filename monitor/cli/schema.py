import click


@click.command()
def schema() -> None:
    """Print the configuration's JSON Schema, for editors."""
    from monitor.config.schema import json_schema

    click.echo(json_schema())
