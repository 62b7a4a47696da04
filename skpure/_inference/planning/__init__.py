"""Which pulls to make and which bets to place. Any choice leaves a proof valid."""
