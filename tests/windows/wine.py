"""Start Windows programs under Wine. conftest.py says how tests use this."""

import json
import select
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

SECONDS = 120

_HOLD = """
import win32file as w
shared = w.FILE_SHARE_READ if sys.argv[1] == "True" else 0
how = w.GENERIC_READ | w.GENERIC_WRITE, shared, None, w.OPEN_EXISTING, 0, None
files = [w.CreateFile(path, *how) for path in sys.argv[2:]]
print("held", flush=True)
sys.stdin.read()
"""
_EACH = """
import contextlib, io, json
from cmcore.cli import main
outcomes = []
for folder, *words in json.loads(sys.stdin.read()):
    sys.argv = ["cmcore", *words]
    with contextlib.chdir(folder), contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main()
        except SystemExit as end:
            outcomes.append([end.code, said.getvalue()])
print(json.dumps(outcomes))
"""
# Wine would quote each argument of a line anew, and put back its own USERPROFILE and PATH.
_START = """
import os, subprocess
line, *settings = sys.argv[1:]
os.environ.update(setting.split("=", 1) for setting in settings)
sys.exit(subprocess.call(line))
"""


class Windows:
    def __init__(self, set_up):
        lines = (set_up / "environment").read_text(encoding="utf-8").splitlines()
        self._variables = dict(line.split("=", 1) for line in lines)
        self._drives = {"C:": set_up / "prefix/drive_c", "Z:": Path("/")}
        self.folder = self.home = self._drives["C:"] / "users" / self._variables["USER"]
        self.appdata = self.home / "AppData/Roaming"
        self.environment = self.appdata / "uv/tools/cmcore"
        self.interpreter = self.environment / "Scripts/python.exe"
        self.uv = set_up / "uv.exe"

    def path(self, path):
        drive = "C:" if path.is_relative_to(self._drives["C:"]) else "Z:"
        return str(PureWindowsPath(f"{drive}/", path.relative_to(self._drives[drive])))

    def linux_path(self, text):
        path = PureWindowsPath(text)
        return self._drives[path.drive.upper()].joinpath(*path.parts[1:])

    def run(self, *arguments, exits=0, env=None, typed=""):
        with self._started(arguments, env) as process:
            process.stdin.write(typed.encode())
            done = _finished(process)
        assert done.returncode == exits, done.stdout + done.stderr
        return done

    def cmcore(self, *arguments, **options):
        done = self.run(self.home / ".local/bin/cmcore.exe", *arguments, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def cmcore_each(self, commands):
        """Each is a folder and then its words. Gives each one's exit code and standard error."""
        typed = json.dumps([list(map(self._spelt, command)) for command in commands])
        return json.loads(self.python(_EACH, typed=typed).stdout.splitlines()[-1])

    def python(self, code, *arguments, **options):
        """`code` finds `sys` imported."""
        return self.run(*self._python(code), *arguments, **options)

    def command_line(self, line, *, env=None, **options):
        settings = [f"{name}={self._spelt(value)}" for name, value in (env or {}).items()]
        return self.python(_START, line, *settings, **options)

    @contextmanager
    def beside(self, code, *arguments):
        """`code` prints and flushes a line when it is ready, and ends when its input does."""
        with self._started([*self._python(code), *arguments], None) as process:
            assert select.select([process.stdout], [], [], SECONDS)[0], "It never got ready."
            if first_line := _text(process.stdout.readline()):
                yield first_line.rstrip("\n")
            done = _finished(process)
        assert first_line and done.returncode == 0, done.stderr

    def holding(self, *paths, readable=True):
        """Excel opens a file for writing, and lets others only read it."""
        return self.beside(_HOLD, readable, *paths)

    @contextmanager
    def registry(self, key, **texts):
        """The key is there, with these values, until the block ends."""
        self.run("reg", "add", key, "/f")
        try:
            for name, text in texts.items():
                self.run("reg", "add", key, "/v", name, "/d", text, "/f")
            yield
        finally:
            self.run("reg", "delete", key, "/f")

    def _python(self, code):
        return self.interpreter, "-P", "-c", f"import sys\n{code}"

    def _spelt(self, argument):
        return self.path(argument) if isinstance(argument, Path) else str(argument)

    @contextmanager
    def _started(self, arguments, env):
        command = ["wine", *map(self._spelt, arguments)]
        env = self._variables | {name: self._spelt(value) for name, value in (env or {}).items()}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, cwd=self.folder, env=env, bufsize=0, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()


def _finished(process):
    """Waits for the process, not for its pipes: Wine's desktop can inherit those, and live on."""
    deadline = time.monotonic() + SECONDS
    while True:
        has_ended = process.poll() is not None
        try:
            output = process.communicate(timeout=0.2)
            break
        except subprocess.TimeoutExpired as so_far:
            output = so_far.stdout, so_far.stderr
        if has_ended:
            break
        assert time.monotonic() < deadline, f"Still running after {SECONDS} s: {output}"
    return subprocess.CompletedProcess(process.args, process.returncode, *map(_text, output))


def _text(data):
    return (data or b"").decode("cp1252", errors="replace").replace("\r\n", "\n")
