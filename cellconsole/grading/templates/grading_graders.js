// Who is grading: asking, changing the grader, and correcting a name. This script starts the page.

// Until a name is given, the page holds nobody's answers.
function askWho() {
  work.enter(null);
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  document.body.classList.add("unnamed");
  player.load([]);
  for (const id of ["questions", "hint", "who", "tally"]) $(id).replaceChildren();
  for (const square of squares) square.className = "";
  $("note").value = $("grader").value = "";
  $("known").replaceChildren(...work.graders.map(({ name }) => make("button", { onclick: () => begin(name) }, `I am ${name}`)));
  $("grader").focus();
}

function begin(name) {
  work.become(name);
  document.activeElement.blur();
  start();
}

// Someone who mistyped their name on a later day has work under both spellings, which is then joined.
async function rename(name) {
  const [before, mistyped, other] = [work.grader, work.folder, work.find(name)];
  if (other && other.folder !== mistyped) {
    const question = `${other.name} has work in this browser too. Join the two only if both are yours.`;
    if ((await choose(question, "Keep them apart", `I am ${other.name}: join them`)) !== 1) return;
    const drafts = touchedDrafts();
    work.enter(other.folder);
    const kept = await merge(drafts, "The two", `Keep those of ${other.name}`, `Keep those of ${before}`);
    if (kept === null) return work.enter(mistyped);
    work.erase(mistyped);
  }
  work.put(name, "name");
  work.put(Date.now(), "changed");
  show();
  say(`The grades of ${before} are now those of ${name}. A file that you saved earlier has the old name: save again.`, "good");
}

function onName(form, input, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) action(input.value.trim());
  };
}

onName($("named"), $("grader"), begin);
onName($("renamed"), $("new-name"), (name) => {
  $("rename").close();
  rename(name);
});
$("change").onclick = askWho;
$("rename-button").onclick = () => {
  $("new-name").value = work.grader;
  $("rename").showModal();
};
$("keep-name").onclick = () => $("rename").close();
onstorage = ({ key, newValue }) => {
  if (!key?.startsWith(work.root)) return;
  work.heard(key, newValue);
  if (work.grader) show();
  else if (work.folder !== null) askWho();
};
// A page that Back brings out of the browser's cache has missed what other tabs did meanwhile.
onpageshow = ({ persisted }) => persisted && location.reload();
work.resume();
if (work.grader) start();
else askWho();
