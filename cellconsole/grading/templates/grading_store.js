const bundle = JSON.parse($("bundle").textContent);

function warn(text) {
  Object.assign($("alert"), { textContent: text, hidden: false });
}

// The same person, however the name is typed.
const person = (name) => name.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "") || name;

// One entry for each grader, clip and answer, so that no tab and no grader writes over another's work.
const work = {
  root: `cellconsole/${bundle.bundle}/`,
  grader: "",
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
    return `${this.root}${[person(this.grader), ...parts].join("/")}`;
  },
  get(...parts) {
    return this.memory.get(this.path(...parts));
  },
  put(value, ...parts) {
    const key = this.path(...parts);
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

  get graders() {
    return [...this.memory].filter(([key]) => key.endsWith("/name")).map(([, name]) => name);
  },
  // A tab remembers its grader across a reload. A new tab asks.
  get remembered() {
    try {
      return sessionStorage.getItem(this.root);
    } catch {
      return null;
    }
  },
  become(name) {
    this.grader = name;
    this.put(name, "name");
    try {
      sessionStorage.setItem(this.root, name);
    } catch {
      // It asks again after a reload.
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
