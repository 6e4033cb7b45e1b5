@echo off
rem Double-click this file to install or upgrade cmcore and its Excel add-in. It needs no admin rights.
rem Paths are always in quotes and never inside ( ), where a folder's & or bracket would be read as code.
setlocal EnableExtensions DisableDelayedExpansion
title Install cmcore
set "OUTCOME=1"

rem From inside a ZIP, Windows unpacks only the file that was clicked.
if not exist "%~dp0..\pyproject.toml" goto not_unpacked
if not exist "%~dp0..\cmcore\version.py" goto not_unpacked

rem An open Excel holds the add-in, and the Python of its cell functions.
set "EXCEL_IS_OPEN="
set "LIST=%TEMP%\cmcore-install-%RANDOM%.txt"
call tasklist /nh /fi "imagename eq excel.exe" /fi "username eq %USERNAME%" >"%LIST%"
for /f "usebackq" %%p in ("%LIST%") do if /i "%%p"=="excel.exe" set "EXCEL_IS_OPEN=1"
del "%LIST%"
if defined EXCEL_IS_OPEN goto excel_is_open

rem Unlike cd, pushd also enters a folder on a network share.
pushd "%~dp0.."
if errorlevel 1 goto no_folder

rem Where uv and its programs go. A window that is open already does not learn of it by itself.
set "PROGRAMS=%USERPROFILE%\.local\bin"
if defined XDG_BIN_HOME set "PROGRAMS=%XDG_BIN_HOME%"
if not defined UV_TOOL_BIN_DIR set "UV_TOOL_BIN_DIR=%PROGRAMS%"
set "PATH=%PATH%;%PROGRAMS%"

echo Step 1 of 3: uv, the program that fetches Python and what cmcore needs.
uv --version >nul 2>&1
if not errorlevel 1 goto has_uv
echo Getting uv with its own installer.
call powershell -NoProfile -ExecutionPolicy ByPass -c "irm https://astral.sh/uv/install.ps1 | iex"
uv --version >nul 2>&1
if errorlevel 1 goto no_uv
:has_uv
uv --version

echo.
echo Step 2 of 3: cmcore. This can take a few minutes.
uv tool install --reinstall .
if not "%ERRORLEVEL%"=="0" goto no_cmcore

echo.
echo Step 3 of 3: the Excel add-in.
"%UV_TOOL_BIN_DIR%\cmcore.exe" addin install
if not "%ERRORLEVEL%"=="0" goto no_addin

echo.
echo Done: cmcore and its Excel add-in are installed.
set "OUTCOME=0"
goto finish

:not_unpacked
echo Stopped: the rest of cmcore's folder is not with this file. Nothing was changed.
echo If it came in a ZIP, right-click the ZIP and choose Extract All.
echo Then double-click this file in the new folder's "install" folder.
goto finish

:excel_is_open
echo Stopped: Excel is running. Nothing was changed.
echo Save your work, close every Excel window, and double-click this file again.
echo If you see no window, end Excel in Task Manager.
goto finish

:no_folder
echo Stopped: Windows cannot enter cmcore's folder. Nothing was changed.
echo Copy the folder to your own computer, and double-click this file there.
goto finish

:no_uv
echo.
echo Stopped: uv could not be installed. The lines above say why.
echo Check your internet connection, and double-click this file again.
echo If your organisation blocks the download, ask it to install uv for you.
goto finish

:no_cmcore
echo.
echo Stopped: cmcore could not be installed. The lines above say why.
echo Check your internet connection, and double-click this file again.
goto finish

:no_addin
echo.
echo Stopped: cmcore is installed, but its Excel add-in is not. The lines above say why.
echo Mend that, and double-click this file again.

:finish
popd
echo.
pause
exit /b %OUTCOME%
