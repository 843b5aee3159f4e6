const all = (selector) => [...document.querySelectorAll(selector)];
const last = all("section").length - 1;
const loop = document.querySelector("main").dataset.loop;
let here = 0;

function show(step, scroll = true) {
  here = Math.max(0, Math.min(step, last));
  for (const each of all("[data-step]")) each.classList.toggle("here", +each.dataset.step === here);
  for (const each of all(".arrow")) {
    each.classList.toggle("here", +each.dataset.from <= here && here <= +each.dataset.to);
  }
  if (!scroll) return;
  history.replaceState(null, "", `#${here + 1}`);
  const stripe = document.querySelector(".stripe.here");
  if (stripe) reveal(stripe);
}

// Between the lanes' names and the panel, which covers the bottom of a narrow window.
function reveal(stripe) {
  const box = (selector) => document.querySelector(selector).getBoundingClientRect();
  const { top, bottom } = stripe.getBoundingClientRect();
  const end = here === last ? box("#verdict").bottom : bottom;
  const covered = box("aside").left < box("#pan").right ? box("aside").height : 0;
  const down = Math.max(0, end + 8 + covered - innerHeight);
  scrollBy(0, Math.min(down, top - 8 - box("#lanes").height));
  pan.scrollLeft = stripe.dataset.actor - pan.clientWidth / 2;
  followPan();
}

// The lanes' names scroll apart from the steps, so that they can stick to the top of the window.
const [heads, pan] = all("#heads, #pan");
const followPan = () => (heads.scrollLeft = pan.scrollLeft);
pan.onscroll = followPan;
heads.onscroll = () => (pan.scrollLeft = heads.scrollLeft);

const back = () => show(here - 1);
const forward = () => show(here === last && loop ? +loop : here + 1);
const toEnd = () => show(last);
const keys = {
  ArrowLeft: back, ArrowUp: back, k: back,
  ArrowRight: forward, ArrowDown: forward, j: forward,
  Home: () => show(0), End: toEnd,
};

document.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
});
for (const each of all("[data-step]:not(section)")) each.onclick = () => show(+each.dataset.step);
document.getElementById("back").onclick = back;
document.getElementById("forward").onclick = forward;
document.getElementById("last").onclick = toEnd;

const followLink = () => show((parseInt(location.hash.slice(1)) || 1) - 1, location.hash !== "");
window.onhashchange = followLink;
document.body.classList.add("stepping");
followLink();
