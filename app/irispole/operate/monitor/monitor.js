
const [POLL_MS, RETRY_MS, PATIENCE_MS] = [100, 1000, 4000];
const $ = (selector) => document.querySelector(selector);
const figure = (value) => String(Number(value.toPrecision(3)));
const focusText = (value) => (value ? figure(value) : "unknown");
const ago = (s) => (s < 2 ? "just now" : s < 120 ? `${Math.floor(s)} s ago` : `${Math.floor(s / 60)} min ago`);

// The token leaves the address bar, where it would be seen, shared and kept in the history.
// It may be typed in either case, with spaces, hyphens or nothing between its groups.
function takeToken(text) {
  const letters = text.toLowerCase().replace(/^.*#|[^a-z0-9]/g, "");
  if (letters) Object.assign(sessionStorage, { token: letters.match(/.{1,4}/g).join("-"), accepted: "" });
  history.replaceState(null, "", location.pathname);
}

function ask(path, method = "GET") {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  return fetch(path, { method, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
}

// Leaves what has not changed alone, so that it does not flicker and its text can be selected.
function setChildren(parent, children) {
  children.forEach((child, i) => {
    if (!parent.children[i]) parent.append(child);
    else if (!parent.children[i].isEqualNode(child)) parent.children[i].replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function drawMeter(id, { value = null, mark = null, good = null, label = "", top, text }) {
  const [meter, percent] = [$(id), (v) => `${100 * Math.min(v / top, 1)}%`];
  const [fill, held, range] = [".fill", ".mark", ".range"].map((name) => meter.querySelector(name));
  meter.querySelector("span").textContent = text;
  fill.hidden = value === null;
  fill.className = `fill ${good && (value < good[0] || value > good[1]) ? "warn" : "good"}`;
  fill.style.width = percent(value);
  held.hidden = mark === null;
  held.style.left = percent(mark);
  range.style.visibility = good ? "" : "hidden";
  if (good) Object.assign(range.style, { marginLeft: percent(good[0]), width: percent(Math.min(good[1], top) - good[0]) });
  range.firstChild.textContent = label;
}

function drawMeters({ now, peak, limit }, eye) {
  drawMeter("#focus", {
    value: now, mark: peak, top: Math.max(3 * limit, 1.1 * peak),
    good: [limit, Infinity], label: "sharp",
    text: peak === null ? "–" : `${now === null ? "no eye" : focusText(now)} · peak ${focusText(peak)}`,
  });
  drawMeter("#level", {
    value: eye?.level, good: eye?.levels, label: "good", top: 255, text: eye ? `${Math.round(eye.level)} of 255` : "–",
  });
  drawMeter("#clipped", {
    value: eye?.clipped, good: eye && [0, eye.most_clipped], label: "glints only", top: 0.25,
    text: eye ? `${Math.round(100 * eye.clipped)}% of the iris` : "–",
  });
}

function visitRow({ image, age_s, tone, verdict, focus, level }) {
  const measures = focus === null ? "" : ` · focus ${focusText(focus)} · brightness ${Math.round(level)}`;
  const picture = Object.assign(element("img", "picture"), { src: image, alt: "" });
  return element("li", tone, picture, element("p", "", element("b", "", verdict), element("small", "", ago(age_s) + measures)));
}

function draw({ advice, frame, focus, eye, visits, health }) {
  setChildren($("#advice"), advice.map(({ tone, title, text }) => element("li", `notice ${tone}`, element("b", "", title), text)));
  drawFrame($("#camera svg"), frame ?? { image: "data:,", size: [1, 1], eyes: [] });
  drawMeters(focus, eye);
  $("#eye img").hidden = !eye;
  $("#eye img").src = eye?.image ?? "data:,";
  $("#eye small").textContent = eye ? `${eye.name}, focus ${focusText(eye.focus)}, ${ago(eye.age_s)}` : "None yet";
  setChildren($("#visits ul"), visits.length ? visits.map(visitRow) : [element("li", "dim", "None yet")]);
  setChildren($("#health dl"), health.map(({ name, value, tone }) => element("div", "", element("dt", "", name), element("dd", tone, value))));
}

function setLink(tone, textContent) {
  if ($("#link").textContent !== textContent) Object.assign($("#link"), { className: `chip ${tone}`, textContent });
  $("#view").classList.toggle("stale", tone === "bad");
}

function refuse() {
  const [chip, text] = sessionStorage.accepted
    ? ["New token needed", "The monitor was started again. Open the new link that it printed, or enter its new token."]
    : sessionStorage.token ? ["Wrong token", "That is not the token. Check it against the printed link."] : ["Token needed", ""];
  setLink("warn", chip);
  if ($("#refusal").textContent !== text) Object.assign($("#refusal"), { textContent: text, hidden: !text });
}

function loseLink() {
  setLink("bad", "Connection lost");
  setChildren($("#advice"), []);
  $("#lost").hidden = false;
}

// Returns how long to wait. One request at a time, so a slow link just sees fewer frames.
async function refresh() {
  const token = sessionStorage.token;
  const response = await ask("state");
  const refused = response.status === 403;
  const state = refused ? null : await response.json();
  if (token !== sessionStorage.token) return 0; // the answer is about an older one
  [$("#entry").hidden, $("#view").hidden, $("#lost").hidden] = [!refused, refused, true];
  if (refused) {
    refuse();
    return RETRY_MS;
  }
  sessionStorage.accepted = "yes";
  $("#entry").reset();
  draw(state);
  if (state.fault) setLink(state.fault.tone, state.fault.title);
  else setLink("good", state.replayed ? `Replay of ${state.replayed}` : "Live");
  return POLL_MS;
}

async function poll() {
  let waitMs = RETRY_MS;
  try {
    if (!document.hidden) waitMs = await refresh();
  } catch {
    loseLink();
  }
  setTimeout(poll, waitMs);
}

$("#entry").onsubmit = (event) => {
  event.preventDefault();
  takeToken($("#token").value);
};
$("#reset").onclick = () => ask("reset", "POST").catch(loseLink);
window.onhashchange = () => takeToken(location.hash);
takeToken(location.hash);
poll();
