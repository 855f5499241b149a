// The filters, the list of blocks, the keys and the saved table. This script starts the page.
const blocks = grouped(trials, ({ group }) => group);
const discordant = (some) => distinct(counted(some).map(({ row }) => row.success)).length > 1;
const folded = (text) => text.toLowerCase().normalize("NFC");
const MARKS = { success: "✓", void: "∅" };
const KINDS = { trial: "trial", warm_up: "warm-up", practice: "practice run" };
const LISTED = 100; // Blocks on each side of the one on show.

// What each filter can ask of a trial.
const filmed = trials.some(({ clips }) => clips.length);
const FILTERS = {
  policy: ({ row }) => [row.policy],
  task: ({ row }) => [row.task],
  condition: ({ condition }) => [condition],
  outcome: ({ row }) => [row.outcome],
  failure_mode: ({ row }) => [row.failure_mode],
  safety_event: ({ safety }) => safety.flatMap(({ kind }) => ["any", kind]),
  footage: (trial) => (filmed && lacksFootage(trial) ? ["missing"] : []),
  kind: ({ row }) => [row.kind],
};

function dropdown(name) {
  const values = distinct(trials.flatMap(FILTERS[name])).filter(Boolean);
  // Warm-ups and practice never mix with the trials, so their dropdown has no "all".
  const choices =
    name === "kind"
      ? distinct(["trial", ...values]).map((kind) => [kind, `${KINDS[kind]}s`])
      : [["", `${spoken(name)}: all`], ...values.map((value) => [value, name === "safety_event" ? spoken(value) : value])];
  return make("select", { id: name, hidden: choices.length < 2, ariaLabel: spoken(name) }, ...options(choices));
}
$("discordant").before(...Object.keys(FILTERS).map(dropdown));
const FIELDS = [...Object.keys(FILTERS), "search"];
const onlyDiscordant = () => $("discordant").getAttribute("aria-pressed") === "true";

let selection = [];
let shown = []; // The blocks that hold a selected trial.
let listed = new Map(); // Those of them that are in the list, with their buttons.

function filter(wanted = block) {
  const words = folded($("search").value).split(/\s+/);
  const asked = Object.entries(FILTERS).map(([name, values]) => [$(name).value, values]).filter(([value]) => value);
  selection = trials.filter((trial) => {
    const text = folded(`${trial.row.ticket} ${trial.notes.join(" ")}`);
    return (
      asked.every(([value, values]) => values(trial).includes(value)) &&
      words.every((word) => text.includes(word)) &&
      (!onlyDiscordant() || discordant(blocks.get(trial.group)))
    );
  });
  shown = distinct(selection.map(({ group }) => blocks.get(group)));
  $("tally").textContent = tally();
  countModes(selection);
  replot();
  const first = shown.includes(wanted) ? wanted : shown[0];
  list(first);
  go(first);
}
const replot = () => plot(selection, ({ group }) => go(blocks.get(group)));

function tally() {
  const kind = $("kind").value;
  if (kind !== "trial") return `${selection.length} of ${counting(trials.filter(({ row }) => row.kind === kind).length, KINDS[kind])}`;
  const lacking = selection.flatMap(FILTERS.footage).length;
  return [
    `${counted(selection).length} of ${counting(counted(trials).length, "trial")}, in ${counting(distinct(selection.map(({ row }) => row.block)).length, "block")}`,
    ...uncounted(selection),
    lacking && `${lacking} with a clip missing`,
  ].filter(Boolean).join(" · ");
}

function list(middle) {
  const at = shown.indexOf(middle);
  const button = (some) => {
    const outcomes = some.map(({ row }) => `${MARKS[row.outcome] ?? "✕"} ${row.policy}`).join("  ");
    return make("button", { onclick: () => go(some), tabIndex: -1 }, `${some[0].label}: ${outcomes}`);
  };
  listed = new Map(shown.slice(Math.max(at - LISTED, 0), at + LISTED).map((some) => [some, button(some)]));
  $("blocks").replaceChildren(...listed.values());
}

function go(wanted = []) {
  const at = shown.indexOf(wanted);
  const near = shown.slice(Math.max(at - 1, 0), at + 2);
  if (!near.every((some) => listed.has(some))) list(wanted);
  for (const [some, button] of listed) button.setAttribute("aria-current", some === wanted);
  reveal(listed.get(wanted), $("blocks"));
  if (wanted !== block) showBlock(wanted);
  // Back and a reload return to the same filters and block.
  const fields = Object.fromEntries(FIELDS.map((id) => [id, $(id).value]));
  history.replaceState({ fields, discordant: onlyDiscordant(), group: wanted[0]?.group }, "");
}
const step = (by) => go(shown.at((shown.indexOf(block) + by) % shown.length));

function restore({ fields, discordant, group }) {
  for (const id of FIELDS) $(id).value = fields[id];
  for (const select of $("filters").querySelectorAll("select")) select.selectedIndex = Math.max(select.selectedIndex, 0);
  $("discordant").setAttribute("aria-pressed", discordant);
  filter(blocks.get(group));
}

// Where a clip of this review is now, even if the folder was moved. Windows puts no slash before a drive.
function pathOf({ file }) {
  const { protocol, host, pathname, href } = new URL(file, location.href);
  return protocol === "file:" ? (host && `//${host}`) + decodeURIComponent(pathname).replace(/^\/(?=[a-z]:)/i, "") : href;
}

function save() {
  // Text that a spreadsheet would run as a formula gets an apostrophe first.
  const text = (value) => `"${value.replace(/^\s*[=+\-@]/, "'$&").replace(/[\x00-\x08\x0b-\x1f]/g, " ").replaceAll('"', '""')}"`;
  const cell = (value) => (value === null ? "" : typeof value === "string" ? text(value) : Number(value));
  const line = ({ row, clips, attachments }) => {
    const paths = clips.filter(({ file }) => file).map(pathOf).join(";") || null;
    const located = { ...row, clips: paths, ...(attachments?.folder && { attachments: pathOf({ file: attachments.folder }) }) };
    return session.columns.map((name) => located[name]);
  };
  const rows = [session.columns, ...selection.map(line)];
  const csv = new Blob(["\ufeff", rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(csv), download: "selection.csv" }).click();
}

const KEYS = {
  ...PLAYER_KEYS,
  j: () => step(1),
  k: () => step(-1),
  c: nextCamera,
  t: toggleTraces,
  d: () => {
    $("discordant").setAttribute("aria-pressed", !onlyDiscordant());
    filter();
  },
  "/": () => $("search").focus(),
};

function actionFor(event, key) {
  const { target } = event;
  if (isChord(event, key)) return key === "s" && !event.altKey ? save : null;
  if (target === $("search")) return ["enter", "escape"].includes(key) && !event.isComposing ? () => target.blur() : null;
  if (target.matches("button, a") && ["enter", " "].includes(key)) return null;
  if (!target.matches("select")) return KEYS[key];
  // A dropdown that the Tab key reached keeps the keys that work it. The page's letters are never its own.
  if (!KEYS[key] || (target !== clicked && !/^\S$/.test(key))) return null;
  return () => {
    target.blur();
    KEYS[key]();
  };
}

let clicked = null; // The dropdown that the pointer last pressed, until it loses the focus.
addEventListener("pointerdown", ({ target }) => (clicked = target.closest("select")));
addEventListener("focusout", ({ target }) => target === clicked && (clicked = null));
listen(actionFor);
$("plots").onchange = replot;
$("filters").oninput = () => filter();
$("filters").onsubmit = () => false;
$("filters").onreset = () => {
  $("discordant").setAttribute("aria-pressed", false);
  setTimeout(filter);
};
for (const [id, key] of Object.entries({ discordant: "d", previous: "k", next: "j", camera: "c", "show-traces": "t" })) $(id).onclick = KEYS[key];
$("save").onclick = save;
if (history.state) restore(history.state);
else filter();
