// Refreshes the figures each second, and starts the picture again when the job has been away.
const picture = document.querySelector("img");
const alarm = document.querySelector("p");
let isBroken = false;
picture.onerror = () => (isBroken = true);

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  try {
    // A relative URL would keep a login from the address bar, which fetch refuses.
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(5000) });
    const rows = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("dl");
    if (!rows) throw new Error(response.statusText);
    if (getSelection().isCollapsed) document.querySelector("dl").replaceWith(rows);
    if (isBroken) picture.src = `stream.mjpg?${Date.now()}`;
    isBroken = false;
  } catch {
    isBroken = true;
  }
  alarm.hidden = !isBroken;
}
