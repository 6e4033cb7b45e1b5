"""The other tests prove something only if this Windows is like a user's."""

import pytest


def test_cmcore_is_in_a_virtual_environment_with_xlwings_dll_and_pywin32(windows, folder):
    code = (
        "import os, cmcore, pythoncom\n"
        "print(sys.platform, sys.stdout.encoding, sys.prefix, cmcore.__file__, os.getcwd(),"
        " sep='|')"
    )
    system, encoding, prefix, package, current = windows.python(code).stdout.strip().split("|")
    assert (system, encoding) == ("win32", "cp1252")
    assert prefix == r"C:\users\Risk café\AppData\Roaming\uv\tools\cmcore"
    assert package == rf"{prefix}\Lib\site-packages\cmcore\__init__.py"
    assert windows.linux_path(current) == folder
    assert list(windows.linux_path(prefix).glob("xlwings64-*.dll"))


def test_the_registry_holds_a_value_for_the_length_of_a_block(windows):
    code = (
        "import winreg\n"
        "key = winreg.OpenKey(winreg.HKEY_CURRENT_USER, r'Software\\Trial')\n"
        "print(winreg.QueryValueEx(key, 'Folder')[0])"
    )
    with windows.registry(r"HKCU\Software\Trial", Folder=r"C:\à b"):
        assert windows.python(code).stdout == "C:\\à b\n"
    assert "FileNotFoundError" in windows.python(code, exits=1).stderr


def test_a_file_that_cannot_be_held_fails_the_test(windows, folder):
    with pytest.raises(AssertionError, match="CreateFile"), windows.holding(folder / "absent"):
        pass
