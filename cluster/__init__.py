"""What an operator runs: the command, the site file, start-up and placement."""
