// The questions about the clip on show, and the way from clip to clip.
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
  // With more than nine milestones each takes two digits, since most letters have other jobs.
  const digits = String(milestones.length).length;
  const reached = ["none", ...milestones].map((name, at) => [String(at).padStart(digits, "0"), name, at]);
  const ofFailure = [
    { id: "milestones", text: "Last milestone reached", choices: reached },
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
const countLeft = () => clips.filter((item) => !isDone(item)).length;

// Replaces a clip's whole draft. The clip stays "touched" when its draft is emptied, so a file can say so.
function putDraft(item, draft) {
  for (const id of FIELDS) if (draft[id] !== work.get(item.clip, id)) work.put(draft[id], item.clip, id);
  work.put(true, item.clip, "touched");
  work.put(Date.now(), "changed");
}

let at = 0;
let correcting = null; // The id of a question that the arrow keys have marked.
let firstDigit = ""; // Of a choice whose key is two digits.
const marked = () => asked(clips[at]).find(({ id }) => id === correcting) ?? unanswered(clips[at]);
const squares = clips.map((_, place) => make("button", { tabIndex: -1, onclick: () => go(place) }, place + 1));
const say = (text, className = "") => Object.assign($("hint"), { textContent: text, className });

function answer(id, value) {
  putDraft(clips[at], { ...draftOf(clips[at]), [id]: value });
  correcting = null;
  show();
}

// Clears the marked question's answer or, if it has none, the answer before it.
function takeBack() {
  const [questions, draft] = [asked(clips[at]), draftOf(clips[at])];
  const upToMark = marked() ? questions.slice(0, questions.indexOf(marked()) + 1) : questions;
  const question = upToMark.findLast(({ id }) => id in draft);
  if (!question) return;
  putDraft(clips[at], { ...draft, [question.id]: undefined });
  correcting = question.id;
  show();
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
  firstDigit = "";
  const draft = draftOf(clips[at]);
  const focused = document.activeElement.id;
  $("questions").replaceChildren(...asked(clips[at]).map((question) => fieldset(question, draft)));
  if (focused) $(focused)?.focus({ preventScroll: true });
  if ($("note").value !== (draft.note ?? "")) $("note").value = draft.note ?? "";
  squares.forEach((square, place) => {
    const begun = Object.keys(draftOf(clips[place])).length;
    square.className = !begun ? "" : isDone(clips[place]) ? "done" : "begun";
  });
  const done = squares.filter((square) => square.className === "done").length;
  const unsent = (work.get("changed") ?? 0) > (work.get("downloaded") ?? 0);
  $("who").textContent = work.grader;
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
  reveal(squares[at], $("strip"));
  $("instruction").textContent = clips[at].instruction || clips[at].task;
  $("place").textContent = `Clip ${at + 1} of ${clips.length} · ${clips[at].clip}`;
  for (const rubric of document.querySelectorAll(".rubric")) rubric.hidden = rubric.dataset.task !== rubricOf(clips[at]);
  const lost = { camera: "This trial's footage is lost. Answer: cannot judge." };
  player.load(clips[at].views.length ? clips[at].views : [lost]);
  show();
  $("answers").scrollTop = 0;
  scrollTo(0, 0);
}

function next() {
  const ahead = clips.findIndex((item, place) => place > at && !isDone(item));
  const place = ahead < 0 ? clips.findIndex((item) => !isDone(item)) : ahead;
  if (!isDone(clips[at])) say("Answer the marked question, or skip this clip with J.");
  else if (place < 0) save();
  else go(place);
}

function start() {
  document.body.classList.remove("unnamed");
  go(Math.max(clips.findIndex((item) => !isDone(item)), 0));
}

// Only keys scroll to the marked question. After a click, the list must stay still under the pointer.
const thenRevealMark = (action) => () => {
  action();
  reveal($("questions").querySelector(".asking"), $("answers"));
};

const KEYS = {
  ...PLAYER_KEYS,
  t: () => $("note").focus(),
  backspace: thenRevealMark(takeBack),
  enter: thenRevealMark(next),
  arrowup: thenRevealMark(() => mark(-1)),
  arrowdown: thenRevealMark(() => mark(1)),
  j: () => go(at + 1),
  k: () => go(at - 1),
  "?": () => $("help").showModal(),
};

// A digit that completes no choice: either it begins one, or the two are dropped.
function typeDigit(key) {
  const [typed, keys] = [firstDigit + key, marked().choices.map(([own]) => own)];
  firstDigit = keys.some((own) => own.startsWith(typed)) ? typed : "";
  say(firstDigit ? `${typed}… Type the second digit.` : `Type two digits, from 00 to ${keys.at(-1)}.`);
}

function actionFor(event, key) {
  if (!work.grader || document.querySelector("dialog[open]")) return null;
  if (isChord(event, key)) return key === "s" && !event.altKey ? save : null;
  if (event.target === $("note")) {
    return ["enter", "escape"].includes(key) && !event.isComposing ? () => event.target.blur() : null;
  }
  if (event.target.matches("button") && ["enter", " "].includes(key)) return null;
  for (const question of [OUTCOME, marked() ?? OUTCOME]) {
    const choice = question.choices.find(([own]) => own === (question === OUTCOME ? key : firstDigit + key));
    if (choice) return thenRevealMark(() => answer(question.id, choice[2]));
  }
  if (/^\d$/.test(key) && marked()?.choices[0][0].length === 2) return () => typeDigit(key);
  if (firstDigit && ["backspace", "escape"].includes(key)) return show;
  return KEYS[key];
}

listen(actionFor);
$("note").oninput = () => answer("note", $("note").value || undefined);
$("help").onclose = () => document.activeElement.blur();
$("help-button").onclick = KEYS["?"];
$("previous").onclick = KEYS.k;
$("skip").onclick = KEYS.j;
$("next").onclick = next;
$("strip").append(...squares);
