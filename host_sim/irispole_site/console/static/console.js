"use strict";

const LIVE_MS = 1000, TYPING_MS = 120, PATIENCE_MS = 8000;
let newestRequest = 0;

// Replaces one part of the page with the same part of a newer page. The server has escaped its text.
async function refresh(id, url) {
  const request = ++newestRequest;
  let response, text;
  try {
    response = await fetch(url, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(PATIENCE_MS) });
    text = await response.text();
  } catch {
    response = null;
  }
  if (request !== newestRequest) return;
  document.getElementById("offline").hidden = response !== null && response.status < 500;
  if (response?.redirected) return location.assign(response.url);  // as when the login has ended
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(id);
  const old = document.getElementById(id);
  if (fresh && !fresh.isEqualNode(old)) old.replaceWith(fresh);
}

async function keepLive() {
  const part = document.querySelector("[data-live]");
  if (!part) return;
  if (!document.hidden) await refresh(part.id, location.href);
  setTimeout(keepLive, LIVE_MS);
}
setTimeout(keepLive, LIVE_MS);

for (const form of document.querySelectorAll("[data-search]")) {
  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
      refresh(form.dataset.search, location.href);
    }, TYPING_MS);
  });
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.addEventListener("click", () => document.getElementById(button.dataset.opens).showModal());
}

// A second tap must not send a form twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.submitter?.formMethod === "dialog") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => { form.ariaBusy = null; }));
