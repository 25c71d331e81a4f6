// Reading a stream of server-sent events. `EventSource` cannot send the console's headers.

import { headersFor } from "./api.js";

/** The site sends a comment far more often than this, so a longer silence is a dead line. */
const SILENCE_MS = 25_000;

/** Call `onEvent(name, data)` for each event, until the stream ends, is refused, breaks or is aborted. */
export async function readEvents(url, signal, onEvent) {
  const silent = new AbortController();
  let [timer, rest] = [null, ""];
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silent.abort(), SILENCE_MS);
  };
  heard();
  const headers = { ...headersFor(url), accept: "text/event-stream" };
  const response = await fetch(url, { headers, signal: AbortSignal.any([signal, silent.signal]) }).catch(() => null);
  const reader = response?.ok && response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text; reader && (text = (await reader.read().catch(() => ({}))).value);) {
    heard();
    const blocks = (rest + text).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const field = (name) => block.split("\n").find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
      if (field("data")) onEvent(field("event"), JSON.parse(field("data")));
    }
  }
  clearTimeout(timer);
}
