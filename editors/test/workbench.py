"""VS Code as its user meets it: code-server's workbench, in Chromium."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

from harness import CONDA, PATIENCE_SECONDS, until
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

expect.set_options(timeout=PATIENCE_SECONDS * 1000)
_ONE_TRY = 10_000
"""In milliseconds."""
_STARTED = "code/didCreateWorkbenchContributions/4"


@contextmanager
def code_server(folder, extensions, variables, *options):
    """Yields its address."""
    log = folder / "code-server.log"
    command = [
        *(CONDA / "code-server", "--bind-addr", "127.0.0.1:0", "--auth", "none"),
        *("--user-data-dir", folder, "--extensions-dir", extensions),
        *("--disable-telemetry", "--disable-update-check", *options),
    ]
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            env=variables | {"EXTENSIONS_GALLERY": "{}"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield until(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()), log.read_text)[0]
    finally:
        # conda-forge's program is a shell wrapper.
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _insist(gesture, complaint):
    """Repeats what VS Code dropped while it was busy, as a user would."""

    def took():
        with suppress(PlaywrightTimeout):
            gesture()
            return True

    until(took, lambda: complaint)


class Workbench:
    def __init__(self, page, address, **target):
        self.page = page
        self.picker = page.locator(".quick-input-widget")
        self.ticked = self.picker.locator(".monaco-list-row[aria-checked=true]")
        self.status = page.locator(".statusbar-item[id$='.gpus']")
        self.problems = page.locator(".markers-panel .monaco-list-rows")
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(f"{address}/?{urlencode(target)}")
        expect(page.locator(".explorer-item").first).to_be_visible()
        # It looks ready long before it has set up its commands and its actions on save.
        page.wait_for_function("mark => performance.getEntriesByName(mark).length", arg=_STARTED)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def command(self, title):
        """The palette lists what was enabled as it opened, and closes when a view takes focus."""

        def run():
            if self.picker.is_visible():
                self.press("Escape")
            self.press("F1")
            self.picker.locator(".quick-input-box input").fill(f">{title}", timeout=_ONE_TRY)
            self.choose(re.compile(f"^{re.escape(title)}(?! \\w)"), timeout=_ONE_TRY)

        _insist(run, f"no command {title}")

    def choose(self, text, **options):
        rows = self.picker.locator(".quick-input-list .monaco-list-row", has_text=text)
        rows.first.click(**options)

    def filter_gpus(self, text):
        def show():
            self.status.click(timeout=_ONE_TRY)
            self.picker.get_by_text("GPUs that the code must run on").wait_for(timeout=_ONE_TRY)

        _insist(show, "no list of GPUs")
        self.picker.locator(".quick-input-box input").fill(text)

    def confirm(self):
        self.picker.get_by_role("button", name="OK").click()

    def open(self, name):
        def choose_it():
            # A new file on disk can move the row from under the click.
            self.page.locator(".explorer-item", has_text=name).dblclick(timeout=_ONE_TRY)
            self.page.locator(".tab.active", has_text=name).wait_for(timeout=_ONE_TRY)

        _insist(choose_it, f"{name} did not open")

    def word(self, text):
        """Puts the cursor there. A late breadcrumb bar can move the line from under a click."""
        line = self.page.locator(".monaco-editor .view-line", has_text=text).first

        def has_cursor():
            # Highlighting replaces a line's elements at any time, so ask in one step.
            place = line.evaluate(_MIDDLE_OF_TEXT, text)
            if place and not place["hasCursor"]:
                self.page.mouse.click(place["x"], place["y"])
            return place and place["hasCursor"]

        until(has_cursor, lambda: f"the cursor did not reach {text}")

    def hover(self, word, text):
        shown = self.page.locator(".monaco-hover:visible", has_text=text)

        def show():
            self.word(word)
            self.command("Show or Focus Hover")
            shown.wait_for(timeout=_ONE_TRY)

        _insist(show, f"no hover with {text} on {word}")
        return shown

    def quick_fix(self, word, title):
        self.word(word)
        chosen = self.page.locator(".action-widget .focused")

        def open_menu():
            # VS Code cancels a slow request of the user's when it makes its own for the light bulb.
            self.press("Control+.")
            chosen.wait_for(timeout=_ONE_TRY)

        _insist(open_menu, f"no quick fix on {word}")
        expect(chosen).to_contain_text(title)
        self.press("Enter")

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def show_problems(self):
        self.command("Problems: Focus on Problems View")

    def wait_for(self, *texts, without=None):
        """Until the Problems view lists each of the texts once, and not `without`."""

        def listed():
            return " ".join(self.problems.all_inner_texts()).replace("\xa0", " ")

        def is_ready():
            now = listed()
            return all(now.count(text) == 1 for text in texts) and not (without and without in now)

        until(is_ready, lambda: f"wanted {texts} without {without!r} in\n{listed()}")


_MIDDLE_OF_TEXT = """(line, text) => {
  let offset = line.textContent.indexOf(text) + (text.length >> 1);
  const nodes = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode() && offset >= nodes.currentNode.length) offset -= nodes.currentNode.length;
  const range = new Range();
  range.setStart(nodes.currentNode, offset);
  const box = range.getBoundingClientRect();
  const [x, y] = [box.x, box.y + box.height / 2];
  const editor = line.closest(".monaco-editor.focused");
  const cursor = editor?.querySelector(".cursor")?.getBoundingClientRect();
  const hasCursor = !!cursor && Math.abs(cursor.x - x) < 4 && cursor.top < y && y < cursor.bottom;
  return box.height ? { x, y, hasCursor } : null;
}"""
