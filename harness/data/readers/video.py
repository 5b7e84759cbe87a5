"""Video clips, such as those of ultrasound, through OpenCV."""

import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..limits import check_file
from .stack import ReadRequest, Stack

ENDINGS = ".avi", ".mp4", ".mov", ".m4v", ".mkv", ".webm"
STARTS = re.compile(rb"RIFF....AVI |....ftyp|\x1a\x45\xdf\xa3", re.DOTALL)
TINT = 8
"""Compression leaves the channels of a grey clip up to so many shades apart."""


def is_clip(path: Path) -> bool:
    """The decoder goes by content, and would follow a playlist to other files and addresses."""
    if path.suffix.lower() not in ENDINGS:
        return False
    with path.open("rb") as file:
        return bool(STARTS.match(file.read(12)))


def read_video(path: Path, request: ReadRequest) -> Stack:
    """Every frame."""
    import cv2

    clip, frames = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG), []
    try:
        if not clip.isOpened():
            raise InputError("it is damaged, or in a codec that cannot be read. Save it as H.264")
        sizes = cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_COUNT
        height, width, count = (int(clip.get(each)) for each in sizes)
        check_file(height, width, [max(1, count), 3])
        while (frame := clip.read()[1]) is not None:
            frames.append(np.asarray(frame[..., ::-1], np.uint8))
            check_file(height, width, [len(frames), 3])
    finally:
        clip.release()
    if len(frames) < max(1, 0.9 * count):
        raise InputError(f"only {len(frames)} of its {count} frames can be read")
    if all(np.ptp(each, axis=2).max() <= TINT for each in frames):
        frames = [np.rint(each.mean(2, keepdims=True)).astype(np.uint8) for each in frames]
    return Stack(frames, "display")
