// Saving the grades as a file, and going on from such a file.
const isTouched = (item) => work.get(item.clip, "touched") || Object.keys(draftOf(item)).length > 0;
const touchedDrafts = () => clips.filter(isTouched).map((item) => [item, relevant(item)]);
const clipsLeft = () => `${counting(countLeft(), "clip")} ${countLeft() === 1 ? "is" : "are"} left to grade.`;

// A page cannot know whether its download was kept, so it never says "saved".
function save() {
  const drafts = touchedDrafts();
  if (!drafts.length) return say("Nothing was saved: no clip has an answer yet.");
  const grades = drafts.filter(([item]) => isDone(item)).map(([{ clip }, draft]) => {
    const { outcome, milestones, failure_mode, note, ...answers } = draft;
    return { clip, outcome, milestones, failure_mode, answers: Object.values(answers), note };
  });
  const unfinished = drafts.filter(([item]) => !isDone(item)).map(([{ clip }, draft]) => ({ clip, ...draft }));
  const file = { format: 1, bundle: bundle.bundle, rubric: bundle.rubric, grader: work.grader, grades, unfinished };
  const href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
  const name = [...person(work.grader).replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")].slice(0, 30).join("");
  const download = `grades-${bundle.bundle}-${name}.json`;
  make("a", { href, download }).click();
  work.put(Date.now(), "downloaded");
  show();
  const check = `Check that ${download} is among your downloads`;
  if (countLeft()) say(`${clipsLeft()} ${check}. Load it to go on at another computer.`);
  else say(`Every clip is graded. ${check}, and send it back.`, "good");
}

class OtherBundle extends Error {}

async function read(file) {
  const saved = JSON.parse(await file.text());
  if (saved.bundle !== bundle.bundle) throw new OtherBundle();
  const drafts = [...saved.grades, ...(saved.unfinished ?? [])].map(({ clip, answers = [], note, ...draft }) => {
    answers.forEach((value, place) => (draft[`q${place + 1}`] = value));
    const item = clips.find((candidate) => candidate.clip === clip);
    return [item, relevant(item, note ? { ...draft, note } : draft)];
  });
  return { grader: saved.grader.trim(), drafts };
}

// Adds drafts to the grader's work. Whatever one side lacks may have been deleted there, so any difference in a
// clip that both have touched is put to the grader. Resolves to the number of those that were left out, or to
// null if the grader backed out.
async function merge(drafts, sides, ...labels) {
  const differences = ([item, draft]) => {
    const held = relevant(item);
    return isTouched(item) ? FIELDS.filter((id) => held[id] !== draft[id]) : [];
  };
  const differing = drafts.filter((entry) => differences(entry).length);
  const listed = differing.slice(0, 8).map((entry) => {
    const parts = new Set(differences(entry).map((id) => (id === "note" ? "the note" : "the answers")));
    return `clip ${clips.indexOf(entry[0]) + 1} (${[...parts].join(" and ")})`;
  });
  if (differing.length > listed.length) listed.push("and more");
  const question = `${sides} differ on ${differing.length} of the clips: ${listed.join(", ")}.`;
  const chosen = differing.length ? await choose(question, ...labels) : 0;
  if (chosen < 0) return null;
  const taken = chosen ? drafts : drafts.filter((entry) => !differing.includes(entry));
  for (const [item, draft] of taken) putDraft(item, draft);
  return drafts.length - taken.length;
}

async function load(file) {
  let grader, drafts;
  try {
    ({ grader, drafts } = await read(file));
  } catch (error) {
    const why = error instanceof OtherBundle ? "it is for another bundle" : "it is no grades file";
    return warn(`${file.name} cannot be used: ${why}. Choose a file that this page saved.`);
  }
  $("alert").hidden = true;
  if (!work.grader || (grader && person(grader) !== person(work.grader))) {
    if (!grader) return warn(`${file.name} names no grader. Give your name first, and then load it.`);
    const you = work.grader ? `, and you are grading as ${work.grader}` : "";
    const question = `${file.name} holds the grades of ${grader}${you}.`;
    if ((await choose(question, "Do not load it", `I am ${grader}`)) !== 1) return;
    begin(grader);
  }
  const kept = await merge(drafts, "The file and this browser", "Keep this browser's", "Take the file's");
  if (kept === null) return say(`${file.name} was not loaded.`);
  start();
  const except = kept ? `, and kept this browser's version of ${counting(kept, "clip")}` : "";
  say(`Loaded ${counting(drafts.length - kept, "clip")} from ${file.name}${except}. ${clipsLeft()}`, "good");
}

$("save").onclick = save;
$("load-button").onclick = $("load-first").onclick = () => $("load").click();
$("load").onchange = async ({ target }) => {
  const [file] = target.files;
  if (file) await load(file);
  target.value = "";
};
