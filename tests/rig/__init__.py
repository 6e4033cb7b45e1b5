"""Excel without Excel.

A click goes: built file, pyopenvba's VBA interpreter, xlwings' own VBA, a stand-in shell,
`Book.caller()`, xlwings' real engine, a stand-in for COM or AppleScript, pyopenvba's cells.
It does not prove Excel's compiler or loader, cmd.exe, the DLL, COM, AppleScript or locales.
"""
