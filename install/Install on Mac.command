#!/bin/bash
# Double-click this file to install or upgrade cmcore and its Excel add-in. It needs no admin rights.

# Usage: finish EXIT_CODE LINE...   Terminal may be set to close its window when this ends.
finish() {
  printf '%s\n' "" "${@:2}" "" "Press Return to finish."
  read -r
  exit "$1"
}

if ! { cd "$(dirname "$0")/.." && [ -f pyproject.toml ] && [ -f cmcore/version.py ]; }; then
  finish 1 "Stopped: the rest of cmcore's folder is not with this file. Nothing was changed." \
    "If it came in a ZIP, double-click the ZIP to unpack it." \
    "Then double-click this file in the new folder's \"install\" folder."
fi

if pgrep -x -U "$(id -u)" "Microsoft Excel" >/dev/null; then
  finish 1 "Stopped: Excel is running. Nothing was changed." \
    "Save your work, choose Quit Excel in the Excel menu, and double-click this file again."
fi

# Where uv goes. A window that is open already does not learn of it by itself.
PATH="$PATH:${XDG_BIN_HOME:-$HOME/.local/bin}"

echo "Step 1 of 3: uv, the program that fetches Python and what cmcore needs."
if ! command -v uv >/dev/null; then
  echo "Getting uv with its own installer."
  curl -LsSf https://astral.sh/uv/install.sh | sh
fi
uv --version 2>/dev/null ||
  finish 1 "Stopped: uv could not be installed. The lines above say why." \
    "Check your internet connection, and double-click this file again." \
    "If your organisation blocks the download, ask it to install uv for you."

echo
echo "Step 2 of 3: cmcore. This can take a few minutes."
uv tool install --reinstall . ||
  finish 1 "Stopped: cmcore could not be installed. The lines above say why." \
    "Check your internet connection, and double-click this file again."

echo
echo "Step 3 of 3: the Excel add-in."
"$(uv tool dir --bin)/cmcore" addin install ||
  finish 1 "Stopped: cmcore is installed, but its Excel add-in is not. The lines above say why." \
    "Mend that, and double-click this file again."

finish 0 "Done: cmcore and its Excel add-in are installed."
