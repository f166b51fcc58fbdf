"""Reads PAGE, the report on many_faults.py, in a narrow and a wide window."""

import sys
from pathlib import Path

from browsing import browser, expect

GRAPH_SCALE = "svg => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width"

address = Path(sys.argv[1]).resolve().as_uri()
with browser(address) as (page, problems):
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    recipes = page.locator("#verdict .recipe").all_text_contents()
    for width in (400, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        for recipe, button in zip(recipes, page.locator("#verdict .copy").all(), strict=True):
            button.click()
            expect(button).to_have_text("Copied")
            assert page.evaluate("navigator.clipboard.readText()") == recipe
        scale = page.locator("#graph-picture svg").evaluate(GRAPH_SCALE)
        assert scale > 0.75, f"at {width}, the graph's text has shrunk to {scale:.0%}"

    labels = page.locator("#verdict .js-plotly-plot text").all_text_contents()
    for number in range(1, len(recipes) + 1):
        assert any(label.startswith(f"{number}. ") for label in labels), (number, labels)
    print("findings:", len(recipes))
    print("outputs:", page.locator("#verdict").inner_text().count("worst in sample"))
    print("problems:", problems)
