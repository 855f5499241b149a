"use strict";
// What the grading and review pages share: the video player, and the handling of keys and clicks.
const $ = (id) => document.getElementById(id);
const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const counting = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// Scrolls a box as little as will show an element in it. The page itself stays where it is.
function reveal(element, box) {
  if (!element) return;
  const [inner, outer] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollTop += Math.min(inner.top - outer.top, Math.max(inner.bottom - outer.bottom, 0));
}

// All of a trial's cameras on one clock, which the longest clip keeps.
const player = {
  speeds: [0.25, 0.5, 1, 1.5, 2, 4],
  speed: 1,
  views: [],
  playing: false,
  enlarged: 0, // A camera's place, from 1.
  fewestColumns: 1,
  opening: null, // Where the clips start, and whether they play, until they have loaded.
  onsettled() {}, // Every clip has loaded, or failed to.

  // A view without a file is a tile that holds only its caption.
  load(views, opening = { time: 0, playing: true }) {
    for (const { video } of this.views) {
      video.removeAttribute("src");
      video.load(); // Frees the decoder at once.
    }
    this.playing = false;
    this.opening = opening;
    this.views = views.map((view) => ({ ...view, video: make("video", { muted: true, preload: "auto" }) }));
    const figures = this.views.map((view) => this.figure(view));
    $("views").replaceChildren(...figures.map((figure) => make("div", {}, figure)));
    $("enlarge").hidden = views.length < 2;
    this.arrange();
  },

  // Equal tiles, as large as the window allows, or one large tile over the rest.
  arrange() {
    const { children, clientWidth, clientHeight, style } = $("views");
    const tiles = [...children];
    const large = tiles.length > 1 && tiles[this.enlarged - 1];
    const width = (columns) =>
      Math.min(clientWidth / columns, (clientHeight / Math.ceil(tiles.length / columns)) * (16 / 9));
    const best = tiles.map((_, at) => at + 1).sort((a, b) => width(b) - width(a))[0] ?? 1;
    const columns = Math.max(best, Math.min(this.fewestColumns, tiles.length));
    style.gridTemplateColumns = `repeat(${large ? tiles.length - 1 : columns}, 1fr)`;
    style.gridTemplateRows = large ? "3fr 1fr" : "";
    for (const tile of tiles) tile.className = tile === large ? "large" : "";
  },
  enlarge() {
    this.enlarged = (this.enlarged + 1) % (this.views.length + 1);
    this.arrange();
  },

  figure(view) {
    const cut = " · The recording is cut short. If no camera shows the outcome, answer: cannot judge.";
    const caption = make("figcaption", { className: view.cut_short ? "cut" : "" }, view.camera);
    if (view.cut_short) caption.append(cut);
    if (!view.file) return make("figure", { className: "broken" }, caption);
    const figure = make("figure", { onclick: () => this.toggle() }, view.video, caption);
    const settled = () => {
      if (!this.views.includes(view)) return;
      if (!this.views.every(({ file, video }) => !file || video.readyState || video.error)) return;
      const { time, playing } = this.position;
      if (playing) this.play(time);
      else this.pause(time);
      this.onsettled();
    };
    const noteFrame = (_, frame) => {
      view.shown = frame?.mediaTime;
      view.video.requestVideoFrameCallback?.(noteFrame);
    };
    noteFrame();
    view.video.onloadedmetadata = () => {
      figure.style.setProperty("--shape", view.video.videoWidth / view.video.videoHeight);
      settled();
    };
    view.video.onerror = () => {
      figure.className = "broken";
      caption.textContent = `${view.camera}: ${view.file} does not play. If this folder came as a zip, unpack all of it first.`;
      settled();
    };
    view.video.src = view.file;
    return figure;
  },

  get ready() {
    return this.views.filter(({ video }) => video.readyState && !video.error);
  },
  get lead() {
    return this.ready.sort((a, b) => b.video.duration - b.skip - (a.video.duration - a.skip))[0];
  },
  get length() {
    return this.lead ? this.lead.video.duration - this.lead.skip : 0;
  },
  get time() {
    return this.lead ? Math.max(this.lead.video.currentTime - this.lead.skip, 0) : 0;
  },
  get position() {
    return this.opening ?? { time: this.time, playing: this.playing };
  },

  seek(time) {
    if (this.lead) this.opening = null;
    const target = Math.min(Math.max(time, 0), this.length);
    for (const { video, skip } of this.ready) {
      video.currentTime = Math.min(target + skip, video.duration);
      video.playbackRate = this.speed;
      // A clip that has ended would start over. A pause that overtakes play() rejects it, harmlessly.
      if (this.playing && target + skip < video.duration) video.play().catch(() => {});
    }
  },
  play(from) {
    this.playing = true;
    this.seek(from);
  },
  pause(at = this.time) {
    this.playing = false;
    for (const { video } of this.ready) video.pause();
    this.seek(at);
  },
  toggle() {
    if (this.playing) this.pause();
    else this.play(this.time < this.length - 0.01 ? this.time : 0);
  },
  step(frames) {
    if (!this.lead) return;
    // A camera's frames come unevenly, so a step starts from the one on the screen, and aims well inside
    // the next. Where frames were lost, or that one is not yet known, it goes by the clock.
    const { video, fps, skip, shown } = this.lead;
    const into = (video.currentTime - shown) * fps;
    const known = into > -0.01 && into < 1.3;
    this.pause((known ? shown + (frames + 0.4) / fps : video.currentTime + frames / fps) - skip);
  },
  changeSpeed(by) {
    this.speed = this.speeds[this.speeds.indexOf(this.speed) + by] ?? this.speed;
    this.seek(this.time);
  },

  follow() {
    if (this.playing && this.lead?.video.ended) this.pause(this.length);
    for (const { video, skip } of this.playing ? this.ready : []) {
      // A change of pace closes a small gap without the stutter of a seek.
      const behind = this.time + skip - video.currentTime;
      const pace = this.speed * (Math.abs(behind) < 0.03 ? 1 : behind > 0 ? 1.15 : 0.85);
      if (video.ended || video.seeking) continue;
      if (Math.abs(behind) > 0.3 * Math.max(this.speed, 1)) video.currentTime = this.time + skip;
      else if (video.playbackRate !== pace) video.playbackRate = pace;
    }
    const clock = `${this.time.toFixed(2)} / ${this.length.toFixed(2)} s`;
    if ($("time").textContent !== clock) Object.assign($("scrub"), { max: this.length, value: this.time });
    const labels = [
      [$("time"), clock],
      [$("speed"), `${this.speed}×`],
      [$("play").firstChild, this.playing ? "Pause" : "Play"],
    ];
    for (const [element, text] of labels) if (element.textContent !== text) element.textContent = text;
  },
};

const PLAYER_KEYS = {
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
};
const MAY_REPEAT = ["arrowleft", "arrowright", ",", "."];
const BY_PLACE = { Comma: ",", Period: ".", BracketLeft: "[", BracketRight: "]" };

// Some keyboards type a bracket with AltGr, which is reported as Ctrl and Alt, or with Alt alone.
const isChord = (event, key) => (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(key);

// A key goes by its letter, or by its place where the layout has no Latin letter or digit there.
function keyOf({ key, code }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1] ?? BY_PLACE[code];
  const foreign = /^[^\x00-\x7f]$/u.test(key) || (code.startsWith("Digit") && !/[,.[\]?]/.test(key));
  return (foreign && place ? place : key).toLowerCase();
}

function listen(actionFor) {
  onkeydown = (event) => {
    const key = keyOf(event);
    const action = actionFor(event, key);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || MAY_REPEAT.includes(key)) action();
  };
  const beforeClick = (event) => {
    // A button that was clicked must not keep Enter and Space to itself.
    if (event.detail && document.activeElement.matches("button, #scrub")) document.activeElement.blur();
    // A double-click is one click. Its second half would land on whatever the first put under the pointer.
    if (event.detail > 1 && !event.target.closest(".repeats")) {
      event.stopPropagation();
      event.preventDefault();
    }
  };
  addEventListener("click", beforeClick, { capture: true });
}

$("scrub").oninput = (event) => player.pause(Number(event.target.value));
$("play").onclick = () => player.toggle();
$("frame-back").onclick = () => player.step(-1);
$("frame-on").onclick = () => player.step(1);
$("slower").onclick = () => player.changeSpeed(-1);
$("faster").onclick = () => player.changeSpeed(1);
$("enlarge").onclick = () => player.enlarge();
onresize = () => player.arrange();
setInterval(() => player.follow(), 40);
