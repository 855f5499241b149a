const clips = bundle.clips;

// A choice is [key, label, value, remark]. A draft holds the values by the questions' ids, and the note.
const OUTCOME = {
  id: "outcome",
  text: "Outcome",
  choices: [["s", "Success", "success"], ["f", "Failure", "failure"], ["c", "Cannot judge", "cannot_judge"]],
};
const FIELDS = ["outcome", "milestones", "failure_mode", "note", ..."123456789".split("").map((at) => `q${at}`)];
const rubricOf = ({ task }) => (Object.hasOwn(bundle.task_rubrics, task) ? task : "");

function questionsFor(task) {
  const { milestones, failure_modes, questions } = task ? bundle.task_rubrics[task] : bundle;
  const modes = failure_modes.map((name, at) => [String(at + 1), name, name, bundle.severities[task][at]]);
  const reached = milestones.map((name, at) => [String(at + 1), name, at + 1]);
  const ofFailure = [
    { id: "milestones", text: "Last milestone reached", choices: [["0", "none", 0], ...reached] },
    { id: "failure_mode", text: "Failure mode", choices: [...modes, ["0", "none of these", null]] },
  ];
  const yesNo = [["y", "Yes", true], ["n", "No", false]];
  return {
    ofFailure: ofFailure.filter(({ choices }) => choices.length > 1),
    extra: questions.map((text, at) => ({ id: `q${at + 1}`, text, choices: yesNo })),
  };
}
const QUESTIONS = new Map(["", ...Object.keys(bundle.task_rubrics)].map((task) => [task, questionsFor(task)]));

const draftOf = (item) =>
  Object.fromEntries(FIELDS.map((id) => [id, work.get(item.clip, id)]).filter(([, value]) => value !== undefined));
function asked(item, { outcome } = draftOf(item)) {
  const { ofFailure, extra } = QUESTIONS.get(rubricOf(item));
  return [OUTCOME, ...(outcome === "failure" ? ofFailure : []), ...(outcome === "cannot_judge" ? [] : extra)];
}
const unanswered = (item, draft = draftOf(item)) => asked(item, draft).find(({ id }) => !(id in draft));
const isDone = (item) => !unanswered(item);
// Answers that an outcome does not ask for are kept, in case it is chosen again, but never saved.
const relevant = (item, draft = draftOf(item)) =>
  Object.fromEntries([...asked(item, draft).map(({ id }) => id), "note"].filter((id) => id in draft).map((id) => [id, draft[id]]));

let at = 0;
let correcting = null; // The id of a question that the arrow keys have marked.
const marked = () => asked(clips[at]).find(({ id }) => id === correcting) ?? unanswered(clips[at]);
const squares = clips.map((_, place) => make("button", { tabIndex: -1, onclick: () => go(place) }, place + 1));
const say = (text) => ($("hint").textContent = text);

function answer(id, value) {
  work.put(value, clips[at].clip, id);
  work.put(Date.now(), "changed");
  correcting = null;
  show();
}

function takeBack() {
  const draft = draftOf(clips[at]);
  const last = asked(clips[at]).findLast(({ id }) => id in draft);
  if (last) answer(last.id, undefined);
}

function mark(by) {
  const ids = asked(clips[at]).map(({ id }) => id);
  const now = marked() ? ids.indexOf(marked().id) : ids.length;
  correcting = ids[Math.min(Math.max(now + by, 0), ids.length - 1)];
  show();
}

function fieldset(question, draft) {
  const buttons = question.choices.map(([key, label, value, remark]) => {
    const properties = { id: `${question.id}-${key}`, onclick: () => answer(question.id, value) };
    const button = make("button", properties, make("kbd", {}, key.toUpperCase()), ` ${label}`);
    if (remark) button.append(" ", make("small", {}, `(${remark})`));
    button.setAttribute("aria-pressed", draft[question.id] === value);
    return button;
  });
  const className = question === marked() ? "asking" : "";
  return make("fieldset", { className }, make("legend", {}, question.text), ...buttons);
}

function show() {
  const draft = draftOf(clips[at]);
  const focused = document.activeElement.id;
  $("questions").replaceChildren(...asked(clips[at]).map((question) => fieldset(question, draft)));
  if (focused) $(focused)?.focus({ preventScroll: true });
  if ($("note").value !== (draft.note ?? "")) $("note").value = draft.note ?? "";
  const asking = $("questions").querySelector(".asking");
  // Within its own box only: on a tablet, the page itself must stay on the clip.
  if (asking) asking.closest(".answers").scrollTop = asking.offsetTop - $("questions").offsetTop - 60;
  squares.forEach((square, place) => {
    const begun = Object.keys(draftOf(clips[place])).length;
    square.className = !begun ? "" : isDone(clips[place]) ? "done" : "begun";
  });
  const done = squares.filter((square) => square.className === "done").length;
  const unsent = (work.get("changed") ?? 0) > (work.get("downloaded") ?? 0);
  $("progress").value = done;
  $("tally").textContent = `${done} of ${clips.length} graded`;
  $("save").className = unsent && done === clips.length ? "urged" : "";
  $("next").firstChild.textContent = done === clips.length ? "Finish and save" : "Next clip";
  $("next").className = isDone(clips[at]) ? "urged" : "";
  say("");
}

function go(place) {
  squares[at].removeAttribute("aria-current");
  at = (place + clips.length) % clips.length;
  correcting = null;
  squares[at].setAttribute("aria-current", true);
  $("strip").scrollTop = squares[at].offsetTop - squares[0].offsetTop;
  $("instruction").textContent = clips[at].instruction || clips[at].task;
  $("place").textContent = `Clip ${at + 1} of ${clips.length} · ${clips[at].clip}`;
  for (const rubric of document.querySelectorAll(".rubric")) rubric.hidden = rubric.dataset.task !== rubricOf(clips[at]);
  player.load(clips[at].views);
  show();
  scrollTo(0, 0);
}

function next() {
  const ahead = clips.findIndex((item, place) => place > at && !isDone(item));
  const place = ahead < 0 ? clips.findIndex((item) => !isDone(item)) : ahead;
  if (!isDone(clips[at])) say("Answer the marked question, or skip this clip with J.");
  else if (place < 0) save();
  else go(place);
}

// A page cannot know whether its download was kept, so it never says "saved".
function save() {
  const begun = clips.filter((item) => Object.keys(relevant(item)).length);
  if (!begun.length) return say("Nothing was saved: no clip has an answer yet.");
  const grades = begun.filter(isDone).map((item) => {
    const { outcome, milestones, failure_mode, note, ...answers } = relevant(item);
    return { clip: item.clip, outcome, milestones, failure_mode, answers: Object.values(answers), note };
  });
  const unfinished = begun.filter((item) => !isDone(item)).map((item) => ({ clip: item.clip, ...relevant(item) }));
  const file = { format: 1, bundle: bundle.bundle, rubric: bundle.rubric, grader: work.grader, grades, unfinished };
  const href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
  const download = `grades-${bundle.bundle}-${person(work.grader).slice(0, 30)}.json`;
  make("a", { href, download }).click();
  work.put(Date.now(), "downloaded");
  show();
  say(`Check that ${download} is among your downloads, and send it back.`);
}

async function read(file) {
  const saved = JSON.parse(await file.text());
  if (saved.bundle !== bundle.bundle) throw new RangeError();
  const drafts = [...saved.grades, ...(saved.unfinished ?? [])].map(({ clip, answers = [], ...draft }) => {
    answers.forEach((value, place) => (draft[`q${place + 1}`] = value));
    const item = clips.find((each) => each.clip === clip);
    return [item, relevant(item, draft)];
  });
  return { grader: saved.grader.trim(), drafts };
}

async function load(file) {
  $("help").close();
  let grader, drafts;
  try {
    ({ grader, drafts } = await read(file));
  } catch (error) {
    const why = error instanceof RangeError ? "it is for another bundle" : "it is no grades file";
    return warn(`${file.name} cannot be used: ${why}. Choose a file that this page saved.`);
  }
  $("alert").hidden = true;
  if (grader && person(grader) !== person(work.grader)) {
    const question = `${file.name} holds the grades of ${grader}, and you are grading as ${work.grader}.`;
    if ((await choose(question, "Do not load it", `I am ${grader}`)) !== 1) return;
    work.become(grader);
  }
  const clashes = ([item, draft]) => Object.entries(relevant(item)).some(([id, value]) => id in draft && draft[id] !== value);
  const differing = drafts.filter(clashes);
  const question = `The file and this browser differ on ${differing.length} of the clips.`;
  const chosen = differing.length ? await choose(question, "Keep this browser's", "Take the file's") : 0;
  for (const entry of chosen < 0 ? [] : drafts) {
    const [item, draft] = entry;
    if (chosen || !differing.includes(entry)) for (const id in draft) work.put(draft[id], item.clip, id);
  }
  start();
}

function askWho() {
  const button = (name) => make("button", { onclick: () => begin(name) }, `I am ${name}`);
  $("known").replaceChildren(...work.graders.map(button));
  $("grader").value = "";
  $("ask").showModal();
}

function begin(name) {
  if (!name.trim()) return;
  work.become(name.trim());
  $("ask").close();
  start();
}

function start() {
  $("who").textContent = work.grader;
  go(Math.max(clips.findIndex((item) => !isDone(item)), 0));
}

const KEYS = {
  ...PLAYER_KEYS,
  t: () => $("note").focus(),
  backspace: takeBack,
  enter: next,
  arrowup: () => mark(-1),
  arrowdown: () => mark(1),
  j: () => go(at + 1),
  k: () => go(at - 1),
  "?": () => $("help").showModal(),
};

function actionFor(event, key) {
  if (document.querySelector("dialog[open]")) return null;
  if (isChord(event, key)) return key === "s" && !event.altKey ? save : null;
  if (event.target === $("note")) {
    return ["enter", "escape"].includes(key) && !event.isComposing ? () => event.target.blur() : null;
  }
  if (event.target.matches("button") && ["enter", " "].includes(key)) return null;
  for (const question of [OUTCOME, marked() ?? OUTCOME]) {
    const choice = question.choices.find(([own]) => own === key);
    if (choice) return () => answer(question.id, choice[2]);
  }
  return KEYS[key];
}

listen(actionFor);
onstorage = ({ key, newValue }) => {
  if (!key?.startsWith(work.root)) return;
  work.heard(key, newValue);
  if (work.grader) show();
};
$("note").oninput = () => answer("note", $("note").value || undefined);
$("named").onsubmit = (event) => {
  event.preventDefault();
  begin($("grader").value);
};
$("ask").onclose = () => (work.grader ? document.activeElement.blur() : askWho());
$("load").onchange = async ({ target }) => {
  if (target.files[0]) await load(target.files[0]);
  target.value = "";
};
$("help").onclose = () => document.activeElement.blur();
$("help-button").onclick = KEYS["?"];
$("change").onclick = askWho;
$("previous").onclick = KEYS.k;
$("skip").onclick = KEYS.j;
$("next").onclick = next;
$("save").onclick = save;
$("strip").append(...squares);
work.reload();
if (work.remembered) begin(work.remembered);
else askWho();
