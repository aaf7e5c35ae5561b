"""Locators and geometry helpers for the page."""

from tests.support.browser import load_axe

PHONE = {"width": 390, "height": 780}


def find_node(page, agent):
    return page.locator(f'.node[data-agent="{agent}"]')


def find_window(page, agent):
    return page.get_by_role("dialog", name=agent, exact=True)


def find_taskbar_button(page, agent):
    return page.get_by_role("group", name="Windows").get_by_role("button", name=agent)


def wait_for_graph(page):
    """Waits for the graph to be drawn, and to finish its transition."""
    page.locator(".node").first.wait_for(state="attached")
    page.wait_for_function("() => !document.querySelector('.scene').getAnimations().length")


def get_node_boxes(page):
    """The bounding box of each node, by agent."""
    wait_for_graph(page)
    return page.locator(".node").evaluate_all(
        """(nodes) => Object.fromEntries(nodes.map((node) =>
          [node.dataset.agent, node.querySelector(".node-card").getBoundingClientRect().toJSON()]
        ))"""
    )


def do_boxes_overlap(a, b):
    return all(
        a[axis] < b[axis] + b[size] and b[axis] < a[axis] + a[size]
        for axis, size in (("x", "width"), ("y", "height"))
    )


def is_inside(inner, outer):
    return all(
        outer[axis] <= inner[axis] and inner[axis] + inner[size] <= outer[axis] + outer[size]
        for axis, size in (("x", "width"), ("y", "height"))
    )


def get_desktop_box(page):
    return page.locator(".desk").bounding_box()


def drag(page, box, dx, dy):
    """Drags from the center of `box` by (`dx`, `dy`)."""
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + dx, y + dy, steps=3)
    page.mouse.up()


def list_accessibility_violations(page):
    """Everything that axe-core finds, however minor."""
    load_axe(page)
    return page.evaluate(
        """async () => {
          const {violations} = await axe.run({resultTypes: ["violations"], preload: false});
          return violations.flatMap(({id, nodes}) =>
            nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`));
        }"""
    )
