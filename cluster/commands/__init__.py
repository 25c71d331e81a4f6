"""The subcommands of `crosscam`, one module each."""
