// Whatever comes from the server is only ever set as text.

import { drawGuide, drawScene, drawSpeeds } from "./drawing.js";

const MOST_EVENTS = 100, TRAIL_S = 2, LONGEST_STEP_M = 0.3, FADE = 0.94, AFTERGLOW = 0.92;
const CUES = { go: "Go", saving: "Saving", done: "Done" };
const find = (id) => document.getElementById(id);
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
let socket, setting, state, bars = [], trail = [], isDrawing = false, lastPhase;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function showStatus(text, isGood) {
  find("status").textContent = text;
  find("status").classList.toggle("good", isGood);
}

function showSetting() {
  find("model").textContent = setting.model ?? "recording";
  bars = setting.gestures.map((name) => [element("span", name), element("progress"), element("span")]);
  find("chances").replaceChildren(...bars.map((row) => element("li", ...row)));
  find("events").replaceChildren();
  find("plan").gestures.value ||= setting.gestures.join(", ");
  trail = [];
}

function showEvent({ gesture, confidence, end_s, hand }) {
  const cells = [element("time", `${end_s.toFixed(1)} s`), element("span", hand ? `${gesture} (second hand)` : gesture)];
  find("events").prepend(element("li", ...cells, element("span", percent(confidence))));
  find("events").children[MOST_EVENTS]?.remove();
  find("latest").textContent = gesture;
  find("latest").animate({ opacity: [1, 1, 0.4] }, { duration: 2500, fill: "forwards" });
}

function showHealth({ health, trouble, delay_ms }) {
  const rows = health.flatMap((link, index) => [
    [`Radar ${index + 1}`, link.trouble ?? `${link.frames} frames`, link.trouble],
    ["Frames lost", `${link.lost_frames}`, link.lost_frames],
    ["Samples lost", percent(link.lost_share, 2), link.lost_share],
    ["Reconnections", `${link.reconnections}`],
  ]);
  if (trouble) rows.unshift(["No gestures", trouble, true]);
  if (delay_ms !== null) rows.push(["Delay, 99th percentile", `${delay_ms} ms`]);
  const cells = rows.flatMap(([name, text, isBad]) =>
    [element("dt", name), Object.assign(element("dd", text), { className: isBad ? "bad" : "" })]);
  find("health").replaceChildren(element("dl", ...cells));
  const isAway = health.some((link) => link.trouble), hasBegun = health.every((link) => link.frames);
  showStatus(isAway ? "Radar away" : trouble ? "Bad data" : hasBegun ? "Live" : "Starting", hasBegun && !isAway && !trouble);
}

function showRecording({ phase, gesture, saved, total, seconds_left, notice, failure, caption }) {
  const dialog = find("prompt");
  if (phase === "over") {
    dialog.close();
    if (lastPhase !== `over ${saved}`) {
      find("outcome").textContent = failure ?? `${saved} clips added to ${setting.recordings}. Give it to train or adapt.`;
    }
    lastPhase = `over ${saved}`;
    return;
  }
  lastPhase = phase;
  if (!dialog.open) dialog.showModal();
  dialog.className = phase;
  const count = `Clip ${Math.min(saved + 1, total)} of ${total}`, cue = CUES[phase] ?? `${Math.max(Math.ceil(seconds_left), 1)}`;
  for (const [id, text] of Object.entries({ count, asked: gesture, caption, notice, cue })) {
    if (find(id).textContent !== text) find(id).textContent = text;
  }
  Object.assign(find("saved"), { max: total, value: saved });
}

function follow({ hands, time_s }) {
  const recent = trail.filter((step) => time_s - step.time_s < 0.3).reverse();
  trail = trail.filter((step) => time_s - step.time_s < TRAIL_S);
  for (const seen of hands) {
    const from = recent.find(({ place }) => Math.hypot(place[0] - seen[0], place[1] - seen[1]) < LONGEST_STEP_M)?.place ?? seen;
    trail.push({ from, place: seen.map((x, axis) => 0.6 * x + 0.4 * from[axis]), time_s });
  }
}

function draw(now_ms) {
  isDrawing = false;
  if (state.range_angle) {
    drawScene(find("range-angle"), state.range_angle, setting, trail, state.time_s);
    drawSpeeds(find("range-doppler"), state.range_doppler, setting);
  }
  if (find("prompt").open && state.recording) drawGuide(find("guide"), state.recording.paths, (now_ms / 1500) % 1);
}

function receive({ data }) {
  const before = state;
  state = JSON.parse(data);
  if (state.setting) {
    setting = state.setting;
    showSetting();
  }
  for (const name of state.range_angle ? ["range_angle", "range_doppler"] : []) {
    const earlier = before?.[name]?.cells ?? [];
    const glowing = (cell, at) => Math.max(cell.charCodeAt(0), AFTERGLOW * (earlier[at] ?? 0));
    state[name].cells = Uint8Array.from(atob(state[name].cells), glowing);
  }
  if (state.hands && state.time_s !== before?.time_s) follow(state);
  state.events.forEach(showEvent);
  bars.forEach(([, bar, text], index) => {
    bar.value = Math.max(state.chances[index], bar.value * FADE);
    text.textContent = percent(bar.value);
  });
  showHealth(state);
  if (state.recording) showRecording(state.recording);
  if (state.refusal) find("outcome").textContent = state.refusal.text;
  if (!isDrawing) requestAnimationFrame(draw);
  isDrawing = true;
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/view`);
  socket.onmessage = receive;
  socket.onclose = () => {
    showStatus("Not running", false);
    find("prompt").close();
    setTimeout(connect, 1000);
  };
}

const order = (fields) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(fields));
find("plan").onsubmit = (event) => {
  event.preventDefault();
  const { gestures, person, repeats } = event.target;
  const names = gestures.value.split(",").map((name) => name.trim()).filter(Boolean);
  order({ do: "record", gestures: names, person: person.value.trim(), repeats: Number(repeats.value) });
};
find("redo").onclick = () => order({ do: "redo" });
find("stop").onclick = find("prompt").oncancel = () => order({ do: "stop" });
connect();
