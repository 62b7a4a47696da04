// Comforts only: every screen works without this script.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    if (event.target.matches?.(selector)) handle(event.target, event);
  });

// The cookie has the token now, so keep it out of the history and of bookmarks.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// Start at the first error, or at what there is to check.
const start = all("p.error")[0] ?? all("[data-start]").at(-1);
if (start) {
  (all(".field [aria-invalid]")[0] ?? start).focus({ preventScroll: true });
  start.scrollIntoView({ block: start.matches("p") ? "center" : "start" });
}

// A field such as data-when="question above" shows only with that choice.
function showChosen() {
  for (const part of all("[data-when]")) {
    const [name, ...values] = part.dataset.when.split(" ");
    part.hidden = !values.includes(part.closest("form").elements[name].value);
  }
}
showChosen();
on("change", "input", showChosen);

// Progress, while the next page is on its way. A download brings no next page.
let timer;
function showBusy(isBusy) {
  const busy = document.getElementById("busy");
  clearTimeout(timer);
  busy.hidden = true;
  if (isBusy) timer = setTimeout(() => (busy.hidden = false), 500);
}
let isSent = false;
on("submit", "form", () => showBusy((isSent = true)));
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], .skip)");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) showBusy(true);
});
addEventListener("pageshow", () => showBusy((isSent = false)));

// Typed results are the one thing here that cannot be pasted or uploaded again.
addEventListener("beforeunload", (event) => {
  if (isSent || !all(".typing input").some((input) => input.value)) return;
  showBusy(false);
  event.preventDefault();
});

// A part that is slow to work out takes the place of the link to it.
all("a[data-fetch]").forEach(async (link) => {
  const place = link.parentElement;
  place.ariaLive = "polite";
  place.textContent = "Working it out…";
  const answer = await fetch(link.href).catch(() => null);
  if (answer?.ok) place.innerHTML = await answer.text();
  else place.replaceChildren(link);
});

// The server answers when the job is over, or after a moment with the time so far.
all("[data-progress]").forEach(async (clock) => {
  while (clock.textContent) {
    const answer = await fetch(clock.dataset.progress).catch(() => null);
    clock.textContent = answer?.ok ? await answer.text() : "";
  }
  location.reload();
});

on("change", "input[type=file]", (input) => {
  const isLarge = input.files[0]?.size > Number(input.dataset.most);
  input.setCustomValidity(isLarge ? input.dataset.problem : "");
  input.reportValidity();
});
on("click", "[data-print]", () => print());
on("click", "[data-choose-waiting]", () => {
  for (const box of all(".well.pending input")) box.checked = true;
});

// Wells behave like the cells of a spreadsheet, and are one stop for the Tab key.
const wells = all(".well input");
wells.forEach((input, index) => (input.tabIndex = index ? -1 : 0));
on("focusin", ".well input", (input) => {
  for (const other of wells) other.tabIndex = other === input ? 0 : -1;
  all("[data-hint]")[0].textContent = input.getAttribute("aria-label");
});

function cellBeside(input, down, right) {
  const cell = input.closest("td");
  const row = cell.closest("table").rows[cell.parentElement.rowIndex + down];
  return row?.cells[cell.cellIndex + right];
}

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
on("keydown", ".well input", (input, event) => {
  let next;
  if (event.key === "Enter") {
    next = wells[wells.indexOf(input) + (event.shiftKey ? -1 : 1)];
  } else if (event.key in STEPS) {
    const [down, right] = STEPS[event.key];
    const { selectionStart, selectionEnd, value } = input;
    const isEditing = selectionStart !== null && selectionStart === selectionEnd;
    if (right && isEditing && selectionStart !== (right < 0 ? 0 : value.length)) return;
    for (let n = 1, cell; !next && (cell = cellBeside(input, n * down, n * right)); n++) {
      next = cell.querySelector("input");
    }
  } else return;
  event.preventDefault();
  next?.focus();
  next?.select();
});

// A block that does not fit is refused whole, as a part would land in the wrong wells.
on("paste", ".typing input", (input, event) => {
  const text = event.clipboardData.getData("text").replace(/\r?\n$/, "");
  if (!/[\t\n]/.test(text)) return;
  event.preventDefault();
  const cells = text.split(/\r?\n/).flatMap((line, down) =>
    line.split("\t").map((value, right) => [cellBeside(input, down, right), value.trim()]),
  );
  const fits = cells.every(([cell, value]) => cell || !value);
  for (const [cell, value] of fits ? cells : []) {
    for (const field of cell ? all("input", cell) : []) field.value = value;
  }
  if (fits) return;
  input.setCustomValidity("That block does not fit from here. Leave out its headings.");
  input.reportValidity();
  setTimeout(() => input.setCustomValidity(""), 4000);
});
