import { formatNumber } from "../model/format.ts";
import { type Params, pushParams, useParams } from "../route.ts";

interface PagerProps {
  label: string;
  /** The index of the page's first row. */
  offset: number;
  rowCount: number;
  totalCount?: number | bigint;
  /** Ignores clicks, while `targets` are those of a previous page. */
  isBusy?: boolean;
  /** The destination of each button, which is disabled if that is undefined. */
  targets: Record<string, Params | undefined>;
}

export function Pager({ label, offset, rowCount, totalCount, isBusy, targets }: PagerProps) {
  return (
    <nav className="pager" aria-label={label}>
      <span className="muted">
        {rowCount > 0 ? `${formatNumber(offset + 1)}–${formatNumber(offset + rowCount)}` : 0}
        {totalCount !== undefined && ` of ${formatNumber(totalCount)}`}
      </span>
      {Object.entries(targets).map(([text, target]) => (
        <button
          key={text}
          type="button"
          className="button"
          disabled={!target}
          onClick={() => target && !isBusy && pushParams(target)}
        >
          {text}
        </button>
      ))}
    </nav>
  );
}

/** Returns the page of `rows` that the URL parameter `param` selects, and a pager if it needs one. */
export function usePage<Row>(label: string, rows: Row[], pageSize: number, param = "page") {
  const params = useParams();
  const pageCount = Math.ceil(rows.length / pageSize);
  const page = Math.max(1, Math.min(Math.trunc(Number(params[param])) || 1, pageCount));
  const offset = (page - 1) * pageSize;
  const pageRows = rows.slice(offset, offset + pageSize);
  const getTarget = (target: number) =>
    target >= 1 && target <= pageCount && target !== page
      ? { ...params, [param]: String(target) }
      : undefined;
  const steps = { Previous: getTarget(page - 1), Next: getTarget(page + 1) };
  const pager = pageCount > 1 && (
    <Pager
      label={label}
      offset={offset}
      rowCount={pageRows.length}
      totalCount={rows.length}
      targets={
        pageCount > 2 ? { First: getTarget(1), ...steps, Last: getTarget(pageCount) } : steps
      }
    />
  );
  return { pageRows, pager };
}
