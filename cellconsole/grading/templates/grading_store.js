// Each grader's work, as this browser keeps it.
const bundle = JSON.parse($("bundle").textContent);

function warn(text) {
  Object.assign($("alert"), { textContent: text, hidden: false });
}

// A name without the differences of case and spacing. `grades import` has the same rule.
const person = (name) => name.toLowerCase().normalize("NFC").trim().split(/\s+/).join(" ");

// One entry for each grader, clip and answer, so that no tab and no grader writes over another's work.
// A grader's entries share a folder. Only its "name" entry says whose it is, so a name can be corrected.
const work = {
  root: `cellconsole/${bundle.bundle}/`,
  folder: null, // That of whoever is grading in this tab.
  memory: new Map(), // All that is stored, and whatever the browser refused to store.

  reload() {
    try {
      for (const key of Object.keys(localStorage)) if (key.startsWith(this.root)) this.heard(key, localStorage[key]);
    } catch {
      // `put` says that nothing is kept.
    }
  },
  heard(key, text) {
    if (text === null) this.memory.delete(key);
    else this.memory.set(key, JSON.parse(text));
  },
  path(...parts) {
    return `${this.root}${[this.folder, ...parts].join("/")}`;
  },
  get(...parts) {
    return this.memory.get(this.path(...parts));
  },
  put(value, ...parts) {
    this.store(this.path(...parts), value);
  },
  store(key, value) {
    const text = value === undefined ? null : JSON.stringify(value);
    this.heard(key, text);
    try {
      if (text === null) localStorage.removeItem(key);
      else localStorage.setItem(key, text);
    } catch {
      warn("This browser is not keeping your work. Save the grades before you close the tab.");
      onbeforeunload = () => true;
    }
  },
  erase(folder) {
    for (const key of [...this.memory.keys()]) if (key.startsWith(`${this.root}${folder}/`)) this.store(key, undefined);
  },

  get grader() {
    return this.folder === null ? undefined : this.get("name");
  },
  get graders() {
    const named = [...this.memory].filter(([key]) => key.endsWith("/name"));
    return named.map(([key, name]) => ({ name, folder: key.slice(this.root.length, -"/name".length) }));
  },
  find(name) {
    return this.graders.find((grader) => person(grader.name) === person(name));
  },
  become(name) {
    const known = this.find(name);
    let folder = known?.folder ?? `@${encodeURIComponent(person(name))}`;
    while (!known && this.graders.some((grader) => grader.folder === folder)) folder += "+";
    this.enter(folder);
    this.put(name, "name");
  },

  // A tab remembers its grader across a reload. A new tab asks. `null` forgets the grader.
  enter(folder) {
    this.folder = folder;
    try {
      if (folder === null) sessionStorage.removeItem(this.root);
      else sessionStorage.setItem(this.root, folder);
    } catch {
      // It asks again after a reload.
    }
  },
  resume() {
    this.reload();
    try {
      this.folder = sessionStorage.getItem(this.root);
    } catch {
      // It asks who is grading.
    }
  },
};

// Resolves to the place of the chosen label, or to -1.
function choose(question, ...labels) {
  const dialog = $("choice");
  dialog.firstChild.textContent = question;
  dialog.lastChild.replaceChildren(...labels.map((label, value) => make("button", { value }, label)));
  dialog.returnValue = "-1";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(Number(dialog.returnValue))));
}
