"""What an operator does in the player, and what a test reads from its screen."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

_DRAWN = """(box) => {
  const video = box.parentNode.querySelector("video");
  const [frame, { left, top, right, bottom }] = [video, box].map((e) => e.getBoundingClientRect());
  const scale = video.videoWidth / frame.width;
  return [left - frame.x, top - frame.y, right - frame.x, bottom - frame.y].map((v) => v * scale);
}"""


def wait_until_moving(page):
    page.wait_for_function(
        "() => document.querySelector('video')?.getVideoPlaybackQuality().totalVideoFrames > 1"
        " && document.querySelector('video').currentTime > 0"
    )


def standing_time(page):
    """Wait until the picture stands, and return the UTC seconds that the player gives for it."""
    return page.wait_for_function(
        """() => {
          const video = document.querySelector("video");
          return video?.paused && !video.seeking && video.readyState > 1
            && new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))
              .then(() => Date.parse(document.querySelector(".now").dateTime) / 1000);
        }"""
    ).json_value()


def seek(page, seconds):
    """Move the slider, and return `standing_time`."""
    expect(page.locator("video")).to_be_visible()
    page.get_by_role("slider").fill(f"{seconds:g}")
    return standing_time(page)


def drawn_box(page, selector=".subject"):
    """Return where a box is on the screen, in the video's pixels."""
    return np.array(page.locator(selector).evaluate(_DRAWN))


def on_screen(page, x, y):
    """Return the point of the page that shows a pixel of the video."""
    video = page.locator("video")
    frame = video.bounding_box()
    scale = frame["width"] / video.evaluate("(video) => video.videoWidth")
    return frame["x"] + x * scale, frame["y"] + y * scale


def box_of_colour(content, colour, width=None):
    """Return the box around a colour in a picture, as if that were `width` pixels wide."""
    pixels = np.array(Image.open(io.BytesIO(content)).convert("RGB"), int)
    rows, columns = np.nonzero(np.abs(pixels - colour).max(axis=2) < 50)
    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    return box * (width or pixels.shape[1]) / pixels.shape[1]
