"""Uses a page as a person would. The arguments are a scene's name and the page."""

import sys

from browser import Browser

MAGENTA = """[...document.querySelectorAll('.wide .map canvas')].map(canvas => {
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).includes(0xffff00ff);
})"""


def tour(page: Browser) -> None:
    page.shows("The first to write one is launch 5")
    page.point(".graph a.kernel", clicks=True)
    page.shows("Kernel spread")
    page.shows("</script><img src=x onerror=\"document.title='broken'\"> <!-- \\u{1b}[31m =cmd()", ".source")
    page.shows("instructions", ".source th")
    page.run("""{
        const tools = document.querySelector("[aria-label=Counts]");
        tools.value = "mem";
        tools.dispatchEvent(new Event("change"));
    }""")
    # Each work-item stores one float there, and loads one.
    assert page.text(".source [data-line='6']").split()[:3] == ["2,048", "256", "256"]
    assert page.run("document.images.length") == 0
    assert page.text("header .title") == "<img\\u{1b}[31m\"'&{data}"

    page.point("a.finding", clicks=True)
    page.shows("now[256] is read, but now has 256 elements", "h1")
    assert page.text(".source .marked .line") == "4"
    marked = page.run("[...document.querySelectorAll('mark')].map(it => it.textContent).join('')")
    assert marked == "now[y * side + min(x + 1, side - 1 + OVERRUN)]", marked
    page.point("main a[href='#launch/1']", clicks=True)
    page.shows("Launch 1 of spread")
    page.point(".card:not(.wide) .map", 5.5 / 16, 2.5 / 16)
    page.shows("[37] row 2, column 5: 15", ".card:not(.wide) .readout")
    page.point("main a[href='#buffer/2']", clicks=True)
    page.shows("Buffer 2 d_odd")
    page.point(".film a[href='#launch/3'] canvas", clicks=True)
    page.shows("Launch 3 of spread")

    # From here on, only keys.
    page.press("]")
    page.shows("Launch 4 of spread")
    page.press("/", "5", "Enter")
    page.shows("1 new NaN")
    page.until(f"{MAGENTA}.join() == 'false,true,true'")
    for _ in range(20):
        if not page.run("document.activeElement.matches('.map')"):
            page.press("Tab")
    page.press("n")
    page.shows("→ NaN", ".readout")
    page.press("ArrowDown", "ArrowLeft")
    page.shows("[52] row 3, column 4", ".readout")
    page.run("document.querySelector('.timeline canvas').focus()")
    page.press("ArrowRight", "Enter")
    page.shows("Launch 6 of spread")
    page.press("3")
    page.shows("read d_even")

    background = "getComputedStyle(document.body).backgroundColor"
    page.prefer("light")
    light = page.run(background)
    page.prefer("dark")
    assert page.run(background) != light
    page.press("t")
    assert page.run(background) == light
    page.go("#launch/99")
    page.shows("This page has no launch 99")
    page.resize(420, 800)
    for address in ("#overview", "#launch/1", "#finding/1"):
        page.go(address)
        assert page.run("document.documentElement.scrollWidth") <= 420, address


def shrunk(page: Browser) -> None:
    page.shows("buffers over 256.0 KiB are shrunk")
    page.shows("No check was run")
    page.go("#launch/2")
    page.shows("a cell shows the largest of 3 \N{MULTIPLICATION SIGN} 3")
    page.shows("1 NaN (first at [37])")
    page.until(f"{MAGENTA}.join() == 'false,true,true'")
    page.go("#launch/3")
    page.point(".card:not(.wide) .map", 0, 0)
    page.run("document.querySelector('.card:not(.wide) .map').focus()")
    page.press("n")
    page.shows("[37] row 0, column 37: NaN")


with Browser() as browser:
    browser.open(sys.argv[2])
    globals()[sys.argv[1]](browser)
    assert not browser.faults, browser.faults
