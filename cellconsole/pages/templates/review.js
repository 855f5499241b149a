const session = JSON.parse($("session").textContent);
const trials = session.trials;
const spoken = (name) => name.replaceAll("_", " ");
const blocks = new Map();
for (const trial of trials) blocks.set(trial.group, [...(blocks.get(trial.group) ?? []), trial]);
const counted = (block) => block.filter(({ row }) => row.counted);
const discordant = (block) => new Set(counted(block).map(({ row }) => row.success)).size > 1;
const MARKS = { success: "✓", void: "∅" };
const SHAPES = { success: "h0", failure: "m-3 -3l6 6m0 -6l-6 6" }; // A dot and a cross. Text is slow to lay out.
const LISTED = 100; // Blocks on each side of the one on show.

// What each filter can ask of a trial.
const FILTERS = {
  policy: ({ row }) => [row.policy],
  task: ({ row }) => [row.task],
  condition: ({ condition }) => [condition],
  outcome: ({ row }) => [row.outcome],
  failure_mode: ({ row }) => [row.failure_mode],
  safety_event: ({ safety }) => safety.flatMap(({ kind }) => ["any", kind]),
};
for (const [name, values] of Object.entries(FILTERS)) {
  const choices = [...new Set(trials.flatMap(values))].filter(Boolean);
  const options = choices.map((value) => make("option", { value }, name === "safety_event" ? spoken(value) : value));
  const select = make("select", { id: name, hidden: !choices.length }, make("option", { value: "" }, `${spoken(name)}: all`), ...options);
  select.setAttribute("aria-label", spoken(name));
  $("discordant").before(select);
}

let selection = [];
let shown = []; // The blocks that hold a selected trial.
let at = 0;
let camera = 0;

function filter() {
  const words = $("search").value.trim().toLowerCase();
  const onlyDiscordant = $("discordant").getAttribute("aria-pressed") === "true";
  const asked = Object.entries(FILTERS).map(([name, values]) => [$(name).value, values]).filter(([value]) => value);
  selection = trials.filter(
    (trial) =>
      asked.every(([value, values]) => values(trial).includes(value)) &&
      `${trial.row.ticket} ${trial.notes.join(" ")}`.toLowerCase().includes(words) &&
      (!onlyDiscordant || discordant(blocks.get(trial.group))),
  );
  const before = shown[at];
  shown = [...new Set(selection.map(({ group }) => blocks.get(group)))];
  $("tally").textContent = `${selection.length} of ${trials.length} trials, in ${shown.length} blocks`;
  countModes();
  plot();
  go(Math.max(shown.indexOf(before), 0));
}

function go(place) {
  at = shown.length ? (place + shown.length) % shown.length : 0;
  const block = shown[at] ?? [];
  const from = Math.max(at - LISTED, 0);
  const buttons = shown.slice(from, at + LISTED).map((each, offset) => {
    const outcomes = each.map(({ row }) => `${MARKS[row.outcome] ?? "✕"} ${row.policy}`).join("  ");
    return make("button", { onclick: () => go(from + offset), tabIndex: -1 }, `${each[0].label}: ${outcomes}`);
  });
  $("blocks").replaceChildren(...buttons);
  buttons[at - from]?.setAttribute("aria-current", true);
  if (block.length) $("blocks").scrollTop = buttons[at - from].offsetTop - buttons[0].offsetTop - 40;
  $("instruction").textContent = block.length ? [block[0].label, block[0].row.task, block[0].condition].filter(Boolean).join(" · ") : "No trial matches.";
  $("place").textContent = Object.entries(block[0]?.start ?? {}).map((pair) => pair.join(" ")).join(", ");
  $("details").replaceChildren(...block.map(detail));
  const filmed = block.filter(({ clips }) => clips.length);
  const views = filmed.map(({ clips, row }) => {
    const clip = clips[camera % clips.length];
    return { ...clip, camera: `${row.policy}: ${row.outcome} · ${clip.camera}${clip.complete ? "" : " · cut short"}` };
  });
  $("camera").hidden = !filmed.some(({ clips }) => clips.length > 1);
  player.load(views, "There is no clip.");
  for (const { video } of player.views) video.addEventListener("loadedmetadata", () => markSafety(block));
  markSafety([]);
}

function detail({ row, safety, notes }) {
  const events = safety.map(({ kind, seconds }) => `⚠ ${spoken(kind)}${seconds === null ? "" : ` at ${seconds.toFixed(1)} s`}`);
  const parts = [row.outcome ?? "not scored", row.failure_mode, row.void_reason, row.seconds && `${row.seconds.toFixed(1)} s`, !row.counted && "not counted", ...events, ...notes];
  return make("li", {}, make("b", {}, `${row.policy} (${row.ticket}): `), parts.filter(Boolean).join(" · "));
}

function markSafety(block) {
  const timed = block.flatMap(({ row, safety }) => safety.filter(({ seconds }) => seconds !== null).map((each) => ({ ...each, row })));
  const marks = timed.map(({ kind, seconds, row }) => {
    const mark = make("button", { title: `${row.policy}: ${spoken(kind)}`, onclick: () => player.pause(seconds) }, "▼");
    mark.style.left = `${Math.min(100 * seconds / player.length, 100)}%`;
    return mark;
  });
  $("marks").replaceChildren(...marks);
}

function countModes() {
  const failed = counted(selection).filter(({ row }) => !row.success);
  const modeOf = ({ row }) => row.failure_mode ?? (row.outcome === "timeout" ? "timeout" : "none given");
  const line = (tag, label, count) => make("tr", {}, make("th", {}, label), ...session.policies.map((name) => make(tag, {}, count(name))));
  const among = (some) => (name) => some.filter(({ row }) => row.policy === name).length;
  $("modes").replaceChildren(
    line("th", "", (name) => name),
    ...[...new Set(failed.map(modeOf))].sort().map((mode) => line("td", mode, among(failed.filter((each) => modeOf(each) === mode)))),
    line("td", "All failures", (name) => `${among(failed)(name)} of ${among(counted(selection))(name)}`),
  );
}

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

// From a start state's value to 0..1, with labels. Words are spread evenly.
function axis(name) {
  const values = [...new Set(trials.map(({ start }) => start[name]).filter((value) => value !== undefined))];
  if (!values.every((value) => typeof value === "number")) {
    const place = (value) => (values.indexOf(value) + 0.5) / values.length;
    return { place, ticks: values.slice(0, 8).map((value) => [place(value), value]), spread: 0.6 / values.length };
  }
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const place = (value) => (high > low ? 0.04 + (0.92 * (value - low)) / (high - low) : 0.5);
  return { place, ticks: [low, high].map((value) => [place(value), value]), spread: values.length < 12 ? 0.05 : 0 };
}

function plot() {
  const [across, up] = [$("across").value, $("up").value];
  if ($("plotted").hidden) return;
  const [x, y] = [axis(across), up && axis(up)];
  const jitter = ({ row }, step) => ((row.attempt * step) % 1) - 0.5;
  const panel = (policy) => {
    const own = counted(selection).filter(({ row, start }) => row.policy === policy && across in start && (!up || up in start));
    const points = own.map((trial) => {
      const height = up ? y.place(trial.start[up]) + y.spread * jitter(trial, 0.755) : (trial.row.success ? 0.75 : 0.25) + 0.3 * jitter(trial, 0.755);
      const centre = `M${50 + 340 * (x.place(trial.start[across]) + x.spread * jitter(trial, 0.618))} ${140 - 120 * height}`;
      const kind = trial.row.success ? "success" : "failure";
      const point = drawn("path", { d: centre + SHAPES[kind], class: kind });
      point.onclick = () => go(shown.indexOf(blocks.get(trial.group)));
      return point;
    });
    const ticks = [
      ...x.ticks.map(([place, text]) => drawn("text", { x: 50 + 340 * place, y: 154, "text-anchor": "middle" }, text)),
      ...(up ? y.ticks : [[0.75, "success"], [0.25, "failure"]]).map(([place, text]) => drawn("text", { x: 46, y: 144 - 120 * place, "text-anchor": "end" }, text)),
    ];
    const frame = drawn("rect", { x: 50, y: 20, width: 340, height: 120 });
    return drawn("svg", { viewBox: "0 0 400 160", role: "img" }, drawn("text", { x: 50, y: 13 }, policy), frame, ...ticks, ...points);
  };
  $("plots").replaceChildren(...session.policies.map(panel));
}

function save() {
  // Text that a spreadsheet would run as a formula gets an apostrophe first.
  const text = (value) => `"${value.replace(/^\s*[=+\-@]/, "'$&").replace(/[\x00-\x08\x0b-\x1f]/g, " ").replaceAll('"', '""')}"`;
  const cell = (value) => (value === null ? "" : typeof value === "string" ? text(value) : Number(value));
  const rows = [session.columns, ...selection.map(({ row }) => session.columns.map((name) => row[name]))];
  const csv = new Blob(["\ufeff", rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(csv), download: "selection.csv" }).click();
}

const KEYS = {
  ...PLAYER_KEYS,
  j: () => go(at + 1),
  k: () => go(at - 1),
  c: () => {
    camera += 1;
    go(at);
  },
  d: () => {
    $("discordant").setAttribute("aria-pressed", $("discordant").getAttribute("aria-pressed") === "false");
    filter();
  },
  "/": () => $("search").focus(),
};
listen((event, key) => {
  if (isChord(event, key)) return key === "s" && !event.altKey ? save : null;
  if (event.target.matches("input[type=search], select")) return ["enter", "escape"].includes(key) ? () => event.target.blur() : null;
  return event.target.matches("button, a") && ["enter", " "].includes(key) ? null : KEYS[key];
});
const axes = [...new Set(trials.flatMap(({ start }) => Object.keys(start)))];
$("plotted").hidden = !axes.length;
$("across").append(...axes.map((name) => make("option", { value: name }, name)));
$("up").append(make("option", { value: "" }, "outcome"), ...axes.map((name) => make("option", { value: name }, name)));
$("up").value = axes[1] ?? "";
$("across").onchange = $("up").onchange = plot;
$("filters").oninput = filter;
$("filters").onsubmit = () => false;
$("filters").onreset = () => {
  $("discordant").setAttribute("aria-pressed", false);
  setTimeout(filter);
};
for (const [id, key] of Object.entries({ discordant: "d", previous: "k", next: "j", camera: "c" })) $(id).onclick = KEYS[key];
$("save").onclick = save;
filter();
