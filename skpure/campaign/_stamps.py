"""Keep a change that was decided on an old state from undoing newer work."""

from skpure.campaign._reading import CampaignReader


def stamp_of(campaign: CampaignReader) -> str:
    """A text that is another after every change."""
    with campaign._reading():
        return campaign._store.stamp


def expect(campaign: CampaignReader, stamp: str) -> None:
    """Refuse its next change, within that transaction, if the stamp is another."""
    campaign._store.expected = stamp
