// Presses the button that has the key. This is the only script on the page.
let isSent = false;
addEventListener("submit", (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
});
addEventListener("pageshow", () => (isSent = false));
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...document.querySelectorAll("button[data-key]")];
  buttons.find((button) => button.dataset.key === event.key.toLowerCase())?.click();
});
