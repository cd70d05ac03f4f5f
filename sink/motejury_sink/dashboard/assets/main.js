// Chooses the page for the address, and keeps it fresh. A page is {element, load(), show(data)}.

import { Problem, get, getAilment, send, session } from "./core/api.js";
import { h, render } from "./core/dom.js";
import { Live } from "./core/live.js";
import { notify, setTitle } from "./core/shell.js";
import { gatewaysPage } from "./pages/gateways.js";
import { incidentPage } from "./pages/incident.js";
import { incidentsPage } from "./pages/incidents.js";
import { maintenancePage } from "./pages/maintenance.js";
import { nodePage } from "./pages/node.js";
import { nodesPage } from "./pages/nodes.js";
import { overviewPage } from "./pages/overview.js";
import { signInPage } from "./pages/sign-in.js";
import { empty } from "./widgets/parts.js";

const LISTS = {
  "": overviewPage,
  incidents: incidentsPage,
  maintenance: maintenancePage,
  nodes: nodesPage,
  gateways: gatewaysPage,
};
const DETAILS = { incidents: incidentPage, nodes: nodePage };

const main = document.querySelector("main");
const live = new Live(refresh);
let page = null;
let newestRequest = 0;

function pageFor(hash) {
  const [, section, item, query] = hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  const pages = item ? DETAILS : LISTS;
  if (!Object.hasOwn(pages, section)) throw new Problem(404, "The dashboard has no such page.");
  return item
    ? pages[section](decodeURIComponent(item))
    : pages[section](Object.fromEntries(new URLSearchParams(query)));
}

function present(element) {
  main.replaceChildren(element);
  scrollTo(0, 0);
  (element.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

async function refresh() {
  const request = ++newestRequest;
  try {
    if (session.access === "none") Object.assign(session, await get("session"));
    if (session.access === "none") return askForToken();
    if (request !== newestRequest) return;
    const current = (page ??= pageFor(location.hash));
    const [data, ailment] = await Promise.all([current.load(), getAilment()]);
    if (request !== newestRequest) return;
    if (!current.element.isConnected) present(current.element);
    showStanding(ailment);
    live.start();
    current.show(data);
  } catch (error) {
    if (request === newestRequest) showFailure(error);
  }
}

function showFailure(error) {
  if (error.status === 401) return askForToken();
  live.start();
  if (error instanceof URIError || error.status === 404 || error.status === 422) {
    setTitle("Not found");
    page?.element.remove();
    showStanding(null);
    return render(main, empty("Not found", error.message, h("a.button", { href: "#/" }, "Go to the overview")));
  }
  if (!(error instanceof Problem)) reportError(error);
  showStanding(error);
}

function showStanding(failure) {
  const isIn = session.access !== "none";
  const state = failure ? h("span.pulse.lost", {}, "Offline") : isIn && h("span.pulse", {}, "Live");
  render(document.getElementById("connection"), state);
  render(document.getElementById("trouble"), failure && `${failure.message} What you see may be old. Trying again…`);
  render(
    document.getElementById("account"),
    session.access === "read" && h("span.tag", {}, "Read only"),
    isIn && session.tokens_required && h("button.quiet", { onclick: signOut }, "Sign out"),
  );
}

function askForToken() {
  session.access = "none";
  page = null;
  newestRequest++;
  live.stop();
  showStanding(null);
  present(signInPage(refresh));
}

function signOut() {
  send("DELETE", "session").then(askForToken, (error) => notify(error.message, true));
}

addEventListener("hashchange", () => {
  document.querySelector("dialog")?.close();
  page = null;
  refresh();
});
addEventListener("refresh", refresh);
matchMedia("(prefers-color-scheme: dark)").onchange = () => page && refresh();
document.getElementById("skip").onclick = () => main.focus();
refresh();
