// Every page works without this. It folds the menu on a phone, and follows long work.
const menuButton = document.querySelector(".menu-button");
menuButton?.addEventListener("click", () => {
  menuButton.setAttribute("aria-expanded", menuButton.getAttribute("aria-expanded") !== "true");
});

if (document.querySelector("[data-running]")) setTimeout(() => location.reload(), 1500);
