// React Query hooks over the transport. A call is cancelled when no component needs it any more.
import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { QueryClient, type QueryKey, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Collection, type Item, Nearwell, type Progress } from "./messages.ts";
import { callStream, callUnary, fetchHealth } from "./transport.ts";

export const POLL_INTERVAL_MS = 5000;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      refetchOnWindowFocus: false,
      structuralSharing: false,
      gcTime: 60_000,
      // A server on loopback is reachable while the browser is offline.
      networkMode: "always",
    },
  },
});

export function useUnary<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  request: MessageInitShape<Input>,
  options: { staleTime?: number; refetchInterval?: number } = {},
) {
  const queryKey: QueryKey = [method.name, request];
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => callUnary(method, request, signal),
    ...options,
  });
  return { ...query, queryKey };
}

export interface JobContext {
  signal: AbortSignal;
  reportProgress: (progress: Progress) => void;
}

/** Runs a long call once for each `queryKey`, and tracks its progress. */
export function useJob<Result>(queryKey: QueryKey, run: (context: JobContext) => Promise<Result>) {
  const [progress, setProgress] = useState<Progress>();
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => {
      setProgress(undefined);
      return run({ signal, reportProgress: setProgress });
    },
    staleTime: Infinity,
  });
  return { ...query, queryKey, progress };
}

export function useCollections() {
  return useQuery({
    queryKey: ["collections"],
    queryFn: async ({ signal }) => {
      const pages: Collection[][] = [];
      let pageToken = "";
      do {
        const page = await callUnary(Nearwell.method.listCollections, { pageToken }, signal);
        pages.push(page.collections);
        pageToken = page.nextPageToken;
      } while (pageToken !== "");
      return pages.flat();
    },
    staleTime: 1000,
    refetchOnWindowFocus: true,
  });
}

/** Fetches items into a map by id, which lacks those that do not exist. */
export function useItems(collection: string, ids: string[]) {
  return useQuery({
    queryKey: ["items", collection, ids],
    queryFn: async ({ signal }) => {
      const items = new Map<string, Item>();
      for await (const reply of callStream(Nearwell.method.get, { collection, ids }, signal)) {
        for (const item of reply.items) items.set(item.id, item);
      }
      return items;
    },
  });
}

export function useHealth() {
  return useQuery({
    queryKey: ["health"],
    queryFn: async ({ signal }) => {
      const [writes, reads] = await Promise.all([
        fetchHealth("health", signal),
        fetchHealth("health/reads", signal),
      ]);
      return { writes, reads };
    },
    refetchInterval: POLL_INTERVAL_MS,
  }).data;
}
