// Stands in for the server while an admin previews the task, so that nothing is stored.

import { config } from "./config.js";

let rated = 0;

export function simulate(method, path, body) {
  const assignment = config.preview[rated];
  const progress = { rated, left: config.preview.length - rated, correctable: null };
  if (path === "assignments/") {
    return { data: assignment ? { ...assignment, progress } : null, headers: new Headers({ "Queue-State": "finished" }) };
  }
  if (path === "progress/") return { data: progress };
  if (!/(rating|skip)\/$/.test(path)) return { data: {} };
  rated += 1;
  const { feedback } = assignment;
  if (!feedback || !body.scores) return { data: {} };
  const marked = (mark) => {
    const given = body.scores[mark.key];
    return { ...mark, given, right: given === mark.expected || Math.abs(given - mark.expected) <= mark.leeway };
  };
  return { data: { feedback: { ...feedback, marks: feedback.marks.map(marked) } } };
}
