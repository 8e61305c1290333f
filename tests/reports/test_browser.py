import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

import fedspeak

MARKUP = '</script><img src=x id="injected"><b>B</b>'
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_reports_open_offline_on_a_phone_and_markup_stays_text(small_study, tmp_path):
    lasting = small_study.returns["asset"].value_counts().index[0]
    returns = small_study.returns.replace({"asset": {lasting: MARKUP}}).sort_values(
        ["date", "asset"], ignore_index=True
    )
    documents = small_study.documents.assign(
        text=small_study.documents["text"].str.replace(".", f" {MARKUP}.")
    )

    def marked(view):
        return {MARKUP: view.date.month}

    study, out = replace(small_study, returns=returns, documents=documents), tmp_path / "run"
    result = fedspeak.run(
        study, out, model="rf:n_estimators=3", features=["financial", "text", marked], strategies="top:99"
    )
    fedspeak.explain(result, asset=MARKUP)
    fedspeak.sweep(result, "top:2..8/2", cost_bps="0..20/10")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page, noise = browser.new_page(viewport={"width": 390, "height": 800}, offline=True), []
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(str(error)))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:")) or noise.append(request.url)
        )
        for name in ("sweep.html", "report.html"):
            page.goto((out / name).as_uri())
            assert page.locator(".chart.js-plotly-plot").count() == page.locator(".chart").count() > 2
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            assert "SIMULATED" in page.locator(".banner").inner_text()
        assert page.locator("h2").first.inner_text() == "Verdict"
        assert page.locator("#injected").count() == 0
        for place in ("td", "blockquote", "figcaption", "svg text"):
            assert page.locator(place, has_text=MARKUP).count() > 0
        assert noise == []
