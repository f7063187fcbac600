// Puts each popover under the button that opens it. The browser does the rest.

const MARGIN = 8;

export function placePopovers() {
  for (const popover of document.querySelectorAll("[popover]")) {
    const button = document.querySelector(`[popovertarget="${popover.id}"]`);
    if (!(popover instanceof HTMLElement) || !button) continue;
    popover.addEventListener("beforetoggle", () => {
      const { left, bottom } = button.getBoundingClientRect();
      popover.style.setProperty("--left", `${left}px`);
      popover.style.setProperty("--top", `${bottom + scrollY + MARGIN}px`);
    });
  }
}
