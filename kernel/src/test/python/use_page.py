"""Uses PAGE, the quick start's repair, in narrow and wide windows and by keyboard."""

import sys
from pathlib import Path

from browsing import browser, expect

PANELS = """plot => [...plot.querySelectorAll(".nsewdrag")]
    .map(area => area.getBoundingClientRect().toJSON())"""
CUT_OFF = """plot => {
    const frame = plot.getBoundingClientRect();
    const words = ".legendtext, .annotation-text, .gtitle, [class^=g-x] text, .xtick, .ytick";
    return [...plot.querySelectorAll(words)].filter(text => {
        const box = text.getBoundingClientRect();
        return box.width > 0 && (box.left < frame.left - 1 || box.right > frame.right + 1
            || box.top < frame.top - 1 || box.bottom > frame.bottom + 1);
    }).map(text => text.textContent);
}"""


def overlap(one, other):
    across = one["left"] < other["right"] and other["left"] < one["right"]
    return across and one["top"] < other["bottom"] and other["top"] < one["bottom"]


def plots_fit(page):
    for width in (400, 500, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function("""() => [...document.querySelectorAll(".js-plotly-plot")]
            .every(plot => plot.layout.width === plot.clientWidth)""")
        plots = page.locator(".js-plotly-plot").all()
        assert len(plots) >= 5
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for plot in plots:
            panels = plot.evaluate(PANELS)
            where = f"{plot.get_attribute('id')} at {width}"
            assert min(panel["width"] for panel in panels) >= 170, (where, panels)
            assert min(panel["height"] for panel in panels) >= 25, (where, panels)
            assert not any(overlap(a, b) for a in panels for b in panels if a is not b), where
            assert plot.evaluate(CUT_OFF) == [], (where, plot.evaluate(CUT_OFF))


def the_verdict_is_in_order(page):
    parts = ["It is your recipe", "Noise by cause", "1. mask-constant", "Fix.", "Self-check"]
    text = page.locator("#verdict").inner_text()
    assert sorted(parts, key=text.index) == parts
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("#verdict .copy").first.click()
    expect(page.locator("#verdict .copy").first).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith("A8W8.limitMasks(")


def the_filter_takes_words(page):
    rows = page.locator("#layer-table tbody tr:visible")
    for words, count in [("softmax ", 1), ("linear  QUERY", 1), ("mask-const", 1), ("scale=", 0)]:
        page.fill("#filter", words)
        expect(rows).to_have_count(count)
    page.check("#every-column")
    expect(rows).not_to_have_count(0)
    page.fill("#filter", "softmax")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    expect(page.locator("#filter")).to_have_value("softmax")
    expect(rows).to_have_count(1)
    expect(page.locator("#layer-table th.more").first).to_be_visible()


def the_graph_takes_the_keyboard(page):
    boxes = page.locator("#graph-picture [data-layer]")
    boxes.first.focus()
    page.keyboard.press("Tab")
    expect(boxes.nth(1)).to_be_focused()
    name = boxes.nth(1).locator("title").text_content().split()[0]
    page.keyboard.press("Enter")
    expect(page.locator("#layer-card b").first).to_contain_text(name)


address = Path(sys.argv[1]).resolve().as_uri()
with browser(address) as (page, problems):
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    for check in (
        plots_fit,
        the_verdict_is_in_order,
        the_filter_takes_words,
        the_graph_takes_the_keyboard,
    ):
        check(page)
        print("passed:", check.__name__, flush=True)
    print("problems:", problems)
