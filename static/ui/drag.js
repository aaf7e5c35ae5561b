/** Pointer dragging. */

const DRAG_THRESHOLD_PX = 4; // a smaller movement is still a click

/**
 * Calls `onMove` with the offset from `downEvent`, and `onEnd` on release if the pointer moved. The
 * click that would follow a drag is suppressed.
 * @param {PointerEvent} downEvent
 * @param {(dx: number, dy: number) => void} onMove
 * @param {() => void} [onEnd]
 */
export function startDrag(downEvent, onMove, onEnd) {
  if (downEvent.button !== 0) return;
  const controller = new AbortController();
  const { signal } = controller;
  let hasMoved = false;

  /** @param {PointerEvent} event */
  function handleMove(event) {
    if (event.pointerId !== downEvent.pointerId) return;
    const [dx, dy] = [event.clientX - downEvent.clientX, event.clientY - downEvent.clientY];
    if (!hasMoved && Math.hypot(dx, dy) < DRAG_THRESHOLD_PX) return;
    // Pointer capture also redirects the click to the root, which has no listener.
    if (!hasMoved) document.documentElement.setPointerCapture(downEvent.pointerId);
    hasMoved = true;
    onMove(dx, dy);
  }

  /** @param {PointerEvent} event */
  function handleRelease(event) {
    if (event.pointerId !== downEvent.pointerId) return;
    controller.abort();
    if (hasMoved) onEnd?.();
  }

  addEventListener("pointermove", handleMove, { signal });
  addEventListener("pointerup", handleRelease, { signal });
  addEventListener("pointercancel", handleRelease, { signal });
}
