// What the results of one visit say together.

export const LIKELY = 0.5;

export const keyOf = ({ camera, id }) => JSON.stringify([camera, id]);
export const refOf = ({ camera, id }) => ({ camera, id });
export const visitKeyOf = ({ camera, visit }) => `${camera}\n${visit}`;
export const inTimeOrder = (items) =>
  items.map((item) => [Date.parse(item.time), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
export const withVerdict = (results, verdict) => results.filter((result) => result.verdict === verdict);

/** Group results by visit, in order of their best result. */
export const visitsOf = (results) => [...Map.groupBy(results, visitKeyOf).values()];

/** Confirmed if any crop is. Rejected if all are, leaving aside those that later rounds have added. */
export function verdictOf(visit) {
  if (visit.some((result) => result.verdict === "confirmed")) return "confirmed";
  return visit.every((result) => result.verdict === "rejected" || result.round > visit[0].round) ? "rejected" : null;
}

/** The crops that have joined an answered visit, and have no answer of their own. */
export function unseenOf(visit) {
  if (!verdictOf(visit)) return [];
  const answeredIn = visit.find((result) => result.verdict).round;
  return withVerdict(visit, null).filter((result) => result.round > answeredIn);
}

/** The likeliest crop's probability, or null where the site model gives none. A crop that is rejected alone does not count. */
export function probabilityOf(visit) {
  const counted = verdictOf(visit) === "rejected" ? visit : visit.filter((result) => result.verdict !== "rejected");
  const known = counted.map((result) => result.probability).filter((value) => value != null);
  return known.length ? Math.max(...known) : null;
}
