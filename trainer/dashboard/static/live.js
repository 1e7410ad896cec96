const PAUSE_MS = 5000, PATIENCE_MS = 30000;

async function refresh() {
  let isStale = false;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const focused = document.activeElement.getAttribute("href");
    document.querySelector("main").replaceWith(page.querySelector("main"));
    [...document.links].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  } catch {
    isStale = true;
  }
  document.getElementById("stale").hidden = !isStale;
  setTimeout(refresh, PAUSE_MS);
}

setTimeout(refresh, PAUSE_MS);
