"""One run: its ledger, rounds and amendments. It knows no particular method."""
