"""The `sitecustomize` of Windows Python. Wine 8 aborts in these two, and the standard library does without them."""

import _winapi
import sys

del _winapi.CopyFile2
sys.modules["_wmi"] = None
