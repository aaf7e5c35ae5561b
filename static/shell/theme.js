/** The colour theme. It follows the system unless the user selected the other one. */

const STORAGE_KEY = "agentui.theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? "system";
}

export function toggleTheme() {
  if (localStorage.getItem(STORAGE_KEY) === (systemDark.matches ? "light" : "dark")) {
    localStorage.removeItem(STORAGE_KEY);
  } else {
    localStorage.setItem(STORAGE_KEY, systemDark.matches ? "light" : "dark");
  }
  applyTheme();
}

applyTheme();
addEventListener("storage", applyTheme);
