// What a page may ask of the frame around it.

import { h, render } from "./dom.js";

let noticeTimer;

export function notify(text, isFailure = false) {
  const notice = document.getElementById("notice");
  render(notice, h(isFailure ? "p.failure" : "p", {}, text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => render(notice), isFailure ? 10_000 : 4000);
}

export function setTitle(text) {
  document.title = `${text} · motejury`;
}

/** Ask for the page on show to fetch its data now. */
export function requestRefresh() {
  dispatchEvent(new Event("refresh"));
}
