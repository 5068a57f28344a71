"""Opens pages in headless Chromium. `make test-page` runs these, and PAGE_SCREENSHOTS names a folder for pictures."""

import os
import pathlib
import runpy
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from support import command, load_module

SCRIPTS = pathlib.Path(__file__).parent.parent / "scripts"
COLOURS = {"untouched": [238, 240, 244], "read": [181, 211, 243], "written": [34, 88, 155]}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert chromium, "install Chromium, or name its command in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path, request):
    """Opens a page with no network. A console message, an exception or a request fails the test."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1440, "height": 900}), []
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))

    def visit(text):
        (path := tmp_path / "page.html").write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    if folder := os.environ.get("PAGE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    context.close()
    assert problems == []


@pytest.fixture
def script(visit, explain, monkeypatch):
    monkeypatch.chdir(SCRIPTS)
    return lambda name: visit(explain(runpy.run_path, str(SCRIPTS / name), format="html"))


def argument(page, name):
    return page.locator(f'[data-argument="{name}"]')


def paint_at(page, name, down, across):
    """The paint of a map at these shares of its height and width."""
    read = """(map, [y, x]) => [...map.getContext("2d").getImageData(x * map.width, y * map.height, 1, 1).data]"""
    colour = argument(page, name).locator(".map").evaluate(read, [down, across])[:3]
    return next((paint for paint, each in COLOURS.items() if each == colour), "marked")


def test_softmax(script):
    page = script("softmax.py")
    expect(page.locator("#totals")).to_have_text("0 errors, 1 warning")
    expect(page.locator('tr[data-line="14"] + tr')).to_contain_text("-inf - -inf")
    expect(page.locator('tr[data-line="16"]')).to_contain_text("188 KiB")
    expect(page.locator("#memory")).to_contain_text("of 192 KiB")
    expect(argument(page, "out").locator(".marks")).to_have_text("4,000 NaN")
    assert [paint_at(page, "out", row / 12, 0.1) for row in (4.5, 5.5)] == ["written", "marked"]
    argument(page, "out").get_by_label("Element", exact=True).fill("5, 17")
    expect(argument(page, "out").locator(".readout")).to_have_text("out[5, 17] · NaNWritten by program 5 at line 16")


def test_matmul(script):
    page = script("matmul.py")
    c = argument(page, "c")
    expect(c.locator(".marks")).to_have_text(f"{192 * 48:,} never written{192 * 16 * 3:,} racing")
    box = c.locator(".map").bounding_box()
    c.locator(".map").click(position={"x": box["width"] * 56 / 256, "y": box["height"] / 2})
    expect(c.locator(".readout")).to_contain_text("racing")
    expect(c.locator(".readout")).to_contain_text("program (1, 0) at line 19Written by program (1, 1) at line 19")


def test_choosing_a_program_or_a_line_filters_the_maps(script):
    page = script("matmul.py")

    def rows_of_a():
        return [paint_at(page, "a", (row + 0.2) / 3, 0.1) for row in range(3)]

    assert rows_of_a() == ["read"] * 3
    page.fill("#program", "2, 1")
    assert rows_of_a() == ["untouched", "untouched", "read"]
    assert [paint_at(page, "b", 0.2, (column + 0.2) / 4) for column in range(3)] == ["untouched", "read", "untouched"]
    page.fill("#program", "3, 1")
    expect(page.locator("#program")).to_have_attribute("aria-invalid", "true")
    page.click("#show-all")
    page.get_by_label("Choose line 16").click()
    assert rows_of_a() == ["untouched"] * 3
    expect(argument(page, "b").locator(".tally")).to_have_text("read at line 16")
    page.select_option("#line", "line 15: load")
    expect(page.locator("#source .chosen")).to_contain_text("left = tl.load")
    assert rows_of_a() == ["read"] * 3


def test_pyasc(script):
    page = script("queues.py")
    expect(page.locator("#memory")).to_contain_text("as laid out by the kernel itself")
    expect(page.locator("#memory h3")).to_contain_text("peak 64 KiB of 192 KiB")
    said = "past the endprogram 7 at line 26: 256 lanes, at offsets 65280 to 65535"
    expect(argument(page, "out").locator(".outside")).to_contain_text(said)
    page.locator("#memory .buffer").last.click()
    expect(page.locator("#source .chosen")).to_contain_text("init_buffer(outputs")
    page.click("#show-all")


def test_by_keyboard_alone_and_in_the_dark(script):
    page = script("matmul.py")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 27)")
    page.wait_for_timeout(100)

    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail("the Tab key never reaches it")

    tab_to(page.get_by_label("Choose line 19"))
    page.keyboard.press("Enter")
    expect(argument(page, "a").locator(".tally")).to_have_text("not touched by this choice")
    tab_to(argument(page, "c").locator(".map"))
    for key in ("ArrowDown", "ArrowDown", "Shift+ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(argument(page, "c").locator(".readout")).to_have_text("c[1, 17]Written by program (0, 0) at line 19")


def test_markup_in_a_kernel_or_its_path_stays_text(visit, explain, tmp_path):
    markup = "</script><img src=x><b id='bold'>"
    (folder := tmp_path / "<b id='bold'>").mkdir()
    kernel = load_module(folder, f'@triton.jit\ndef kernel(n):\n    tl.device_assert(n > 2, "{markup}")').kernel
    page = visit(explain(kernel[(1,)], 0, format="html"))
    for part in ("#findings", "#source .code >> nth=-1"):
        expect(page.locator(part)).to_contain_text(markup)
    expect(page.locator("img, #bold")).to_have_count(0)
    expect(page.locator("header")).to_contain_text("ended with status 1")


def test_a_summary_says_that_it_is_one(visit, explain, tmp_path):
    source = "@triton.jit\ndef rows(out):\n    tl.store(out + tl.program_id(0) * 16 + tl.arange(0, 16), 1)"
    rows, out = load_module(tmp_path, source).rows, np.zeros((65535, 16), np.int8)
    page = visit(explain(lambda: [rows[(programs,)](out) for programs in (65535, 1, 1, 1)], format="html"))
    expect(page.locator("#about")).to_contain_text("Summarised: 3 of 4 launches have maps")
    expect(argument(page, "out")).to_contain_text("Summarised")
    argument(page, "out").get_by_label("Element", exact=True).fill("40000, 3")
    expect(argument(page, "out").locator(".readout")).to_contain_text("some of programs 40000 to 40015")
    page.select_option("#launch", index=1)
    expect(argument(page, "out")).not_to_contain_text("Summarised")


def test_check_gives_a_page_of_findings_and_source(visit):
    page = visit(command("check", "--format", "html", "matmul.py", cwd=SCRIPTS).stdout)
    expect(page.locator("#source .finding")).to_contain_text("error[race]")
    expect(page.locator("#maps")).to_have_count(0)
