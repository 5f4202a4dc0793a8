// The whole page with the outlines of its lines, on which a missed line can be drawn.

const byId = (id) => document.getElementById(id);
const ZOOM_STEP = 1.5, MOST_ZOOM = 8;

export class Scan {
  #paper = byId("paper");
  #polygons = new Map(); // By the key of their line.
  #number = null;
  #size = null;
  #zoom = 1;
  #corner = null; // Where a drag began.

  /** `onPick` gets the key of a line that was clicked, and `onDraw` a box in the page's pixels. */
  constructor(onPick, onDraw) {
    this.onPick = onPick;
    byId("zoom-in").addEventListener("click", () => this.#setZoom(this.#zoom * ZOOM_STEP));
    byId("zoom-out").addEventListener("click", () => this.#setZoom(this.#zoom / ZOOM_STEP));
    byId("draw").addEventListener("click", () => this.setDrawing(!this.isDrawing));
    this.#paper.addEventListener("pointerdown", (event) => {
      if (!this.isDrawing) return;
      this.#corner = this.#point(event);
      this.#paper.setPointerCapture(event.pointerId);
    });
    this.#paper.addEventListener("pointermove", (event) => this.#corner && this.#showBox(this.#box(event)));
    this.#paper.addEventListener("pointerup", (event) => {
      if (!this.#corner) return;
      const box = this.#box(event);
      this.setDrawing(false);
      onDraw(box);
    });
  }

  get isDrawing() {
    return this.#paper.classList.contains("drawing");
  }

  setDrawing(isDrawing) {
    this.#corner = null;
    this.#showBox({ left: 0, top: 0, right: 0, bottom: 0 });
    this.#paper.classList.toggle("drawing", isDrawing);
    byId("draw").setAttribute("aria-pressed", isDrawing);
  }

  show({ number, size, outlines }) {
    byId("scan").hidden = !size;
    if (!size) return;
    if (number !== this.#number) { // A new element, since the old one would show its page until this has loaded.
      const image = Object.assign(new Image(), { alt: "The whole page", src: `sheets/${number}/page.jpg` });
      this.#paper.querySelector("img").replaceWith(image);
    }
    [this.#number, this.#size] = [number, size];
    this.#paper.style.setProperty("--aspect", size[0] / size[1]);
    this.#paper.querySelector("svg").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    this.#polygons = new Map(Object.entries(outlines).map(([key, points]) => [key, this.#polygon(key, points)]));
    this.#paper.querySelector("g").replaceChildren(...this.#polygons.values());
  }

  mark(rows, current) {
    for (const row of rows) {
      const polygon = this.#polygons.get(row.line.key);
      polygon?.setAttribute("data-state", row.line.state);
      polygon?.classList.toggle("current", row === current);
    }
  }

  revealCurrent() {
    this.#paper.querySelector(".current")?.scrollIntoView({ block: "center", inline: "nearest" });
  }

  #polygon(key, points) {
    const polygon = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
    polygon.setAttribute("points", points.join(" "));
    polygon.addEventListener("click", () => this.onPick(key));
    return polygon;
  }

  #setZoom(zoom) {
    this.#zoom = Math.min(Math.max(zoom, 1), MOST_ZOOM);
    this.#paper.style.setProperty("--zoom", this.#zoom);
    this.revealCurrent();
  }

  #point({ clientX, clientY }) {
    const { x, y, width, height } = this.#paper.getBoundingClientRect();
    return [((clientX - x) / width) * this.#size[0], ((clientY - y) / height) * this.#size[1]];
  }

  #box(event) {
    const [[x, y], [x0, y0]] = [this.#point(event), this.#corner];
    return { left: Math.min(x, x0), top: Math.min(y, y0), right: Math.max(x, x0), bottom: Math.max(y, y0) };
  }

  #showBox({ left, top, right, bottom }) {
    const attributes = { x: left, y: top, width: right - left, height: bottom - top };
    for (const each of Object.entries(attributes)) this.#paper.querySelector("rect").setAttribute(...each);
  }
}
