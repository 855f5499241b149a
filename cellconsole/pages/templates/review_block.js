// The block on show: its trials' clips side by side, their safety events and milestones, and their details.
const camerasOf = (block) => distinct(block.flatMap(({ clips }) => clips.map(({ camera }) => camera)));
const lostCameras = ({ clips }) => clips.filter(({ file }) => !file).map(({ camera }) => camera);
const lacksFootage = (trial) => !trial.clips.length || lostCameras(trial).length > 0;

let block = [];
let wantedCamera = null; // By name, so that it holds from block to block.

function cameraOnShow() {
  const cameras = camerasOf(block);
  return cameras.includes(wantedCamera) ? wantedCamera : cameras[0];
}

function showBlock(shownTrials) {
  block = shownTrials;
  const [first] = block;
  $("instruction").textContent = first ? [first.label, first.row.task, first.condition].filter(Boolean).join(" · ") : "No trial matches.";
  $("place").textContent = first ? startText(first) : "";
  $("details").replaceChildren(...block.map(detail));
  $("camera").hidden = camerasOf(block).length < 2;
  showClips();
  loadAttachments();
}

// Every trial has a tile, with or without a clip. Its number is also on its details and its safety marks.
function showClips(opening) {
  const camera = cameraOnShow();
  const views = block.map(({ clips, row }, at) => {
    const clip = clips.find((candidate) => candidate.camera === camera);
    const missing = camera === undefined ? "there is no clip" : `the clip from ${camera} is missing`;
    const footage = !clip?.file ? missing : clip.complete ? camera : `${camera} · cut short`;
    return { ...clip, camera: `${at + 1}. ${row.policy}: ${row.outcome ?? "not scored"} · ${footage}` };
  });
  $("marks").replaceChildren();
  $("marks").style.setProperty("--lanes", block.length);
  player.load(views, opening);
}

function nextCamera() {
  const cameras = camerasOf(block);
  if (cameras.length < 2) return;
  wantedCamera = cameras[(cameras.indexOf(cameraOnShow()) + 1) % cameras.length];
  showClips(player.position);
}

function detail(trial) {
  const { row, safety, measured, milestones, notes } = trial;
  const reached = milestones.map(({ name, seconds }) => `◆ ${name} at ${seconds.toFixed(1)} s`);
  const events = safety.map(({ kind, seconds }) => `⚠ ${spoken(kind)}${seconds === null ? "" : ` at ${seconds.toFixed(1)} s`}`);
  const lost = lostCameras(trial).map((camera) => `no clip from ${camera}`);
  const standing = row.run_for ? `run for the ${spoken(row.run_for)}` : "not counted";
  const parts = [row.outcome ?? "not scored", row.failure_mode, row.void_reason, row.seconds && `${row.seconds.toFixed(1)} s`, !row.counted && standing, ...events, ...measured, ...reached, ...lost, ...notes];
  return make("li", {}, make("b", {}, `${row.policy} (${row.ticket}): `), parts.filter(Boolean).join(" · "));
}

// Only for clips that play: on another trial's timeline, a mark would point at nothing.
function markTimeline() {
  const marks = block.flatMap(({ row, safety, milestones }, at) => {
    const moments = [
      ...milestones.map(({ name, seconds }) => ({ name, seconds, sign: "◆", className: "milestone" })),
      ...safety.map(({ kind, seconds }) => ({ name: spoken(kind), seconds, sign: "▼", className: "safety" })),
    ];
    const timed = player.ready.includes(player.views[at]) ? moments.filter(({ seconds }) => seconds !== null) : [];
    return timed.map(({ name, seconds, sign, className }) => {
      const title = `${row.policy}: ${name} at ${seconds.toFixed(1)} s`;
      const mark = make("button", { title, className, onclick: () => player.pause(seconds) }, sign, make("small", {}, at + 1));
      Object.assign(mark.style, { left: `${Math.min((100 * seconds) / player.length, 100)}%`, top: `${(100 * at) / block.length}%` });
      return mark;
    });
  });
  $("marks").replaceChildren(...marks);
}

player.onsettled = () => {
  markTimeline();
  drawTraces(); // Now as long as the clips.
};
player.fewestColumns = 2; // A pair is compared side by side.
