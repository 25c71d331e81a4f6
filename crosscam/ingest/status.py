"""How a source is doing, for processes that load no video code."""

from dataclasses import dataclass
from typing import Literal


@dataclass
class SourceStatus:
    """How a source is doing. The counts run from its start, and no text holds a secret.

    Attributes:
        frames: Frames analysed.
        skipped_frames: Frames that were due for analysis, and dropped in order to keep up.
        refused: Files and rows that could not be stored.
        set_aside: The files in a folder that could not be read, each with the reason.
        error: What is wrong now or, for a folder, with the latest file that was refused.
    """

    state: Literal["starting", "recording", "watching", "retrying", "stopped"] = "starting"
    frames: int = 0
    skipped_frames: int = 0
    reconnects: int = 0
    refused: int = 0
    set_aside: tuple[str, ...] = ()
    error: str | None = None

    @property
    def recording(self) -> bool:
        """Whether a stream is being analysed, or a folder watched."""
        return self.state in ("recording", "watching")
