// Calls of the HTTP API, typed by the service descriptor. URLs are relative to the page.
import {
  create,
  type DescMessage,
  type DescMethodServerStreaming,
  type DescMethodUnary,
  fromJson,
  type MessageInitShape,
  type MessageShape,
  toJsonString,
} from "@bufbuild/protobuf";
import { readLines } from "./lines.ts";
import { getToken, rejectToken } from "./token.ts";

const READ_OPTIONS = { ignoreUnknownFields: true };

/** Replaces the TypeError by which fetch reports a network failure with a message for users. */
function translateNetworkError(error: unknown, message: string): unknown {
  return error instanceof TypeError ? new Error(message, { cause: error }) : error;
}

/** Returns the message of a google.rpc.Status body, or the HTTP status if a proxy has replied. */
async function readErrorMessage(response: Response): Promise<string> {
  const status: { message?: string } | null = await response.json().catch(() => null);
  return status?.message || `HTTP ${response.status} ${response.statusText}`;
}

async function postRequest<Input extends DescMessage>(
  method: { name: string; input: Input },
  request: MessageInitShape<Input>,
  signal: AbortSignal,
): Promise<Response> {
  const token = getToken();
  const headers = new Headers({ "Content-Type": "application/json" });
  if (token !== null) headers.set("Authorization", `Bearer ${token}`);
  const body = toJsonString(method.input, create(method.input, request), {
    useProtoFieldName: true,
  });
  const response = await fetch(`v1/${method.name}`, {
    method: "POST",
    headers,
    body,
    signal,
  }).catch((error: unknown) => {
    throw translateNetworkError(error, "The server cannot be reached.");
  });
  if (response.ok) return response;
  const message = await readErrorMessage(response);
  if (response.status === 401) rejectToken(token, message);
  throw new Error(message);
}

export async function callUnary<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  request: MessageInitShape<Input>,
  signal: AbortSignal,
): Promise<MessageShape<Output>> {
  const response = await postRequest(method, request, signal);
  return fromJson(method.output, await response.json(), READ_OPTIONS);
}

/** Yields the replies of a stream, and throws if it ends with an error. Returning cancels it. */
export async function* callStream<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodServerStreaming<Input, Output>,
  request: MessageInitShape<Input>,
  signal: AbortSignal,
): AsyncGenerator<MessageShape<Output>> {
  const { body } = await postRequest(method, request, signal);
  if (body === null) return;
  try {
    for await (const line of readLines(body)) {
      const json = JSON.parse(line);
      if (json.error) throw new Error(json.error.message);
      yield fromJson(method.output, json, READ_OPTIONS);
    }
  } catch (error) {
    throw translateNetworkError(error, "The connection was lost before the reply was complete.");
  }
}

export type HealthStatus = "serving" | "not serving" | "unreachable";

export async function fetchHealth(path: string, signal: AbortSignal): Promise<HealthStatus> {
  const response = await fetch(path, { signal, cache: "no-store" }).catch(() => null);
  if (response?.ok) return "serving";
  return response?.status === 503 ? "not serving" : "unreachable";
}
