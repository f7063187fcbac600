// Light or dark: as the system is, until the reader chooses the other.

const KEY = "sirenia.theme";

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
}

export function toggleTheme() {
  if (localStorage.getItem(KEY)) localStorage.removeItem(KEY);
  else
    localStorage.setItem(
      KEY,
      matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark",
    );
  applyTheme();
}
