"""User actions and accessibility assertions shared by the page tests."""

from tests.page import screen


def run_palette_entry(page, query):
    """Runs the palette's first match for `query`."""
    screen.wait_for_graph(page)
    page.keyboard.press("Control+k")
    page.get_by_role("combobox", name="Command palette").fill(query)
    page.keyboard.press("Enter")


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def assert_accessible(page):
    assert screen.list_accessibility_violations(page) == []


def assert_fits_phone(page, container):
    """At a phone's width, `container` and the top bar fit the screen."""
    size = page.viewport_size
    page.set_viewport_size(screen.PHONE)
    for element in (container, page.locator(".top-bar")):
        page.wait_for_function(
            """(part) => part.getBoundingClientRect().right <= innerWidth
              && part.scrollWidth <= part.clientWidth""",
            arg=element.element_handle(),
        )
    assert_accessible(page)
    page.set_viewport_size(size)
