// Which part of the plane an element shows: fitted until the user drags, pinches or zooms.

const PADDING = 22;
const DRAG_PIXELS = 5;

export class Viewport {
  centre = { x: 0, y: 0 };
  scale = 1;
  width = 0;
  height = 0;
  wasDragged = false;
  #element;
  #redraw;
  #home = null;
  #homeScale = 1;
  #isFitted = true;
  #pointers = new Map();
  #frame = 0;

  constructor(element, redraw) {
    this.#element = element;
    this.#redraw = redraw;
    new ResizeObserver(() => this.#changed()).observe(element);
    element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => {
      this.#pointers.set(event.pointerId, event);
      this.wasDragged = false;
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => this.#drag(event));
    element.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
  }

  /** Set what "fit" means: these bounds, with a margin in the plane's units. */
  frame(bounds, margin) {
    this.#home = { ...bounds, margin };
    this.#changed();
  }

  reset() {
    this.#isFitted = true;
    this.#changed();
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.min(Math.max(this.scale * factor, this.#homeScale / 200), this.#homeScale * 1e5);
    const shift = 1 / this.scale - 1 / scale;
    this.scale = scale;
    this.#moveBy((x - this.width / 2) * shift, (y - this.height / 2) * shift);
  }

  reveal(point) {
    if (!this.holds(point, -PADDING)) this.#moveBy(point.x - this.centre.x, point.y - this.centre.y);
  }

  toScreen({ x, y }) {
    return [
      Math.round(((x - this.centre.x) * this.scale + this.width / 2) * 2) / 2,
      Math.round(((y - this.centre.y) * this.scale + this.height / 2) * 2) / 2,
    ];
  }

  holds(point, slack = PADDING) {
    const [x, y] = this.toScreen(point);
    return x > -slack && y > -slack && x < this.width + slack && y < this.height + slack;
  }

  #moveBy(right, down) {
    this.centre = { x: this.centre.x + right, y: this.centre.y + down };
    this.#isFitted = false;
    this.#changed();
  }

  #changed() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      ({ width: this.width, height: this.height } = this.#element.getBoundingClientRect());
      if (!this.#home || !this.width) return;
      if (this.#isFitted) this.#fit();
      // A fitted map lets a finger scroll the page past it; a zoomed one pans.
      this.#element.style.touchAction = this.#isFitted ? "pan-y" : "none";
      this.#redraw();
    });
  }

  #fit() {
    const { left, right, top, bottom, margin } = this.#home;
    this.centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
    this.scale = this.#homeScale = Math.min(
      (this.width - 2 * PADDING) / (right - left + 2 * margin),
      (this.height - 2 * PADDING) / (bottom - top + 2 * margin),
    );
  }

  // The bare wheel scrolls the page, unless the map has the focus. A touchpad's pinch arrives with Ctrl held.
  #wheel(event) {
    if (!event.ctrlKey && document.activeElement !== this.#element) return;
    event.preventDefault();
    this.#zoomAt(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 100, 0.25)), event);
  }

  #zoomAt(factor, { clientX, clientY }) {
    const box = this.#element.getBoundingClientRect();
    this.zoom(factor, clientX - box.left, clientY - box.top);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (!before || (!this.wasDragged && apart(event, before) < DRAG_PIXELS)) return;
    this.wasDragged = true;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (other) this.#zoomAt(apart(event, other) / (apart(before, other) || 1), other);
    else this.#moveBy((before.clientX - event.clientX) / this.scale, (before.clientY - event.clientY) / this.scale);
  }
}
