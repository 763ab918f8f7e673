
const LEAST_DRAG_PX = 10;
const seekers = new Map(); // by episode: shows the frame nearest to a number

// Builds an episode when it is first opened, so that a long report costs nothing until then.
function wire(episode) {
  if (!episode.open) return;
  const body = episode.querySelector("template");
  body?.replaceWith(body.content);
  const data = episode.querySelector("script");
  if (!data) return;
  const frames = JSON.parse(data.textContent);
  data.remove();
  const [picture, timeline, slider] = [".frame", ".timeline", "input"].map((name) => episode.querySelector(name));
  const [first, count] = [timeline.dataset.first, timeline.dataset.count].map(Number);

  function show(index) {
    const frame = frames[index];
    slider.value = index;
    drawFrame(picture, frame);
    picture.querySelector("g").append(...frame.truth.map(([cx, cy, r]) => shape("circle", { cx, cy, r })));
    for (const end of ["x1", "x2"]) {
      timeline.querySelector(".cursor").setAttribute(end, `${(100 * (frame.frame - first + 0.5)) / count}%`);
    }
    episode.querySelector("output").textContent = `Frame ${frame.frame}, at ${frame.time_s.toFixed(2)} s`;
    const notes = frame.eyes.length ? frame.eyes : [{ tone: "weak", text: "No candidate" }];
    episode.querySelector(".caption ul").replaceChildren(...notes.map((note) => element("li", `dot ${note.tone}`, note.text)));
    showEyes(episode, frame.frame);
  }

  function seek(number) {
    const distances = frames.map(({ frame }) => Math.abs(frame - number));
    show(distances.indexOf(Math.min(...distances)));
  }

  // The arrow keys go on from wherever a click went.
  function pick(number) {
    seek(number);
    slider.focus({ preventScroll: true });
  }

  slider.oninput = () => show(slider.valueAsNumber);
  onScrub(timeline, (share) => pick(first + count * share - 0.5));
  for (const tab of episode.querySelectorAll("button")) tab.onclick = () => pick(Number(tab.dataset.frame));
  seekers.set(episode, seek);
  seek(Number(episode.dataset.frame));
}

// A crop is only ever shown beside the picture that it was cut from.
function showEyes(episode, number) {
  for (const stack of episode.querySelectorAll(".stack")) {
    const shown = stack.querySelector(`[data-eye="${number}"]`) ?? stack.querySelector(".absent");
    for (const layer of stack.children) layer.classList.toggle("shown", layer === shown);
  }
  for (const tab of episode.querySelectorAll("button")) tab.setAttribute("aria-pressed", Number(tab.dataset.frame) === number);
}

// A click, a tap or a sideways drag. A finger that only scrolls the page changes nothing.
function onScrub(chart, report) {
  let start = null;
  let dragging = false;
  function follow(event) {
    const { left, width } = chart.getBoundingClientRect();
    report((event.clientX - left) / width);
  }
  chart.onpointerdown = (event) => {
    [start, dragging] = [event, event.pointerType === "mouse"];
  };
  chart.onpointermove = (event) => {
    if (!start || !event.buttons) return;
    const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY].map(Math.abs);
    dragging ||= across > LEAST_DRAG_PX && across > down;
    if (dragging) follow(event);
  };
  chart.onpointerup = chart.onpointercancel = () => (start = null);
  chart.onclick = follow;
}

function reveal(hash, frame) {
  const target = document.getElementById(hash.slice(1));
  if (!target?.matches(".episode")) return;
  target.open = true;
  wire(target);
  if (frame) seekers.get(target)?.(Number(frame));
}

for (const episode of document.querySelectorAll(".episode")) {
  episode.ontoggle = () => wire(episode);
  wire(episode);
}
for (const link of document.querySelectorAll("a[href^='#episode']")) link.onclick = () => reveal(link.hash, link.dataset.frame);
window.onhashchange = () => reveal(location.hash);
reveal(location.hash);
