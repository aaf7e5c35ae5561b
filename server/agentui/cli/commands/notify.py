"""`agentui notify`: sends a test to the URLs in `notify`, with no server."""

from pathlib import Path
lazy import asyncio

import click

from agentui.protocol.errors import Invalid
lazy from agentui.project.config.registry import read_registry
lazy from agentui.system import notification_sender
lazy from agentui.system.state_directory import StateDirectory


@click.command()
@click.option(
    "--registry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Where the URLs are listed.  [default: the one that `serve` last used]",
)
def notify(registry: Path | None) -> None:
    """Send a test notification to each URL in `notify`."""
    home = StateDirectory.locate()
    registry = registry or home.get_last_registry()
    urls = read_registry(registry).notify
    if not urls:
        raise Invalid(
            f"{registry} has no `notify`. List URLs under it, {notification_sender.URL_EXAMPLES}."
        )
    notification = notification_sender.Notification(
        "AgentUI", "This is a test. Notifications reach you here."
    )
    receipts = asyncio.run(
        notification_sender.send_notifications([(url, [notification]) for url in urls])
    )
    for index, receipt in enumerate(receipts):
        label = notification_sender.format_url_label(index)
        click.echo(f"{label} {receipt.problem or 'accepted the test'}.")
    if any(receipt.problem for receipt in receipts):
        raise SystemExit(1)
