// A key presses the button that bears it. A key that is held down must not judge the next document unread.
addEventListener("keydown", event => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, textarea")) {
    if (event.target.name === "note" && ["Enter", "Escape"].includes(event.key) && !event.shiftKey) {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const control = [...document.querySelectorAll("[data-key]")].find(each => each.dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  control.matches("button") ? control.click() : control.focus();
});
