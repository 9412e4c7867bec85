"""Drives headless Chromium on a local file, through the DevTools protocol on a pipe."""

import base64
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
PATIENCE_SECONDS = 60


class Browser:
    def __init__(self, width: int = 1400, height: int = 900) -> None:
        commands, self.commands = os.pipe()
        answers, replies = os.pipe()
        self.answers, self.unread = answers, b""
        self.profile = tempfile.mkdtemp()

        def connect() -> None:
            high = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, replies)]
            os.dup2(high[0], 3)
            os.dup2(high[1], 4)

        flags = [*FLAGS.split(), f"--user-data-dir={self.profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        self.process = subprocess.Popen(
            ["chromium", *flags, "about:blank"],
            preexec_fn=connect,  # noqa: PLW1509
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self.session: dict[str, str] = {}
        # Exceptions, complaints and requests of the pages.
        self.faults: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.profile, ignore_errors=True)

    def call(self, method: str, **params: Any) -> Any:
        message = {"id": 1, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                more = os.read(self.answers, 1 << 20)
                if not more:
                    raise RuntimeError("Chromium has ended")
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            answer = json.loads(text)
            if "error" in answer:
                raise RuntimeError(answer)
            if "id" in answer:
                return answer["result"]
            is_request = (
                answer["method"] == "Network.requestWillBeSent" and answer["params"]["type"] != "Document"
            )
            if is_request or answer["method"] in ("Runtime.exceptionThrown", "Log.entryAdded"):
                self.faults.append(answer)

    def run(self, expression: str) -> Any:
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in result:
            raise RuntimeError(result)
        return result["result"].get("value")

    def until(self, condition: str) -> None:
        end = time.monotonic() + PATIENCE_SECONDS
        while not self.run(f"!!({condition})"):
            if self.faults or time.monotonic() > end:
                raise RuntimeError(f"not {condition}: {self.faults}\n{self.text()}")
            time.sleep(0.01)

    def painted(self) -> None:
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def resize(self, width: int, height: int) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.painted()

    def open(self, page: str | Path) -> None:
        self.call("Page.navigate", url=Path(page).resolve().as_uri())
        self.until("document.querySelector('main h1')")
        self.painted()

    def go(self, address: str) -> None:
        self.run(f"location.hash = {json.dumps(address)}")
        self.painted()

    def text(self, selector: str = "body") -> str:
        return str(self.run(f"document.querySelector({json.dumps(selector)})?.innerText"))

    def shows(self, words: str, selector: str = "main") -> None:
        self.until(f"document.querySelector({json.dumps(selector)})?.innerText.includes({json.dumps(words)})")

    def point(self, selector: str, across: float = 0.5, down: float = 0.5, *, clicks: bool = False) -> None:
        element = f"document.querySelector({json.dumps(selector)})"
        self.until(element)
        box = self.run(
            f"{element}.scrollIntoView({{block: 'nearest'}}), {element}.getClientRects()[0].toJSON()"
        )
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") * clicks:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.painted()

    def press(self, *keys: str) -> None:
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            code = {"Enter": 13, "Tab": 9}.get(key, 0)
            self.call(
                "Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code
            )
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.painted()

    def screenshot(self, path: str | Path) -> None:
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
