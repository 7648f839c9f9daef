"""Making the standard streams behave alike everywhere."""

import sys

if sys.platform == "win32":
    import ctypes
    import io
    import msvcrt

    _ESCAPE_SEQUENCES = 4

    def prepare_console() -> None:
        """A pipe would get the legacy code page and CRLF, and a console would print the progress line's codes."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
                handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
                if ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)):
                    ctypes.windll.kernel32.SetConsoleMode(handle, mode.value | _ESCAPE_SEQUENCES)

else:

    def prepare_console() -> None:
        """A terminal needs nothing."""
