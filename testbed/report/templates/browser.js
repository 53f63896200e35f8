for (const browser of document.querySelectorAll(".browser")) {
  const picker = browser.querySelector("select");
  const pages = browser.querySelectorAll(".page");
  const show = () => pages.forEach((page, at) => { page.hidden = at !== picker.selectedIndex; });
  picker.addEventListener("change", show);
  for (const button of browser.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      picker.selectedIndex = (picker.selectedIndex + Number(button.value) + pages.length) % pages.length;
      show();
    });
  }
  show();
}
