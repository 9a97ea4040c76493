// One run: its config, and the commands that reproduce it and look it up.

import { make, one } from "./dom.js";
import { shortHash } from "./runs.js";
import { codeOf, hashes, NULL, runs, sweep } from "./sweep.js";
import { shellWord } from "./words.js";

/** @param {number} run */
export function runOpener(run) {
  return make(
    "button",
    { type: "button", className: "hash", name: `run ${run}`, onclick: () => openRun(run) },
    shortHash(run),
  );
}

export function mountDialog() {
  for (const copier of document.querySelectorAll("[data-copies]")) {
    copier.addEventListener("click", () => copyText(one(`#${copier.getAttribute("data-copies")}`, HTMLElement)));
  }
}

/** @param {number} run */
function openRun(run) {
  const lines = [];
  for (const key of sweep.keys) {
    const code = codeOf(key, "runs", run);
    const parts = key.name.split(".").map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part)));
    if (code !== NULL && key.name !== "label") lines.push(`${parts.join(".")} = ${key.literals[code - 1]}`);
  }
  const name = `run-${shortHash(run)}`;
  const words = [`name = "${name}"`, "[base]", ...lines].map(shellWord);
  const reason = runs.stalls.find(([stalled]) => stalled === run)?.[1];
  const texts = {
    hash: hashes()[run],
    stall: reason ? `It stalled: ${reason}` : "",
    config: lines.join("\n"),
    command: `printf '%s\\n' ${words.join(" ")} > ${name}.toml && gpusweep run ${name}.toml --fresh`,
    show: `gpusweep show ${shortHash(run)}`,
    copied: "",
  };
  for (const [id, text] of Object.entries(texts)) one(`#${id}`, HTMLElement).textContent = text;
  one("dialog", HTMLDialogElement).showModal();
}

/** @param {HTMLElement} source */
async function copyText(source) {
  const status = one("#copied", HTMLElement);
  getSelection()?.selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    status.textContent = "Copied.";
  } catch {
    // A page that is served without HTTPS has no clipboard.
    status.textContent = "The text is selected. Copy it with Ctrl+C.";
  }
}
