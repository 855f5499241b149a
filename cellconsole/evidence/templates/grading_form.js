
const bundle = JSON.parse($("bundle").textContent);
const clips = bundle.clips;

function warn(text) {
  Object.assign($("alert"), { textContent: text, hidden: false });
}

// One entry for each clip, so that a second tab cannot write over the first one's work.
const kept = {
  memory: new Map(),
  prefix: `cellconsole/${bundle.bundle}/`,
  get(name) {
    if (!this.memory.has(name)) {
      try {
        this.memory.set(name, JSON.parse(localStorage.getItem(this.prefix + name)));
      } catch {
        this.memory.set(name, null);
      }
    }
    return this.memory.get(name);
  },
  set(name, value) {
    this.memory.set(name, value);
    try {
      localStorage.setItem(this.prefix + name, JSON.stringify(value));
    } catch {
      warn("This browser is not keeping your work. Save the grades before you close the tab.");
      onbeforeunload = () => (kept.get("unsaved") ? true : undefined);
    }
  },
};

// A choice is [key, label, value]. A draft holds the values by the questions' ids, and the note.
const numbered = (names, value) => names.map((name, at) => [String(at + 1), name, value(name, at)]);
const OUTCOME = {
  id: "outcome",
  text: "Outcome",
  choices: [["s", "Success", "success"], ["f", "Failure", "failure"], ["c", "Cannot judge", "cannot_judge"]],
};
const OF_A_FAILURE = [
  {
    id: "milestones",
    text: "Last milestone reached",
    choices: [["0", "none", 0], ...numbered(bundle.milestones, (_, at) => at + 1)],
  },
  {
    id: "failure_mode",
    text: "Failure mode",
    choices: [...numbered(bundle.failure_modes, (name) => name), ["0", "none of these", null]],
  },
].filter(({ choices }) => choices.length > 1);
const EXTRA = bundle.questions.map((text, at) => ({
  id: `q${at + 1}`,
  text,
  choices: [["y", "Yes", true], ["n", "No", false]],
}));

const draftOf = (item) => kept.get(item.clip) ?? {};
const asked = ({ outcome }) => [
  OUTCOME,
  ...(outcome === "failure" ? OF_A_FAILURE : []),
  ...(outcome === "cannot_judge" ? [] : EXTRA),
];
const unanswered = (draft) => asked(draft).find(({ id }) => !(id in draft));
const isDone = (item) => !unanswered(draftOf(item));

let at = 0;
const squares = clips.map((_, place) => make("button", { tabIndex: -1, onclick: () => go(place) }));

function change(draft) {
  kept.set(clips[at].clip, draft);
  kept.set("unsaved", true);
  show();
}

function answer(id, value) {
  const draft = draftOf(clips[at]);
  change(id === "outcome" && draft.outcome ? { note: draft.note, outcome: value } : { ...draft, [id]: value });
}

function takeBack() {
  const draft = { ...draftOf(clips[at]) };
  delete draft[asked(draft).findLast(({ id }) => id in draft)?.id];
  change(draft);
}

function show() {
  const draft = draftOf(clips[at]);
  const open = unanswered(draft);
  const fieldset = (question) => {
    const buttons = question.choices.map(([key, label, value]) => {
      const onclick = () => answer(question.id, value);
      const button = make("button", { onclick }, make("kbd", {}, key.toUpperCase()), ` ${label}`);
      button.setAttribute("aria-pressed", draft[question.id] === value);
      return button;
    });
    const className = question === open ? "asking" : "";
    return make("fieldset", { className }, make("legend", {}, question.text), ...buttons);
  };
  $("questions").replaceChildren(...asked(draft).map(fieldset));
  $("questions").querySelector(".asking")?.scrollIntoView({ block: "nearest" });
  const done = clips.filter(isDone).length;
  const unsaved = Boolean(kept.get("unsaved"));
  squares[at].className = open ? "" : "done";
  $("progress").value = done;
  $("tally").textContent = `${done} of ${clips.length} graded${done && !unsaved ? ", saved" : ""}`;
  $("next").firstChild.textContent = done === clips.length ? "Finish and save" : "Next clip";
  $("next").className = open ? "" : "urged";
  $("hint").textContent = "";
}

function go(place) {
  squares[at].removeAttribute("aria-current");
  at = (place + clips.length) % clips.length;
  squares[at].setAttribute("aria-current", true);
  squares[at].scrollIntoView({ block: "nearest" });
  $("instruction").textContent = clips[at].instruction || clips[at].task;
  $("place").textContent = `Clip ${at + 1} of ${clips.length} · ${clips[at].clip}`;
  $("note").value = draftOf(clips[at]).note ?? "";
  player.load(clips[at].views);
  show();
}

function next() {
  const open = unanswered(draftOf(clips[at]));
  const ahead = clips.findIndex((item, place) => place > at && !isDone(item));
  const place = ahead < 0 ? clips.findIndex((item) => !isDone(item)) : ahead;
  if (open) $("hint").textContent = "Answer the marked question, or skip this clip with J.";
  else if (place < 0) save();
  else go(place);
}

function markAll() {
  squares.forEach((square, place) => {
    square.className = isDone(clips[place]) ? "done" : "";
    square.title = `Clip ${place + 1}`;
  });
}

function save() {
  const grader = $("grader").value.trim();
  const grades = clips.filter(isDone).map((item) => {
    const draft = draftOf(item);
    const { outcome, milestones, failure_mode, note } = draft;
    const answers = outcome === "cannot_judge" ? [] : EXTRA.map(({ id }) => draft[id]);
    return { clip: item.clip, outcome, milestones, failure_mode, answers, note: note || undefined };
  });
  if (!grades.length) {
    $("hint").textContent = "No clip has a grade yet.";
  } else if (!grader) {
    $("hint").textContent = "Type your name at the top, then save again.";
    $("grader").focus();
  } else {
    const file = { format: 1, bundle: bundle.bundle, rubric: bundle.rubric, grader, grades };
    const href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
    const download = `grades-${bundle.bundle}.json`;
    make("a", { href, download }).click();
    kept.set("unsaved", false);
    show();
    $("hint").textContent = `Look for ${download} among your downloads, and send it back.`;
  }
}

// Work that this browser holds already is kept.
async function load(file) {
  $("help").close();
  try {
    const saved = JSON.parse(await file.text());
    if (saved.bundle !== bundle.bundle) throw new RangeError();
    $("alert").hidden = true;
    for (const { clip, answers, ...draft } of saved.grades) {
      answers.forEach((value, place) => (draft[EXTRA[place].id] = value));
      if (!isDone({ clip })) kept.set(clip, draft);
    }
    kept.set("grader", kept.get("grader") || saved.grader);
    start();
  } catch (error) {
    const why = error instanceof RangeError ? "it is for another bundle" : "it is no grades file";
    warn(`${file.name} cannot be used: ${why}. Choose a file that this page saved.`);
  }
}

function start() {
  $("grader").value = kept.get("grader") ?? "";
  markAll();
  go(Math.max(clips.findIndex((item) => !isDone(item)), 0));
  $("ask").hidden = Boolean($("grader").value.trim());
  if (!$("ask").hidden) $("grader").focus();
}

const KEYS = {
  " ": () => player.toggle(),
  r: () => player.play(0),
  arrowleft: () => player.seek(player.time - 1),
  arrowright: () => player.seek(player.time + 1),
  end: () => player.pause(player.length),
  ",": () => player.step(-1),
  ".": () => player.step(1),
  "[": () => player.changeSpeed(-1),
  "]": () => player.changeSpeed(1),
  v: () => player.enlarge(),
  t: () => $("note").focus(),
  backspace: takeBack,
  enter: next,
  j: () => go(at + 1),
  k: () => go(at - 1),
  "?": () => $("help").showModal(),
};
const MAY_REPEAT = ["arrowleft", "arrowright", ",", "."];

function actionFor(event, key) {
  // Some keyboards type a bracket with AltGr, which is reported as Ctrl and Alt, or with Alt alone.
  const held = (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(key);
  if (held) return key === "s" && !event.altKey ? save : null;
  if ($("help").open) return null;
  if (event.target.matches("#note, #grader")) {
    if (key === "enter" && event.target === $("grader") && !event.target.value.trim()) return null;
    return ["enter", "escape"].includes(key) && !event.isComposing ? () => event.target.blur() : null;
  }
  if (event.target.matches("button") && ["enter", " "].includes(key)) return null;
  for (const question of [OUTCOME, unanswered(draftOf(clips[at])) ?? OUTCOME]) {
    const choice = question.choices.find(([own]) => own === key);
    if (choice) return () => answer(question.id, choice[2]);
  }
  return KEYS[key];
}

onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const action = actionFor(event, key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || MAY_REPEAT.includes(key)) action();
};
// A button that was clicked must not keep the keys to itself.
onclick = (event) => event.detail && event.target.closest("button")?.blur();
onstorage = () => {
  kept.memory.clear();
  markAll();
  show();
};
$("note").oninput = () => change({ ...draftOf(clips[at]), note: $("note").value });
$("grader").oninput = () => kept.set("grader", $("grader").value);
$("grader").onblur = () => {
  if ($("ask").hidden || !$("grader").value.trim()) return;
  $("ask").hidden = true;
  player.arrange();
  player.play(0); // The clip ran while the name was typed.
};
$("load").onchange = async ({ target }) => {
  if (target.files[0]) await load(target.files[0]);
  target.value = "";
};
$("help").onclose = () => document.activeElement.blur();
$("help-button").onclick = KEYS["?"];
$("previous").onclick = KEYS.k;
$("next").onclick = next;
$("save").onclick = save;
$("strip").append(...squares);
start();
