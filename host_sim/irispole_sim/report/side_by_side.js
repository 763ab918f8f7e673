
for (const frame of document.querySelectorAll(".frame")) {
  drawFrame(frame.querySelector("svg"), JSON.parse(frame.querySelector("script").textContent));
}
