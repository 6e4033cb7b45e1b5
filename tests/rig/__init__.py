"""Excel without Excel.

A click goes: built file, pyopenvba's VBA interpreter, xlwings' own VBA, a stand-in shell,
`Book.caller()`, xlwings' real engine, a stand-in for COM or AppleScript, pyopenvba's cells.
Where Excel is reported to be awkward, or may be, the rig is so always.

It does not prove Excel's compiler or loader, or AppleScript. tests/windows puts the real cmd.exe,
DLL and COM in the place of their stand-ins.
"""
