/** The page's entry point. Importing a feature's module here registers the feature. */

import { hasToken, onNewToken, storeTokenFromUrl } from "./api/client.js";
import { openEventStream, reconnect } from "./api/event-stream.js";
import { createSignInPage } from "./shell/empty.js";
import { startStoreSync } from "./shell/sync.js";
import { handleStreamUpdate, watchState } from "./state/store.js";
import { h, setChildren } from "./ui/dom.js";
import "./chat/chat.js";
import "./files/tree.js";
import "./files/viewer.js";
import "./search/search.js";
import "./timeline/timeline.js";
import "./memories/memories.js";
import "./review/worktrees.js";
import "./usage/usage.js";
import "./engines/engines.js";
import "./hosts/hosts.js";
import "./palette/palette.js";
import "./schedules/schedules.js";
import "./inbox/inbox.js";
import "./editing/editing.js";
import "./shell/shell.js";

storeTokenFromUrl();
addEventListener("hashchange", () => storeTokenFromUrl() && location.reload());
onNewToken(() => (document.querySelector("app-shell") ? reconnect() : location.reload()));

if (hasToken()) {
  startStoreSync();
  openEventStream(handleStreamUpdate);
  // The shell stays mounted while the page is signed out, to preserve drafts.
  const shell = h("app-shell");
  const notice = h("div");
  document.body.append(shell, notice);
  watchState(
    (state) => state.connection === "signed-out",
    (isSignedOut) => {
      shell.hidden = isSignedOut;
      setChildren(notice, isSignedOut && createSignInPage(true));
    },
  );
} else {
  document.body.append(createSignInPage(false));
}
