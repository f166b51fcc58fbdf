"""Uses an HTML report as a reader would: PAGE TEXT, where TEXT is in a module's name."""

import sys
from pathlib import Path

from browsing import browser, expect

address, name = Path(sys.argv[1]).resolve().as_uri(), sys.argv[2]

with browser(address) as (page, problems):
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    expect(page.locator("#verdict .scatterlayer .point").first).to_be_attached()
    expect(page.locator("#samples .heatmaplayer image").first).to_be_attached()

    rows = page.locator("#layer-table tbody tr")
    column = page.locator("#layer-table th").all_text_contents().index("F-D SQNR")
    page.locator("#layer-table th").nth(column).click()
    cells = [row.locator("td").nth(column).text_content() for row in rows.all()]
    figures = [float(cell) for cell in cells if cell]
    print("sorted:", len(set(figures)) > 2 and figures == sorted(figures))

    page.fill("#filter", name)
    page.locator("#layer-table tbody tr:visible").first.click()
    expect(page.locator("#layer-card")).to_contain_text(name)
    expect(page.locator("#layer-plot .gtitle")).to_contain_text(name)
    page.locator("#graph-picture g[data-layer]").first.click()
    for view in ("#layers", "#modules", "#graph-picture"):
        expect(page.locator(view)).to_contain_text(name)
    print("images:", page.locator("img").count())
    print("problems:", problems)
