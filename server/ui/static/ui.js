// Every page works without this. It spares reloads, completes refs and copies snippets.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function enhance(within) {
  for (const element of all("[data-scriptless]", within)) element.hidden = true;
  for (const button of all("[data-copy]", within)) button.hidden = !navigator.clipboard;
}

// latest returns a fetch whose call ends the one before it.
function latest() {
  let controller;
  return (address) => {
    controller?.abort();
    controller = new AbortController();
    return fetch(address, { signal: controller.signal });
  };
}

// refresh gives the page's regions the content that they have at another address.
// What was typed in them, and the focus, stay. It returns false if that page is of another kind.
const fetchPage = latest();
async function refresh(address, stillWanted = () => true) {
  const response = await fetchPage(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!stillWanted()) return true;
  const focused = document.activeElement?.id;
  const regions = all("[data-region]", page);
  for (const region of regions) {
    const old = document.getElementById(region.id);
    if (!old) continue;
    for (const field of all("textarea[id], [type=checkbox][id]", old)) {
      const again = page.getElementById(field.id);
      if (again) Object.assign(again, { value: field.value, checked: field.checked });
    }
    enhance(region);
    old.replaceWith(region);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  document.getElementById("announcer").textContent = document.querySelector("[data-announce]")?.textContent ?? "";
  return response.ok && regions.length > 0;
}

// A live form shows its answer as it is filled in.
let pause;
function preview(form, delay) {
  const address = `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
  // The merge button stands for the choices before this one, until the answer replaces it.
  for (const button of all("#merge button")) button.disabled = true;
  clearTimeout(pause);
  const mine = (pause = setTimeout(async () => {
    try {
      const shown = await refresh(address, () => pause === mine);
      if (!form.hasAttribute("data-address") || pause !== mine) return;
      if (shown) history.replaceState(null, "", address);
      else location.assign(address);
    } catch (error) {
      // Without an answer, the form's own buttons are the way on.
      if (error.name !== "AbortError") for (const element of all("[data-scriptless]")) element.hidden = false;
    }
  }, delay));
}

// A list of rows always ends in a blank one.
function growRows(field) {
  const row = field.closest("[data-repeat]");
  if (!row || row.nextElementSibling?.hasAttribute("data-repeat") || !row.querySelector("input").value) return;
  const blank = row.cloneNode(true);
  for (const input of all("input", blank)) input.value = "";
  row.after(blank);
}

const fetchNames = latest();
async function suggest(part) {
  try {
    const names = await (await fetchNames(`/ui/refs?name=${encodeURIComponent(part)}`)).json();
    document.getElementById("refs").replaceChildren(...names.map((name) => new Option("", name)));
  } catch {
    // The field takes a ref without suggestions too.
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[list=refs]")) suggest(target.value);
  growRows(target);
  if (target.form?.hasAttribute("data-live")) preview(target.form, target.type === "radio" ? 0 : 200);
});

document.addEventListener("focusin", ({ target }) => {
  if (target.matches("[list=refs]")) suggest("");
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const text = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(text);
  }
});

enhance(document);

// Storage takes longer to measure than a page should take to come.
for (const link of all("[data-load]")) {
  link.hidden = true;
  refresh(link.href).catch(() => false).then((shown) => (link.hidden = shown));
}
