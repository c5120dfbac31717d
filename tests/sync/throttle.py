"""Copies stdin to stdout at so many bytes a second."""

import os
import sys
import time

while chunk := os.read(0, 16384):
    time.sleep(len(chunk) / int(sys.argv[1]))
    sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
