// Refreshes the figures each second. No event tells that the picture's stream has ended, so it is
// started again whenever the job or this page has been away.
const picture = document.querySelector("img");
const alarm = document.querySelector("p");
let isBroken = false;
let job = document.querySelector("dl").dataset.job;
let answered = Date.now();
picture.onerror = () => (isBroken = true);

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  try {
    // A relative URL would keep a login from the address bar, which fetch refuses.
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(5000) });
    const rows = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("dl");
    if (!rows) throw new Error(response.statusText);
    if (getSelection().isCollapsed) document.querySelector("dl").replaceWith(rows);
    isBroken ||= rows.dataset.job !== job || Date.now() - answered > 10000;
    if (isBroken) picture.src = `stream.mjpg?${Date.now()}`;
    [isBroken, job, answered] = [false, rows.dataset.job, Date.now()];
  } catch {
    isBroken = true;
  }
  alarm.hidden = !isBroken;
}
