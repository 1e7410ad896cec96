const PAUSE_MS = 5000, PATIENCE_MS = 30000;
const find = document.getElementById("find");

function narrow() {
  if (!find) return;
  const wanted = find.value.trim().toLowerCase();
  for (const card of document.querySelectorAll(".card")) card.hidden = !card.textContent.toLowerCase().includes(wanted);
  document.getElementById("none").hidden = !wanted || !!document.querySelector(".card:not([hidden])");
}

async function refresh() {
  let isStale = false;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const focused = document.activeElement.getAttribute("href");
    const parts = page.querySelectorAll(".live");
    document.querySelectorAll(".live").forEach((old, place) => old.replaceWith(parts[place]));
    narrow();
    [...document.links].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  } catch {
    isStale = true;
  }
  document.getElementById("stale").hidden = !isStale;
  setTimeout(refresh, PAUSE_MS);
}

find?.addEventListener("input", narrow);
addEventListener("pageshow", narrow); // the browser fills the field in again on the way back
setTimeout(refresh, PAUSE_MS);
