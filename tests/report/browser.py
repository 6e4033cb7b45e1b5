"""What a page looks like in Chromium."""

# Text in a figure that covers other text or leaves the figure, and tables wider than the page.
_LAYOUT_FAULTS = """() => {
  const faults = [];
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map(
      text => [text.textContent, text.getBoundingClientRect()]);
    texts.forEach(([text, a], n) => {
      if (Math.max(frame.left - a.left, a.right - frame.right,
                   frame.top - a.top, a.bottom - frame.bottom) > 1.5)
        faults.push(`cut off: ${text}`);
      for (const [other, b] of texts.slice(n + 1))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
          faults.push(`overlap: ${text} | ${other}`);
    });
  }
  for (const table of document.querySelectorAll("table"))
    if (table.offsetWidth > document.body.clientWidth + 1) faults.push(`wide: ${table.className}`);
  return faults;
}"""
# A4 within the margins of page.css, in CSS pixels.
_PRINTED_WIDTH = 688


def troubles(browser, path):
    """Errors, requests for anything else, and layout faults on screen and in print."""
    found = []
    page = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
    page.on("console", lambda message: found.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: found.append(f"error: {error}"))
    page.on("request", lambda request: found.append(request.url))
    page.goto(path.as_uri())
    found.remove(path.as_uri())
    found += page.evaluate(_LAYOUT_FAULTS)
    page.set_viewport_size({"width": _PRINTED_WIDTH, "height": 900})
    page.emulate_media(media="print")
    found += page.evaluate(_LAYOUT_FAULTS)
    page.close()
    return list(dict.fromkeys(found))
