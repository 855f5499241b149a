// The attachments of the block on show: links to their files, and their traces under the clips.
const attached = new Map(); // By ticket. Only the block on show is kept, whatever the session's size.
const figure = (value) => String(Number(value.toPrecision(6)));
const sized = (bytes) => {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
};
const OVERHANG = 20; // Seconds before and after the episode. Any sample beyond them is drawn at the edge.
let span = { from: 0, to: 1 }; // The seconds that the plots cover.

// A page that is opened from a folder may not fetch a file, but it may run a script.
function loadAttachments() {
  attached.clear();
  for (const { attachments, row } of block.filter(({ attachments }) => attachments)) {
    const lost = { name: attachments.script, notes: ["is missing. If this folder came as a zip, unpack all of it first"] };
    const script = make("script", { src: attachments.script, onload: () => script.remove() });
    script.onerror = () => receiveAttachments({ ticket: row.ticket, files: [lost], traces: [] });
    document.head.append(script);
  }
  drawTraces();
}

function receiveAttachments(received) {
  const at = block.findIndex(({ row }) => row.ticket === received.ticket);
  if (at < 0 || attached.has(received.ticket)) return;
  attached.set(received.ticket, received);
  $("details").children[at].append(...received.files.flatMap((file) => [" · ", fileLink(file)]));
  drawTraces();
}

function fileLink({ name, file, bytes, notes }) {
  const link = file ? [make("a", { href: file, target: "_blank", rel: "noopener" }, name), ` (${sized(bytes)})`] : [name];
  return make("span", { className: notes.length ? "flawed" : "" }, ...link, notes.length ? ` ${notes.join(", and ")}` : "");
}

// One for each channel of each trial. A column's name is enough, unless two of a trial's files share it.
function curvesOf({ row }, at) {
  const own = (attached.get(row.ticket)?.traces ?? []).flatMap(({ file, times, channels }) =>
    channels.map((channel) => {
      const points = times.map((time, index) => [time, channel.values[index]]).filter(([, value]) => value !== null);
      const [lowest, highest] = [-1, 1].map((sign) => points.reduce((best, point) => (sign * point[1] > sign * best[1] ? point : best)));
      return { ...channel, file, at, policy: row.policy, points, lowest, highest };
    }),
  );
  const alike = grouped(own, ({ name }) => name);
  return own.map((curve) => ({ ...curve, label: alike.get(curve.name).length > 1 ? `${curve.name} in ${curve.file}` : curve.name }));
}

function drawTraces() {
  const curves = block.flatMap(curvesOf);
  const ends = curves.flatMap(({ points }) => [points[0][0], points.at(-1)[0]]);
  const filmed = Math.max(player.length, ...block.map(({ row }) => row.seconds ?? 0));
  span = { from: Math.max(Math.min(0, ...ends), -OVERHANG), to: Math.min(Math.max(player.length, 0.001, ...ends), filmed ? filmed + OVERHANG : Infinity) };
  const channels = [...grouped(curves, ({ label }) => label)].sort(([, [a]], [, [b]]) => b.measured - a.measured);
  // While the next block's scripts load, the room stays, and so does the place that was scrolled to.
  if (block.some(({ attachments, row }) => attachments && !attached.has(row.ticket))) return $("traces").classList.add("loading");
  $("traces").classList.remove("loading");
  $("traces").replaceChildren(...channels.map(([label, same]) => drawChannel(label, same)));
  $("show-traces").hidden = !channels.length;
  player.arrange();
}

// All trials of the block are on one scale, which also takes in a measurement's limits.
function drawChannel(label, curves) {
  const [{ limits, unit }] = curves;
  const extremes = [...limits, ...curves.flatMap(({ lowest, highest }) => [lowest[1], highest[1]])];
  const [low, high] = [Math.min(...extremes), Math.max(...extremes)];
  const xAt = (time) => (1000 * Math.min(Math.max((time - span.from) / (span.to - span.from), 0), 1)).toFixed(1);
  const yAt = (value) => (high > low ? 94 - (88 * (value - low)) / (high - low) : 50).toFixed(1);
  const lines = [
    ...limits.map((limit) => drawn("path", { d: `M0 ${yAt(limit)}H1000`, class: "limit" })),
    ...curves.map(({ points, at }) => drawn("path", { d: `M${points.map(([time, value]) => `${xAt(time)} ${yAt(value)}`).join("L")}h0`, class: `trial-${at % 4}` })),
  ];
  const plot = make("div", { className: "plot" }, drawn("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none" }, ...lines));
  plot.append(...[high, low].map((value) => make("small", {}, figure(value))));
  plot.onclick = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    player.pause(span.from + ((span.to - span.from) * (clientX - left)) / width);
  };
  const jump = (word, [time, value]) => make("button", { title: `Go to about ${time.toFixed(1)} s`, onclick: () => player.pause(time) }, `${word} ${figure(value)}`);
  const legend = curves.map(({ at, policy, lowest, highest }) => make("span", { className: `trial-${at % 4}` }, `${at + 1}. ${policy}: `, jump("max", highest), jump("min", lowest)));
  const limited = limits.length ? [make("span", { className: "limit" }, `┄ limit ${limits.map(figure).join(", ")}`)] : [];
  return make("section", {}, make("p", {}, make("b", {}, unit ? `${label} (${unit})` : label), ...legend, ...limited), plot);
}

function toggleTraces() {
  $("traces").hidden = !$("traces").hidden;
  $("show-traces").setAttribute("aria-pressed", !$("traces").hidden);
  player.arrange();
}

function followVideo() {
  const place = player.lead ? `${((100 * (player.time - span.from)) / (span.to - span.from)).toFixed(2)}%` : "-1%";
  if ($("traces").style.getPropertyValue("--cursor") !== place) $("traces").style.setProperty("--cursor", place);
}
setInterval(followVideo, 40);
