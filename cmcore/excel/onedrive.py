"""From the web address that Excel gives for a file on OneDrive or SharePoint, to its synced copy.

OneDrive for Windows lists each folder that it syncs in the registry. A wrong guess could put a
study where other people read it, so an address is refused unless one existing folder fits.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from cmcore.problems import refusal

_SYNCED_FOLDERS = r"Software\SyncEngines\Providers\OneDrive"


def is_web_address(text: str) -> bool:
    return bool(re.match(r"https?://", text, re.IGNORECASE))


def local_path(text: str) -> Path:
    """Of what a file dialog gave. The file need not exist yet, but a synced one's folder must."""
    if not is_web_address(text):
        return Path(text)
    parts = _parts(text)
    fitting = [
        (len(root), folder, parts[len(root) :])
        for entry in _registry_entries()
        for root, folder in _synced(entry)
        if _folded(parts[: len(root)]) == _folded(root)
    ]
    # A shared folder may be synced on its own, inside the address of another.
    deepest = max((depth for depth, _, _ in fitting), default=0)
    found = {
        path
        for depth, folder, rest in fitting
        if depth == deepest and folder.is_dir() and (path := folder.joinpath(*rest)).parent.is_dir()
    }
    if len(found) != 1:
        raise refusal(
            "not_synced",
            f"{text} is on the web, and cmcore finds no synced copy of its folder "
            "on this computer.",
            "Choose a folder on this computer, or sync that one with OneDrive first.",
        )
    return found.pop()


def _synced(entry: Mapping[str, str]) -> Iterator[tuple[list[str], Path]]:
    """The parts of the address that an entry syncs, and its folder here, if it tells them."""
    address = entry.get("FullRemotePath")
    # For one folder of a library, UrlNamespace is still the whole library's.
    if not address and entry.get("IsFolderScope") != "1":
        address = entry.get("UrlNamespace")
    if address and (folder := entry.get("MountPoint")):
        root = _parts(address)
        # A personal OneDrive gives only the host, and its addresses go on with the account's id.
        is_host_only = len(root) == 2
        if not is_host_only or entry.get("CID"):
            yield [*root, entry["CID"]] if is_host_only else root, Path(folder)


def _parts(address: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", unquote(address)) if part]


def _folded(parts: list[str]) -> list[str]:
    return [part.casefold() for part in parts]


def _registry_entries() -> Iterator[Mapping[str, str]]:
    if sys.platform == "win32":
        import winreg

        try:
            listed = winreg.OpenKey(winreg.HKEY_CURRENT_USER, _SYNCED_FOLDERS)
        except FileNotFoundError:
            return
        with listed:
            for n in range(winreg.QueryInfoKey(listed)[0]):
                with winreg.OpenKey(listed, winreg.EnumKey(listed, n)) as key:
                    values = (winreg.EnumValue(key, v) for v in range(winreg.QueryInfoKey(key)[1]))
                    yield {name: str(value) for name, value, _ in values}
    yield from ()
