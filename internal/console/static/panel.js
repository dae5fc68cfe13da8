// In a narrow window the selected object's panel covers the page, and the keyboard must not reach what is behind it.

export function confineToPanel() {
  const panel = document.getElementById("panel");
  const covers = panel !== null && getComputedStyle(panel).position === "fixed";
  for (const behind of document.querySelectorAll(".skip, .top, #heading, #drawing")) behind.toggleAttribute("inert", covers);
  if (covers && !panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
}
