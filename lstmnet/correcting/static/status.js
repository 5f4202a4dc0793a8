// The figures in the header, and the one line of news above the list.

const byId = (id) => document.getElementById(id);
const lines = (count) => `${count.toLocaleString("en")} line${count === 1 ? "" : "s"}`;

export function announce(message, isGood = false) {
  Object.assign(byId("alert"), { hidden: !message, textContent: message, className: isGood ? "good" : "" });
}

export function showStatus(folder, status) {
  showErrors(status, folder.recentLines);
  showModel(status);
  folder.sheets.forEach((name, number) => {
    const [all, open] = status.tallies[number] ?? [0, 0];
    const label = `${number + 1}. ${name}${open === all ? "" : open ? `  (${all - open} of ${all})` : "  ✓"}`;
    const option = byId("sheets").options[number];
    if (option.textContent !== label) option.textContent = label;
  });
}

function showErrors({ errorRate, curve }, recentLines) {
  const isKnown = errorRate !== null;
  byId("rate").textContent = isKnown ? `${(100 * errorRate).toFixed(1)}% errors` : "Error rate";
  byId("rate-note").textContent = isKnown ? "in the latest lines" : "after five lines";
  byId("errors").title = `The characters that you had to change, in up to ${recentLines} of the latest lines`;
  const top = Math.max(...curve, 0.01);
  const points = curve.map((rate, index) => [(100 * index) / (curve.length - 1 || 1), 30 - (28 * rate) / top]);
  byId("curve").toggleAttribute("hidden", curve.length < 3);
  byId("curve").querySelector("polyline").setAttribute("points", points.join(" "));
  byId("curve").querySelector("polygon").setAttribute("points", ["0,30", ...points, "100,30"].join(" "));
}

function showModel({ confirmed, learnt, newLines, training, problem }) {
  byId("confirmed").textContent = `${lines(confirmed)} confirmed`;
  const rest = learnt ? `The model has learnt from ${learnt.toLocaleString("en")}` : "The model learns as you go";
  const text = training ? `Learning from ${lines(training)}…` : problem ? "The last training failed" : rest;
  Object.assign(byId("model"), { textContent: text, className: training ? "busy" : problem ? "failed" : "" });
  byId("learning").title = problem ?? "";
  const note = learnt ? `It has learnt from ${lines(learnt)}` : "None has been trained yet";
  byId("model-note").textContent = problem ?? note;
  if (learnt) byId("download-model").href = "download/model";
  byId("train").disabled = Boolean(training) || !confirmed || !(newLines || problem);
}
