// What an operator can change. Visitors with a read token are not offered any of it.

import { nodePath, send, session } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { notify, requestRefresh } from "../core/shell.js";
import { nodeName, plural } from "../core/words.js";

// Readings that came, and are possible, may be right at a new level, whichever kind of change they were taken for.
const LEVEL_KINDS = ["offset", "drift", "stuck", "noise", "spike", "local", ""];

export const mayWrite = () => session.access === "write";

export function mayBeNewLevel({ label, kind }) {
  return (label === "error" || label === "suspect") && LEVEL_KINDS.includes(kind);
}

export function action(text, done, perform, look = "button") {
  const onclick = () =>
    perform().then(
      () => succeed(done),
      (error) => notify(error.message, true),
    );
  return mayWrite() && h(look, { onclick }, text);
}

export function field(label, attributes) {
  return h("label.field", {}, h("span", {}, label), h("input", attributes));
}

/** A form that shows why `submit(values)` failed, and then keeps what was typed. */
export function form(submit, ...children) {
  const failure = h("p.failure", { role: "alert" });
  let isBusy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    render(failure);
    await submit(Object.fromEntries(new FormData(event.target))).catch((error) => render(failure, error.message));
    isBusy = false;
  };
  return h("form", { onsubmit }, children.slice(0, -1), failure, children.at(-1));
}

export function succeed(text) {
  notify(text);
  requestRefresh();
}

function dialogButton(text, title, confirm, submit, content) {
  const onclick = () => {
    const close = () => dialog.close();
    const buttons = h(
      "div.actions",
      {},
      h("button", { type: "button", onclick: close }, "Cancel"),
      h("button.primary", {}, confirm),
    );
    const finish = async (values) => {
      const outcome = await submit(values);
      close();
      succeed(outcome);
    };
    const body = form(finish, h("h2", {}, title), content(), buttons);
    const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, body);
    document.body.append(dialog);
    dialog.showModal();
  };
  return mayWrite() && h("button", { onclick }, text);
}

export function acceptLevel(subject, path, body) {
  const submit = () => send("POST", `${path}/accept`, body).then(() => "New level accepted");
  return dialogButton("Accept new level", `Accept the new level of ${subject}?`, "Accept", submit, () =>
    h(
      "p",
      {},
      "Do this when a change is real and will stay, or a sensor was moved, replaced or calibrated. ",
      "What it reads now will count as right.",
    ),
  );
}

export function editNode(node) {
  const numbers = { x: "x (m)", y: "y (m)", lat: "Latitude", lon: "Longitude", elevation: "Elevation (m)" };
  const submit = async (values) => {
    const typed = Object.entries(values).map(([name, text]) => [
      name,
      text.trim() ? (name in numbers ? Number(text) : text.trim()) : null,
    ]);
    await send("PATCH", nodePath(node.node), Object.fromEntries(typed));
    return "Saved";
  };
  return dialogButton("Edit", `Edit ${nodeName(node)}`, "Save", submit, () => [
    field("Name", { name: "name", value: node.name, placeholder: node.node, maxlength: 200 }),
    field("Group", { name: "group", value: node.group, maxlength: 200 }),
    h(
      "p",
      {},
      "Give x and y on a floor plan, or latitude and longitude. Gateways choose neighbours by position and group.",
    ),
    h(
      "div.fields",
      {},
      Object.entries(numbers).map(([name, label]) =>
        field(label, { name, value: node[name], type: "number", step: "any" }),
      ),
    ),
  ]);
}

export function muteNode(node) {
  const change = () => send("PATCH", nodePath(node.node), { muted: !node.muted });
  return node.muted
    ? action("Unmute", "Unmuted", change)
    : action("Mute", "Muted: no alerts, and off the maintenance list", change);
}

export function retireNode(node) {
  const change = () => send("PATCH", nodePath(node.node), { retired: !node.retired });
  if (node.retired) return action("Bring back", "Back in service", change);
  return dialogButton(
    "Retire",
    `Retire ${nodeName(node)}?`,
    "Retire",
    () => change().then(() => "Retired"),
    () =>
      h("p", {}, "It leaves the map, and its gateway forgets what it has learned about it. Its history stays here."),
  );
}

export function uploadNodes() {
  const submit = async ({ table }) => `${plural((await send("POST", "nodes", table)).changed, "node")} changed`;
  return dialogButton("Upload a table", "Upload a table of nodes", "Upload", submit, () => [
    h("p", {}, "A CSV file with a column “node” and any of: name, group, x, y, lat, lon, elevation, muted, retired."),
    h("pre", {}, "node,name,group,x,y\nn17,Cold store,ground floor,12.5,4"),
    field("File", { name: "table", type: "file", required: true }),
  ]);
}
