"""Shifts `time.time` in every Python process of a site, by the seconds that a file holds."""

import mmap
import os
import time

_real = time.time
_file = os.open(os.environ["CROSSCAM_CLOCK_FILE"], os.O_RDONLY)
_shift = memoryview(mmap.mmap(_file, 8, access=mmap.ACCESS_READ)).cast("d")
time.time = lambda: _real() + _shift[0]
