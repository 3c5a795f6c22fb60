/** Resolves in a new task. Unlike a timer, a message is not throttled in a background tab. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}

/** Yields the non-empty lines of a UTF-8 stream, and lets the page render between them. */
export async function* readLines(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let partialLine = "";
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = decoder.decode(chunk.value, { stream: true }).split("\n");
      lines[0] = partialLine + lines[0];
      partialLine = lines.pop() ?? "";
      for (const line of lines) {
        if (line !== "") yield line;
        await yieldToEventLoop();
      }
    }
    if (partialLine !== "") yield partialLine;
  } finally {
    // This closes the connection if the caller stops early. It rejects if the stream has failed.
    reader.cancel().catch(() => {});
  }
}
