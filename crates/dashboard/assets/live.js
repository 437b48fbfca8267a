// Keeps a page current: it fetches the page again, and carries over what has changed. It makes no markup of its own.

const REFRESH_MS = 2000;
const TYPING_MS = 120;
/** Longer than the server lets a request wait. */
const PATIENCE_MS = 30_000;
const LOST = "The connection to muster dashboard is lost, so this may be out of date. Trying again.";

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
const pause = /** @type {HTMLButtonElement} */ (document.getElementById("pause"));

let request = new AbortController();
let timer = 0;
let isPaused = false;

/**
 * Changes as little as it can, so that scroll positions and selected text stay.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 * @returns {void}
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element && old.nodeName === fresh.nodeName)) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  for (const [index, child] of freshes.entries()) {
    const counterpart = olds[index];
    if (counterpart) morph(counterpart, child);
    else old.append(child);
  }
  for (const surplus of olds.slice(freshes.length)) surplus.remove();
}

/**
 * The keyboard stays on its link, wherever that has moved.
 * @param {Element} old
 * @param {Element} fresh
 * @returns {void}
 */
function update(old, fresh) {
  const target = old.contains(document.activeElement) ? document.activeElement?.getAttribute("href") : null;
  morph(old, fresh);
  if (target && document.activeElement?.getAttribute("href") !== target) {
    [...old.querySelectorAll("a")].find((link) => link.getAttribute("href") === target)?.focus({ preventScroll: true });
  }
}

/**
 * @param {Document} page
 * @returns {void}
 */
function show(page) {
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (!old) {
      // What was loaded first was a failure.
      location.reload();
      return;
    }
    update(old, fresh);
  }
}

/**
 * @param {string} text
 * @param {boolean} isStale
 * @returns {void}
 */
function tell(text, isStale) {
  // A screen reader reads out each change.
  if (notice.textContent !== text) notice.textContent = text;
  document.body.classList.toggle("stale", isStale);
}

/**
 * @param {"jobs"} [part]
 * @returns {Promise<void>}
 */
async function refresh(part) {
  const [own, started, address] = [(request = new AbortController()), performance.now(), new URL(location.href)];
  if (part) address.searchParams.set("part", part);
  try {
    const reply = await fetch(address, { signal: AbortSignal.any([own.signal, AbortSignal.timeout(PATIENCE_MS)]) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    tell(page.getElementById("notice")?.textContent ?? LOST, !reply.ok);
    show(page);
  } catch {
    if (own.signal.aborted) return;
    tell(LOST, true);
  }
  // A slow cluster is asked less often.
  schedule(Math.max(REFRESH_MS, Math.min(3 * (performance.now() - started), 5 * REFRESH_MS)));
}

/**
 * Takes the place of whatever was due or under way. A page that nobody looks at asks nothing.
 * @param {number} delay
 * @param {"jobs"} [part]
 * @returns {void}
 */
function schedule(delay, part) {
  request.abort();
  clearTimeout(timer);
  if (part || !(isPaused || document.hidden)) timer = setTimeout(() => void refresh(part), delay);
}

/**
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function search(form) {
  const fields = [...new FormData(form)].filter(([, value]) => value !== "").map(([name, value]) => [name, String(value)]);
  history.replaceState(null, "", `/?${new URLSearchParams(fields)}`);
  schedule(TYPING_MS, "jobs");
}

const form = document.querySelector("form");
for (const type of ["input", "submit"]) {
  form?.addEventListener(type, (event) => {
    event.preventDefault();
    search(form);
  });
}

document.addEventListener("keydown", (event) => {
  const field = document.getElementById("search");
  if (field && event.key === "/" && event.target !== field && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    field.focus();
  }
});

pause.hidden = false;
pause.addEventListener("click", () => {
  isPaused = !isPaused;
  pause.textContent = isPaused ? "Resume updates" : "Pause updates";
  schedule(0);
});

document.addEventListener("visibilitychange", () => schedule(0));
schedule(REFRESH_MS);
