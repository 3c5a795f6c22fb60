// Progress, errors, warnings and empty states.
import type { QueryKey } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Progress } from "../api/messages.ts";
import { queryClient } from "../api/queries.ts";
import { formatNumber } from "../model/format.ts";

export function Notice(props: { tone: "info" | "warning" | "error"; children: ReactNode }) {
  return (
    <div className={`notice ${props.tone}`} role={props.tone === "error" ? "alert" : "status"}>
      {props.children}
    </div>
  );
}

export function Warnings({ warnings }: { warnings: string[] }) {
  return [...new Set(warnings)].map((warning) => (
    <Notice key={warning} tone="warning">
      <p>
        <strong>Warning:</strong> {warning}
      </p>
    </Notice>
  ));
}

export function EmptyState({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty-state" role="status">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

interface ProgressBarProps {
  label: string;
  progress?: Progress;
  onCancel?: () => void;
}

export function ProgressBar({ label, progress, onCancel }: ProgressBarProps) {
  const { stage, done = 0n, total = 0n } = progress ?? {};
  return (
    <div className="progress">
      <span role="status">{stage ? `${label}: ${stage}` : label}…</span>
      <progress aria-label={label} value={total > 0 ? Number(done) / Number(total) : undefined} />
      {total > 0 && (
        <span className="muted">
          {formatNumber(done)} of {formatNumber(total)}
        </span>
      )}
      {onCancel && (
        <button type="button" className="button" onClick={onCancel}>
          Cancel
        </button>
      )}
    </div>
  );
}

interface QueryState<Data> {
  data: Data | undefined;
  error: Error | null;
  isFetching: boolean;
  refetch: () => unknown;
  /** Makes the query cancellable. */
  queryKey?: QueryKey;
  progress?: Progress;
}

interface QueryResultProps<Data> {
  query: QueryState<Data>;
  label?: string;
  children: (data: Data) => ReactNode;
}

/** Renders the data of `query`, or else its progress, its error or its cancellation. */
export function QueryResult<Data>({ query, label = "Loading", children }: QueryResultProps<Data>) {
  const { data, error, queryKey } = query;
  if (data !== undefined && !error) return children(data);
  if (query.isFetching && !error) {
    const cancelQuery = queryKey && (() => queryClient.cancelQueries({ queryKey, exact: true }));
    return <ProgressBar label={label} progress={query.progress} onCancel={cancelQuery} />;
  }
  return (
    <Notice tone={error ? "error" : "info"}>
      <p>{error?.message ?? "Cancelled."}</p>
      <button type="button" className="button" onClick={() => query.refetch()}>
        Retry
      </button>
    </Notice>
  );
}

export function StatusBadge(props: { tone: "good" | "warning" | "error"; children: ReactNode }) {
  return <span className={`status-badge ${props.tone}`}>{props.children}</span>;
}
