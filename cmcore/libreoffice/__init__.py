"""The LibreOffice extension: its adapter, and building and installing it.

The extension itself, from `addin/libreoffice`, only carries cells. It starts `serving` in cmcore's
own Python, which answers a click through `adapter` and a cell function through `calls`.
"""

EXTENSION_NAME = "cmcore.oxt"
IDENTIFIER = "org.cmcore"
INSTALL = "Close LibreOffice, and in a terminal run: cmcore addin install --libreoffice"
