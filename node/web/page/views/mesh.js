// The nodes, the parts that they hold, and the way that the last question took.

/** @import { Answer, Info, Part, Peer } from "../../replies.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Context, View } from "./view.js" */
import { ask, call } from "../core/api.js";
import { code, fill, h, value } from "../core/dom.js";
import { counted, whole } from "../core/format.js";
import { hits } from "../core/questions.js";
import { figures } from "../parts/figures.js";
import { notice } from "../parts/states.js";
import { table } from "../parts/table.js";

/** How often the figures are read again, in milliseconds. */
const REFRESH = 3000;

/** @type {View} */
export const mesh = {
  title: "Mesh",
  about: "mesh",
  tools: () => [],

  async show(context) {
    const { state, signal } = context;
    // After a reload there is no last question, but the address may name one.
    const recount = () =>
      ask({ command: "count", parameters: hits(state) }, signal).catch(() => undefined);
    const last = context.last ?? (state.query ? await recount() : undefined);
    const sheet = h("div", { class: "mesh" }, await survey(context, last));
    const refresh = async () => {
      await new Promise((resolve) => setTimeout(resolve, REFRESH));
      const lost = () => [notice("The node does not answer. This view returns when it does.")];
      const now = h("div", { class: "mesh" }, await survey(context, last).catch(lost));
      if (signal.aborted) return;
      if (!now.isEqualNode(sheet)) fill(sheet, [...now.children]);
      void refresh();
    };
    void refresh();
    return { content: [sheet], exports: [{ command: "peers", parameters: {}, label: "Nodes" }] };
  },
};

/**
 * @param {Context} context
 * @param {Answer | undefined} last
 */
async function survey(context, last) {
  const { state, signal } = context;
  const [{ rows: peers }, info] = await Promise.all([
    call("peers", {}, signal),
    call("info", { corpus: state.corpus }, signal),
  ]);
  const running = peers.filter((peer) => peer.state !== "away").length;
  const short = info.parts.filter((part) => part.holders.length < part.copies).length;
  const lost = info.parts.filter((part) => part.holders.length === 0).length;
  return [
    figures([
      [whole(running), running === 1 ? "node is running" : "nodes are running"],
      [`${whole(info.parts.length - lost)} of ${whole(info.parts.length)}`, "parts are in reach"],
      [whole(short), short === 1 ? "part lacks a copy" : "parts lack a copy"],
      [
        `${Math.floor((100 * info.indexed_tokens) / (info.tokens || 1))}%`,
        "is in the keyword index",
      ],
    ]),
    h("h2", {}, "Nodes"),
    nodes(context, peers, last),
    h("h2", {}, "The last question"),
    h(
      "p",
      { class: "route" },
      last ? route(last, peers) : "Search, and this shows which nodes were asked.",
    ),
    h("h2", {}, "Parts of ", value(info.corpus)),
    parts(context, info, peers),
  ];
}

/** @type {(text: string, mood: string) => HTMLElement} */
const badge = (text, mood) => h("span", { class: `badge ${mood}` }, text);

/**
 * @param {Context} context
 * @param {Peer[]} peers
 * @param {Answer | undefined} last
 */
function nodes({ state, node }, peers, last) {
  /** @param {Peer} peer */
  const name = ({ name, peer_id: id }) =>
    h(
      "span",
      { title: id },
      value(name),
      id === node.peer_id && badge("this node", "plain"),
      last?.stats.peers.includes(id) && badge("asked", ""),
    );
  /** @type {Column<Peer>[]} */
  const columns = [
    { label: "Node", text: name },
    { label: "State", text: (peer) => h("span", { class: `state ${peer.state}` }, peer.state) },
    { label: "Parts", number: (peer) => peer.parts },
    { label: "Tokens", number: (peer) => peer.tokens, minor: true },
    {
      label: "Leaves",
      hint: "Pieces of the keyword index",
      number: (peer) => peer.leaves,
      minor: true,
    },
    {
      label: "Keywords",
      hint: "The keys in its leaves",
      number: (peer) => peer.keywords,
      bar: true,
    },
    { label: "Requests", number: (peer) => peer.requests, minor: true },
  ];
  return table({ state, rows: peers, columns });
}

/**
 * @param {Answer} answer
 * @param {Peer[]} peers
 */
function route({ query, stats }, peers) {
  const names = stats.peers.map((id) => peers.find((peer) => peer.peer_id === id)?.name ?? id);
  return [
    query ? code(query) : "It",
    ` was answered by ${names.length ? new Intl.ListFormat("en").format(names) : "this node alone"} in ${whole(Math.ceil(stats.elapsed_ms))} ms. `,
    `It read ${counted(stats.leaves_asked, "leaf", "leaves")} of the index and ${counted(stats.parts_asked, "part")}, and skipped ${whole(stats.parts_skipped)}. `,
    `Other nodes sent ${counted(stats.bytes_received, "byte")}.`,
  ];
}

/**
 * A row for each part and a column for each node. Parts in want of a copy come first.
 * @param {Context} context
 * @param {Info} info
 * @param {Peer[]} peers
 */
function parts({ state }, info, peers) {
  const lack = (/** @type {Part} */ part) => Math.max(0, part.copies - part.holders.length);
  /** @param {Part} part */
  const copies = (part) => {
    if (!part.holders.length) return badge("out of reach", "bad");
    return badge(`${part.holders.length} of ${part.copies}`, lack(part) ? "warn" : "plain");
  };
  /** @type {Column<Part>[]} */
  const columns = [
    { label: "Part", text: ({ id }) => h("code", { title: id }, id.slice(0, 8)) },
    { label: "Copies", text: copies },
    ...peers.map((peer) => ({
      label: peer.name,
      text: (/** @type {Part} */ part) =>
        part.holders.includes(peer.peer_id) &&
        h("span", { class: "held", role: "img", "aria-label": "held" }),
    })),
    { label: "Tokens", number: (part) => part.tokens, minor: true },
    { label: "MB", number: (part) => part.bytes / 1e6, real: true, minor: true },
  ];
  const rows = info.parts.toSorted((a, b) => lack(b) - lack(a));
  return table({ state, rows, columns });
}
