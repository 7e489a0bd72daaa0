// The buttons, keys and slider that choose a run and one of its frames.

const MILLISECONDS_PER_FRAME = 600;
const runs = JSON.parse(find("#runs").textContent);
const slider = find("#time");
const chart = find("#score svg");

let run;
let current = 0;
let timer = null;

const lastFrame = () => run.frames.length - 1;

function showCaption(frame) {
  find("#heading").textContent = frame.heading;
  find("#caption").replaceChildren(...frame.sides.map((side, index) => {
    const name = run.sides[index];
    const opening = name === "float64" ? "In float64: " : `With ${name}: `;
    return html("p", {}, html("b", {}, opening), side.caption);
  }));
}

function showFrame(index) {
  current = Math.max(0, Math.min(index, lastFrame()));
  slider.value = current;
  const frame = run.frames[current];
  find("#parting").hidden = run.parting?.frame !== current;
  showCaption(frame);
  showMaps(run, frame);
  showNetworks(run, frame);
  showWeights(run, frame);
  showScore(run, current);
  showSignals(run, frame);
}

function pause() {
  clearInterval(timer);
  timer = null;
  find("#play").textContent = "Play";
}

function play() {
  if (current === lastFrame()) showFrame(0);
  timer = setInterval(() => (current < lastFrame() ? showFrame(current + 1) : pause()), MILLISECONDS_PER_FRAME);
  find("#play").textContent = "Pause";
}

function jump(index) {
  pause();
  showFrame(index);
}

function jumpToParting() {
  if (!run.parting) return;
  jump(run.parting.frame);
  // The panel may be anywhere, and must not end up under the controls.
  find("#parting").style.scrollMarginTop = `${find("nav").offsetHeight}px`;
  find("#parting").scrollIntoView({ block: "nearest" });
}

function chooseRun(index) {
  [, run] = runs[index];
  slider.max = lastFrame();
  find("#about-learner").textContent = run.story.learner;
  find("#about-formats").textContent = run.story.formats;
  find("#stall").hidden = !run.story.stall;
  find("#stall span").textContent = run.story.stall;
  find("#outcome").textContent = run.story.outcome;
  find("#part").hidden = run.sides.length < 2;
  find("#part").disabled = !run.parting;
  find("#part").textContent = run.parting ? "First disagreement" : "No disagreement found";
  introduceMap(run);
  introduceNetwork(run);
  introduceTables(run);
  showFrame(current);
}

const KEY_ACTIONS = {
  " ": () => (timer ? pause() : play()),
  ArrowLeft: () => jump(current - 1),
  ArrowRight: () => jump(current + 1),
  Home: () => jump(0),
  End: () => jump(lastFrame()),
  p: jumpToParting,
  P: jumpToParting,
};

function isForThePage(event) {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  return event.key in KEY_ACTIONS && !hasModifier && !event.target.matches("select");
}

document.onkeydown = event => {
  if (!isForThePage(event)) return;
  event.preventDefault();
  KEY_ACTIONS[event.key]();
};
// A browser presses the focused button when Space is released. Here Space only plays and pauses.
document.onkeyup = event => {
  if (isForThePage(event)) event.preventDefault();
};

find("#play").onclick = KEY_ACTIONS[" "];
find("#back").onclick = KEY_ACTIONS.ArrowLeft;
find("#forward").onclick = KEY_ACTIONS.ArrowRight;
find("#part").onclick = jumpToParting;

// A mouse may drag along the chart. A finger must tap, since its swipe is meant to scroll the page.
chart.onclick = event => jump(frameUnder(run, event));
chart.onpointermove = event => {
  if (event.pointerType === "mouse" && event.buttons) jump(frameUnder(run, event));
};

find("#streams").hidden = runs.length < 2;
find("#stream").append(...runs.map(([name]) => html("option", {}, name)));
find("#stream").onchange = event => chooseRun(event.target.selectedIndex);

// `EXPLORER` in files.py recognises an earlier page by these last two lines.
slider.oninput = () => jump(slider.valueAsNumber);
chooseRun(0);
