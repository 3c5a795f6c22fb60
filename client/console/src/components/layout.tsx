// Cards, figures and tables.
import { type ReactNode, useId } from "react";
import { formatNumber } from "../model/format.ts";
import { MissingValue } from "./values.tsx";

interface SectionProps {
  title: string;
  description?: ReactNode;
  actions?: ReactNode;
  /** Dims content that is about to be replaced. */
  isBusy?: boolean;
  children: ReactNode;
}

export function Section({ title, description, actions, isBusy, children }: SectionProps) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id} aria-busy={isBusy}>
      <header className="card-header">
        <div>
          <h2 id={id}>{title}</h2>
          {description && <p className="muted">{description}</p>}
        </div>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Figures({ entries }: { entries: Record<string, ReactNode> }) {
  return (
    <dl className="figures">
      {Object.entries(entries).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface TableColumn<Row> {
  /** Must be unique, unless `key` is given. */
  header: string;
  key?: string;
  renderCell: (row: Row) => ReactNode;
  className?: string;
  /** Makes the header a link that orders the rows. */
  sort?: { href: string; direction?: "ascending" | "descending" };
}

export function createCountColumn<Row>(
  header: string,
  getCount: (row: Row) => number | bigint | undefined,
): TableColumn<Row> {
  const renderCell = (row: Row) => {
    const count = getCount(row);
    return count === undefined ? <MissingValue /> : formatNumber(count);
  };
  return { header, className: "number", renderCell };
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: TableColumn<Row>[];
}

export function Table<Row>({ label, rows, columns }: TableProps<Row>) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: Keyboard users must be able to scroll it.
    <div className="table-scroll" tabIndex={0}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, key, className, sort }) => (
              <th key={key ?? header} className={className} aria-sort={sort?.direction}>
                {sort ? <a href={sort.href}>{header}</a> : header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, rowIndex) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: Rows have no state.
            <tr key={rowIndex}>
              {columns.map(({ header, key, className, renderCell }) => (
                <td key={key ?? header} className={className}>
                  {renderCell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
