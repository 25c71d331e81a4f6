"""How a source is doing, for processes that load no video code."""

from dataclasses import dataclass
from typing import Literal

Fault = Literal["no_picture", "frozen", "black", "behind"]
#: What can be wrong with a stream's picture, in words.
FAULTS: dict[Fault, str] = {
    "no_picture": "its stream gives no picture",
    "frozen": "its picture is frozen",
    "black": "its picture is black",
    "behind": "its node cannot keep up with its stream",
}


@dataclass
class SourceStatus:
    """How a source is doing. The counts run from its start, and no text holds a secret.

    Attributes:
        frames: Frames analysed.
        skipped_frames: Frames that were due for analysis, and dropped in order to keep up.
        refused: Files and rows that could not be stored.
        set_aside: The files in a folder that could not be read, each with the reason.
        error: What keeps it from recording now.
        fault: What is wrong with a stream's picture now.
        last_refusal: The latest file or row that was refused, with the reason.
    """

    state: Literal["starting", "recording", "watching", "retrying", "stopped"] = "starting"
    frames: int = 0
    skipped_frames: int = 0
    reconnects: int = 0
    refused: int = 0
    set_aside: tuple[str, ...] = ()
    error: str | None = None
    fault: Fault | None = None
    last_refusal: str | None = None

    @property
    def recording(self) -> bool:
        """Whether a stream is being analysed, or a folder watched."""
        return self.state in ("recording", "watching")
