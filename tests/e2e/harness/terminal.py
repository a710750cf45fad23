"""A real terminal, from a tmux server of its own."""

import os
import shlex
import tempfile

from .support import require_tool, run, wait_for


class Terminal:
    """Runs one command. Once that ends, the screen says "exit status N"."""

    def __init__(self, *command, columns=80, lines=24, **environment):
        self.directory = tempfile.TemporaryDirectory(prefix="wavegauge-test-")
        environment.setdefault("LC_ALL", "C.UTF-8")
        settings = [f"{name}={value}" for name, value in environment.items()]
        words = shlex.join(map(str, ["env", "--unset=NO_COLOR", *settings, *command]))
        self.tmux("new-session", "-d", "-x", columns, "-y", lines,
                  "sh", "-c", f'{words}; echo "exit status $?"; read -r _')

    def tmux(self, *arguments):
        return run(require_tool("tmux"), "-u", "-f", os.devnull,
                   "-S", f"{self.directory.name}/socket", *arguments).stdout

    def screen(self, with_colours=False):
        return self.tmux("capture-pane", "-p", *["-e"] * with_colours)

    def wait_for(self, condition):
        """Waits for text, or for a function of the screen to be true. Returns that screen."""
        def look():
            nonlocal last
            last = self.screen()
            return (condition(last) if callable(condition) else condition in last) and last

        last = ""
        try:
            return wait_for(look, repr(condition), interval=0.1)
        except TimeoutError:
            print(last)
            raise

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self.directory.cleanup()
