"""Real LibreOffice, with the extension installed in a scratch profile."""
