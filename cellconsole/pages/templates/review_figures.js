// The review's data, and the figures that are drawn from the selected trials.
const session = JSON.parse($("session").textContent);
const trials = session.trials.map((trial) => ({ ...trial, start: new Map(trial.start) }));
const counted = (some) => some.filter(({ row }) => row.counted);
// In words. Those that a race or the task guard ran are evidence, so they are told apart from voids and reruns.
const uncounted = (some) =>
  [...grouped(some.filter(({ row }) => !row.counted), ({ row }) => row.run_for)].map(([question, own]) =>
    question ? `${counting(own.length, "attempt")} for the ${spoken(question)}` : counting(own.length, "uncounted attempt"),
  );
const distinct = (values) => [...new Set(values)];
const spoken = (name) => name.replaceAll("_", " ");
const startText = ({ start }) => [...start].map(([key, value]) => (key === "name" ? value : `${key} ${value}`)).join(", ");
const options = (pairs) => pairs.map(([value, label]) => make("option", { value }, label));

function grouped(items, keyFor) {
  const groups = new Map();
  for (const item of items) {
    const key = keyFor(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// A race's other candidates have no trial that counts, and their columns would crowd out the rest.
const compared = session.policies.filter((name) => counted(trials).some(({ row }) => row.policy === name));

function countModes(selection) {
  const failed = counted(selection).filter(({ row }) => !row.success);
  const modeOf = ({ row }) => row.failure_mode ?? (row.outcome === "timeout" ? "timeout" : "none given");
  const line = (tag, label, count) => make("tr", {}, make("th", {}, label), ...compared.map((name) => make(tag, {}, count(name))));
  const among = (some) => (name) => some.filter(({ row }) => row.policy === name).length;
  $("modes").replaceChildren(
    line("th", "", (name) => name),
    ...distinct(failed.map(modeOf)).sort().map((mode) => line("td", mode, among(failed.filter((trial) => modeOf(trial) === mode)))),
    line("td", "All failures", (name) => `${among(failed)(name)} of ${among(counted(selection))(name)}`),
  );
}

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

const WIDTH = 400; // A plot's, in its own units. A letter is about LETTER wide, and a line ROW high.
const LETTER = 6.5;
const ROW = 18;
const SHAPES = { success: "h0", failure: "m-3 -3l6 6m0 -6l-6 6" }; // A dot and a cross. Text is slow to lay out.
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// An axis places a trial from 0 to 1, and has [place, label] ticks. Words are spread evenly.
function wordAxis(name, valueOf, words) {
  const places = new Map(words.map((word, at) => [word, (at + 0.5) / words.length]));
  const ticks = words.map((word) => [places.get(word), String(word)]);
  return { name, valueOf, ticks, isWords: true, place: (trial) => places.get(valueOf(trial)) };
}

function axisOver(some, name, valueOf) {
  const values = distinct(some.map(valueOf)).filter((value) => value !== undefined);
  const complete = some.every((trial) => valueOf(trial) !== undefined);
  if (values.length < 2 || values.some((value) => typeof value !== "number")) return { ...wordAxis(name, valueOf, values), complete };
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const scaled = (value) => 0.07 + (0.86 * (value - low)) / (high - low);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = [1, 2, 5, 10].map((times) => times * unit).find((size) => (high - low) / size <= 6);
  const round = Array.from({ length: 9 }, (_, at) => Number(((Math.floor(low / step) + at) * step).toPrecision(12)));
  const ticks = round.map((value) => [scaled(value), String(value)]).filter(([place]) => place >= 0 && place <= 1);
  return { name, valueOf, ticks, complete, place: (trial) => scaled(valueOf(trial)) };
}

// Each task has axes of its own, since its start states have their own keys and ranges.
function chartFor(task, own) {
  const keys = distinct(own.flatMap(({ start }) => [...start.keys()]));
  if (!keys.length) return null;
  const axes = keys.map((key) => axisOver(own, key, ({ start }) => start.get(key)));
  if (!axes.some(({ complete }) => complete)) axes.unshift(axisOver(own, "start state", startText));
  const outcome = wordAxis("outcome", ({ row }) => (row.success ? "success" : "failure"), ["failure", "success"]);
  // It opens on axes that leave no trial out, with words going up, where each has a line to itself.
  const [first, second = outcome] = axes.filter(({ complete }) => complete);
  axes.push(outcome);
  const [across, up] = (first.isWords ? [outcome, first] : [first, second]).map((axis) => {
    const select = make("select", { autocomplete: "off" }, ...options(axes.map(({ name }, at) => [at, name])));
    return Object.assign(select, { value: axes.indexOf(axis) });
  });
  const panels = make("div");
  const section = make("section", {}, make("h3", {}, task), make("label", {}, "Across ", across), " ", make("label", {}, "Up ", up), panels);
  return { section, panels, chosen: () => [axes[across.value], axes[up.value]] };
}
const charts = new Map([...grouped(counted(trials), ({ row }) => row.task)].map(([task, own]) => [task, chartFor(task, own)]));

const successes = (some) => some.filter(({ row }) => row.success).length;
const markLabel = (held) => `${successes(held)}/${held.length}`;
const markSize = ({ held }) => (held.length > 1 ? [LETTER * markLabel(held).length + 8, 15] : [8, 8]);

// Joins marks that would touch, so that none hides another. Where most trials are, the mark stays.
function joined(marks) {
  const apart = [];
  for (let mark of marks) {
    const touches = (other) => {
      const [[width, height], [otherWidth, otherHeight]] = [mark.size, other.size];
      return Math.abs(other.x - mark.x) < (width + otherWidth) / 2 && Math.abs(other.y - mark.y) < (height + otherHeight) / 2;
    };
    mark.size = markSize(mark);
    for (let at = apart.findIndex(touches); at >= 0; at = apart.findIndex(touches)) {
      const [other] = apart.splice(at, 1);
      mark = { ...(other.held.length >= mark.held.length ? other : mark), held: [...other.held, ...mark.held] };
      mark.size = markSize(mark);
    }
    apart.push(mark);
  }
  return apart;
}

function drawMark({ x, y, held, size: [width, height] }, open) {
  const kind = successes(held) === held.length ? "success" : successes(held) ? "mixed" : "failure";
  const lines = [...grouped(held, startText)].map(([start, same]) => {
    if (same.length > 1) return `${start}: ${successes(same)} of ${same.length} succeeded`;
    return `${start}: ${same[0].row.outcome} (${same[0].label}, ${same[0].row.ticket})`;
  });
  const tooltip = [...lines.slice(0, 12), ...(lines.length > 12 ? [`and ${lines.length - 12} more`] : [])].join("\n");
  const shapes =
    held.length > 1
      ? [drawn("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 7 }), drawn("text", { x, y: y + 4 }, markLabel(held))]
      : [drawn("path", { d: `M${x} ${y}${SHAPES[kind]}` })];
  const mark = drawn("g", { class: `point ${kind}` }, drawn("title", {}, tooltip), ...shapes);
  mark.style.setProperty("--successes", `${(100 * successes(held)) / held.length}%`);
  let clicks = 0;
  mark.onclick = () => open(held[clicks++ % held.length]);
  return mark;
}

function drawPanel(policy, own, [across, up], open) {
  const upLabels = up.ticks.map(([, label]) => shortened(label, 22));
  const left = 26 + LETTER * Math.max(...upLabels.map((label) => label.length));
  const [width, top] = [WIDTH - left - 12, 6];
  const height = up.isWords ? Math.max(ROW * up.ticks.length, 60) : 130;
  const bottom = top + height;
  const [xAt, yAt] = [(place) => left + width * place, (place) => bottom - height * place];
  const text = (x, y, anchor, ...content) => drawn("text", { x, y, "text-anchor": anchor }, ...content);
  const rule = (d) => drawn("path", { d, class: "rule" });
  const room = Math.max(Math.floor(width / across.ticks.length / LETTER), 2);
  const ticks = [
    ...across.ticks.flatMap(([place, label]) => [
      rule(`M${xAt(place)} ${top}V${bottom + 4}`),
      text(xAt(place), bottom + 15, "middle", across.isWords ? shortened(label, room) : label),
    ]),
    ...up.ticks.flatMap(([place], at) => [rule(`M${left - 4} ${yAt(place)}H${left + width}`), text(left - 7, yAt(place) + 4, "end", upLabels[at])]),
  ];
  const titles = [
    text(xAt(0.5), bottom + 29, "middle", across.name),
    drawn("text", { transform: `translate(10 ${yAt(0.5)}) rotate(-90)`, "text-anchor": "middle" }, up.name),
  ];
  const marks = joined(own.map((trial) => ({ x: xAt(across.place(trial)), y: yAt(up.place(trial)), held: [trial] })));
  const frame = drawn("rect", { x: left, y: top, width, height, class: "rule" });
  const picture = drawn("svg", { viewBox: `0 0 ${WIDTH} ${bottom + 36}` }, ...titles, frame, ...ticks, ...marks.map((mark) => drawMark(mark, open)));
  return make("div", { className: "panel" }, make("p", {}, `${policy}: ${successes(own)} of ${own.length} succeeded`), picture);
}

// Every selected trial is either on a plot or in the notice under them. `open` shows a trial that was clicked.
function plot(selection, open) {
  const byTask = grouped(counted(selection), ({ row }) => row.task);
  const leftOut = [];
  for (const [task, chart] of charts) {
    const own = byTask.get(task) ?? [];
    if (!chart) {
      if (own.length) leftOut.push(`${counting(own.length, "trial")} of ${task}, which has no start states`);
      continue;
    }
    const axes = chart.chosen();
    const lacking = (trial) => axes.find(({ valueOf }) => valueOf(trial) === undefined)?.name;
    const byLack = grouped(own, lacking);
    for (const [name, some] of byLack) if (name !== undefined) leftOut.push(`${counting(some.length, "trial")} of ${task} with no ${name}`);
    const byPolicy = grouped(byLack.get(undefined) ?? [], ({ row }) => row.policy);
    const policies = session.policies.filter((policy) => byPolicy.has(policy));
    chart.panels.replaceChildren(...policies.map((policy) => drawPanel(policy, byPolicy.get(policy), axes, open)));
    chart.section.hidden = !own.length;
  }
  leftOut.push(...uncounted(selection));
  $("left-out").textContent = leftOut.length ? `Not plotted: ${leftOut.join("; ")}.` : "";
}

$("plots").append(...[...charts.values()].filter(Boolean).map(({ section }) => section));
$("plotted").hidden = !$("plots").children.length;
