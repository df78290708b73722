// The progress, the counts, and the curve of F1.
import { $, hueOf, make } from "./dom.js";

const FLAT = 0.01; // of F1
const number = (value) => value.toLocaleString("en");
const points = (rate) => (100 * rate).toFixed(0);

export function drawPanel(progress, onRemove) {
  const { accepted, skipped, left, labels, curve } = progress;
  const names = labels.map(({ name }) => name);
  $("output").textContent = progress.output;
  Object.assign($("bar"), { max: accepted + skipped + left, value: accepted + skipped });
  $("tally").textContent = say("{accepted} accepted · {skipped} skipped · {left} left", {
    accepted: number(accepted), skipped: number(skipped), left: number(left) + (progress.reading ? "+" : ""),
  });
  $("counts").tBodies[0].replaceChildren(...labels.map(({ name, count, f1 }) =>
    make("tr", { hue: hueOf(names, name) },
      make("th", {}, name, !count && make("button", { className: "remove", title: say("Remove"), onclick: () => onRemove(name) }, "×")),
      make("td", {}, number(count)),
      make("td", {}, f1 === null ? "–" : points(f1))),
  ));
  const last = curve.at(-1);
  $("score").replaceChildren(...(last ? [
    make("strong", {}, `F1 ${points(last.f1)}`),
    make("span", { className: "note" }, say("95% interval {low} to {high}, on {texts} texts held out at random", {
      low: points(last.low), high: points(last.high), texts: number(progress.measured_on),
    })),
  ] : []));
  drawCurve(curve);
  $("advice").textContent = advice(progress);
  const failure = progress.pool_error
    ? say("The rest of the pool cannot be read: {error}", { error: progress.pool_error })
    : progress.training_error && say("Training failed: {error}", { error: progress.training_error });
  const state = [
    progress.trained_on && say("Trained on {texts} texts.", { texts: number(progress.trained_on) }),
    progress.training && say("Learning from the latest answers…"),
  ];
  Object.assign($("training"), { textContent: failure || state.filter(Boolean).join(" "), className: failure ? "note error" : "note" });
  $("save").disabled = !progress.trained_on;
}

function advice({ accepted, first_training, trained_on, gain }) {
  if (!trained_on && accepted < first_training) return say("It starts to learn at {texts} accepted texts.", { texts: first_training });
  if (!gain) return say("It is too early to say when to stop.");
  const values = { texts: number(gain.texts), points: (100 * gain.f1).toFixed(1) };
  return gain.f1 >= FLAT
    ? say("Still rising: the last {texts} texts added {points} points.", values)
    : say("Levelling off: the last {texts} texts added under a point. If every label is good enough, stop.", values);
}

function drawCurve(curve) {
  const shape = (tag, attributes, text = "") => {
    const element = document.createElementNS($("curve").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return element;
  };
  $("curve").replaceChildren();
  if (!curve.length) return;
  const most = curve.at(-1).texts;
  const [x, y] = [(texts) => 26 + (248 * texts) / most, (rate) => 130 - 122 * rate];
  const along = (name) => curve.map((point) => `${x(point.texts)},${y(point[name])}`);
  $("curve").append(
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((rate) => [
      shape("line", { x1: x(0), x2: x(most), y1: y(rate), y2: y(rate) }),
      shape("text", { x: 21, y: y(rate) + 3, "text-anchor": "end" }, points(rate)),
    ]),
    shape("text", { x: x(0), y: 145 }, "0"),
    shape("text", { x: x(most / 2), y: 145, "text-anchor": "middle" }, say("texts trained on")),
    shape("text", { x: x(most), y: 145, "text-anchor": "end" }, number(most)),
    shape("polygon", { points: [...along("high"), ...along("low").reverse()].join(" ") }),
    shape("polyline", { points: along("f1").join(" ") }),
    ...curve.map((point) => shape("circle", { cx: x(point.texts), cy: y(point.f1), r: 2.5 })),
  );
}
