// The page's styles do the drawing. This sets their variables: the zoom, and the centre as a
// share of the picture, so that a resized or printed page needs no redrawing.
const viewer = document.querySelector(".viewer");
const one = (selector) => viewer.querySelector(selector);
const all = (selector) => [...viewer.querySelectorAll(selector)];
const stage = one(".stage"), swipe = one(".swipe"), readout = one(".readout");
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const shown = (selector) => one(`.view:not([hidden]) ${selector}`);
const fingers = new Map();
let zoom = 1, x = 0.5, y = 0.5;

function sizes() {
  const world = shown(".world"), box = stage.getBoundingClientRect();
  return { box, width: world.offsetWidth * zoom, height: world.offsetHeight * zoom };
}

function draw() {
  const { box, width, height } = sizes();
  if (!width) return;
  const keptIn = (centre, half) => (half >= 0.5 ? 0.5 : clamp(centre, half, 1 - half));
  x = keptIn(x, box.width / width / 2);
  y = keptIn(y, box.height / height / 2);
  const { metres, pixels, dots } = one(".view:not([hidden])").dataset, whole = metres || pixels;
  const most = (whole * Math.min(140, box.width / 4)) / width;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = power * ([5, 2].find((digit) => digit * power <= most) ?? 1);
  const [unit, size] = !metres ? ["px", 1] : length >= 1000 ? ["km", 1000] : length >= 1 ? ["m", 1] : ["cm", 0.01];
  shown(".scale span").textContent = `${+(length / size).toPrecision(1)} ${unit}`;
  for (const [name, value] of Object.entries({ zoom, x, y, bar: (length / whole) * zoom })) {
    stage.style.setProperty(`--${name}`, value);
  }
  stage.classList.toggle("zoomed", zoom > 1);
  stage.classList.toggle("magnified", width > dots);
}

function offCentre(point) {
  const { box, width, height } = sizes();
  return [(point.clientX - box.x - box.width / 2) / width, (point.clientY - box.y - box.height / 2) / height];
}

function zoomBy(factor, point) {
  const [across, down] = point ? offCentre(point) : [0, 0], before = zoom;
  zoom = clamp(zoom * factor, 1, 32);
  x += across * (1 - before / zoom);
  y += down * (1 - before / zoom);
  draw();
}

function panBy(right, down) {
  const { width, height } = sizes();
  x -= right / width;
  y -= down / height;
  draw();
}

function swipeTo(percent) {
  const value = clamp(percent, 0, 100);
  stage.style.setProperty("--swipe", value);
  swipe.setAttribute("aria-valuenow", Math.round(value));
}

// Names the colour under the pointer, for readers who cannot match it to the key.
const probe = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
function identify(point) {
  const picture = shown(".pane img:not([hidden])"), [across, down] = offCentre(point);
  probe.clearRect(0, 0, 1, 1);
  probe.drawImage(picture, -Math.floor((x + across) * picture.naturalWidth), -Math.floor((y + down) * picture.naturalHeight));
  const [red, green, blue, opacity] = probe.getImageData(0, 0, 1, 1).data;
  const colour = `rgb(${red}, ${green}, ${blue})`;
  const entries = all(".legend:not([hidden]) .swatch").filter((swatch) => opacity && swatch.style.backgroundColor === colour);
  readout.textContent = entries.map((swatch) => swatch.parentNode.textContent).join(" or ");
}

function choose() {
  const layer = one(".layers :checked").value, view = one("select")?.selectedIndex ?? 0;
  all("[data-layer]").forEach((part) => (part.hidden = part.dataset.layer !== layer));
  all(".view").forEach((part, number) => (part.hidden = number !== view));
  readout.textContent = "";
  draw();
}

stage.addEventListener("pointerdown", (event) => {
  if (event.button || event.target.closest("button")) return;
  (event.target.closest(".swipe") ?? stage).setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, event);
  identify(event);
});
stage.addEventListener("pointermove", (event) => {
  const before = fingers.get(event.pointerId);
  if (!before) return identify(event);
  const other = [...fingers.values()].find((finger) => finger !== before), { box } = sizes();
  fingers.set(event.pointerId, event);
  if (!other && swipe?.hasPointerCapture(event.pointerId)) return swipeTo((100 * (event.clientX - box.x)) / box.width);
  if (!other) return panBy(event.clientX - before.clientX, event.clientY - before.clientY);
  const reach = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
  zoomBy(reach(event) / reach(before), other);
});
for (const end of ["pointerup", "pointercancel"]) stage.addEventListener(end, (event) => fingers.delete(event.pointerId));
stage.addEventListener("dblclick", (event) => event.target.closest("button") || zoomBy(2, event));
// A wheel that only passes over the map goes on scrolling the page.
stage.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !stage.contains(document.activeElement)) return;
  event.preventDefault();
  zoomBy(2 ** clamp(-event.deltaY / (event.deltaMode ? 6 : 200), -1, 1), event);
}, { passive: false });
stage.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
  if (step && event.target === swipe) swipeTo(+swipe.getAttribute("aria-valuenow") + 5 * (step[1] - step[0]));
  else if (step) panBy(80 * step[0], 80 * step[1]);
  else if (factor !== undefined) zoomBy(factor);
  else return;
  event.preventDefault();
});
all(".zoom button").forEach((button) => button.addEventListener("click", () => zoomBy(+button.value)));
one(".layers").addEventListener("change", choose);
one("select")?.addEventListener("change", () => { zoom = 1; choose(); });
one("[type=range]")?.addEventListener("input", (event) => stage.style.setProperty("--opacity", event.target.value / 100));
new ResizeObserver(draw).observe(stage);
choose();
