// An event's threads, and the processes and programs that they make up.

/** @import { Profile } from "./profile.js" */
/** @typedef {ReturnType<typeof sumThreads>[number]} ThreadSum */
/** @typedef {"thread" | "process" | "program"} Level */
/**
 * @typedef {object} Group
 * @property {string} word What stands for it in the view's `threads`.
 * @property {string} name
 * @property {string} detail Its id, or how many processes it has.
 * @property {number} weight
 * @property {ThreadSum[]} members
 */
/** @typedef {ReturnType<typeof groupThreads>} Groups */

/** @type {Level[]} */
export const LEVELS = ["thread", "process", "program"];

const MOST_LANES = 100;

/**
 * @param {Profile} profile
 * @param {number} event
 */
function sumThreads({ rows, tracks, threads, tick }, event) {
  const sums = threads.map((thread, number) => ({
    thread,
    number,
    weight: 0,
    from: Infinity,
    to: 0,
  }));
  for (let row = 0; row < rows.count; row++) {
    const track = tracks[rows.tracks[row]];
    if (track.event !== event) continue;
    const sum = sums[track.thread];
    const start = rows.ticks[row];
    sum.weight += rows.weights[row];
    sum.from = Math.min(sum.from, start);
    sum.to = Math.max(sum.to, start + (track.lasts && tick ? rows.weights[row] / tick : 1));
  }
  return sums.filter((each) => each.to > 0);
}

/**
 * @param {{weight: number, members: ThreadSum[]}[]} parts
 * @returns {Pick<Group, "weight" | "members">}
 */
function united(parts) {
  const weight = parts.reduce((sum, each) => sum + each.weight, 0);
  return { weight, members: parts.flatMap((each) => each.members) };
}

/**
 * Unites the groups that have one key, and numbers the results from the heaviest.
 * @param {Group[]} parts
 * @param {Level} level
 * @param {(part: Group) => string} keyOf
 * @param {(same: Group[]) => Pick<Group, "name" | "detail">} describe
 * @returns {Group[]}
 */
function gather(parts, level, keyOf, describe) {
  /** @type {Map<string, Group[]>} */
  const byKey = new Map();
  for (const each of parts) byKey.get(keyOf(each))?.push(each) ?? byKey.set(keyOf(each), [each]);
  return [...byKey.values()]
    .map((same) => ({ ...describe(same), ...united(same) }))
    .sort((a, b) => b.weight - a.weight)
    .map((each, rank) => ({ ...each, word: level + rank }));
}

/**
 * A program is all the processes of one name.
 * @param {Profile} profile
 * @param {number} event
 */
export function groupThreads(profile, event) {
  const hasHosts = new Set(profile.threads.map((each) => each.host)).size > 1;
  const nameOf = (/** @type {Profile["threads"][number]} */ { host, name, tid }) =>
    (hasHosts ? `${host}: ` : "") + (name || (tid < 0 ? "all threads" : "thread"));
  const idText = (/** @type {number} */ id) => (id >= 0 ? String(id) : "");
  const thread = sumThreads(profile, event)
    .sort((a, b) => b.weight - a.weight)
    .map((sum, rank) => ({
      word: `thread${rank}`,
      name: nameOf(sum.thread),
      detail: idText(sum.thread.tid),
      weight: sum.weight,
      members: [sum],
    }));
  const processKey = (/** @type {Group} */ { word, members: [{ thread: first }] }) =>
    first.pid >= 0 ? `${first.pid} ${first.host}` : word;
  const process = gather(thread, "process", processKey, (same) => {
    const { pid } = same[0].members[0].thread;
    const main = same.find((each) => each.members[0].thread.tid === pid) ?? same[0];
    return { name: main.name, detail: idText(pid) };
  });
  const program = gather(
    process,
    "program",
    (each) => each.name,
    (same) => ({
      name: same[0].name,
      detail: same.length > 1 ? `×${same.length}` : same[0].detail,
    }),
  );

  /** @type {Map<string, Group>} */
  const byWord = new Map([...thread, ...process, ...program].map((each) => [each.word, each]));
  /** @type {(groups: Group[], plural: string) => Group[]} */
  const asLanes = (groups, plural) => {
    if (groups.length <= MOST_LANES) return groups;
    const rest = groups.slice(MOST_LANES - 1);
    const name = `${rest.length} other ${plural}`;
    const last = { word: `other-${plural}`, name, detail: "", ...united(rest) };
    byWord.set(last.word, last);
    return [...groups.slice(0, MOST_LANES - 1), last];
  };
  const hasRoom =
    thread.length <= MOST_LANES || process.length === 1 || program.length === thread.length;
  return {
    thread,
    process,
    program,
    byWord,
    /** The last lane of a level takes all for which there is no room. */
    lanes: {
      thread: asLanes(thread, "threads"),
      process: asLanes(process, "processes"),
      program: asLanes(program, "programs"),
    },
    /** @type {Level} The finest at which all have lanes. */
    usualLevel: hasRoom ? "thread" : process.length <= MOST_LANES ? "process" : "program",
    weight: united(thread).weight,
  };
}

/**
 * @param {Groups} groups
 * @param {string} words The view's `threads`.
 */
export function chooseGroups({ byWord }, words) {
  const list = words.split(".").flatMap((word) => byWord.get(word) ?? []);
  return { list, threads: new Set(united(list).members.map((each) => each.number)) };
}
