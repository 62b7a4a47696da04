"""``skpure serve``: the campaigns of a folder, in a browser."""

import webbrowser
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import click


@click.command(short_help="Run campaigns from a page in the browser.")
@click.argument(
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on.  [default: any that is free]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def serve(folder: Path, port: int, no_browser: bool) -> None:
    """Open the campaigns of FOLDER, or of the current one, in a browser.

    Only this computer can reach the page, and only with the secret in its address.
    Other commands can work on the same campaigns meanwhile.
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise click.ClickException(
            "The page needs Flask and waitress. Install them with: "
            'pip install "skpure[web]"'
        )
    from skpure.web import server

    def announce(address: str) -> None:
        click.echo(f"The campaigns of {folder} are at:\n\n  {address}\n")
        click.echo("Keep this window open. To stop, press Ctrl-C.")
        if not no_browser:
            # A browser that is no default of the desktop is waited for.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    server.serve(folder, port, announce)
