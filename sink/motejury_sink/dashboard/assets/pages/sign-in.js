import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { setTitle } from "../core/shell.js";
import { field, form } from "../widgets/actions.js";

/** The sink answers a right token with a cookie that scripts cannot read; the token itself is not kept. */
export function signInPage(proceed) {
  setTitle("Sign in");
  return h(
    "section.card.sign-in",
    {},
    form(
      ({ token }) => send("POST", "session", { token: token.trim() }).then(proceed),
      h("h1", {}, "Sign in"),
      h(
        "p",
        {},
        "The read token shows everything. The write token also lets you acknowledge, comment and change nodes.",
      ),
      field("Token", {
        name: "token",
        type: "password",
        autocomplete: "current-password",
        required: true,
        autofocus: true,
      }),
      h("button.primary", {}, "Sign in"),
    ),
  );
}
