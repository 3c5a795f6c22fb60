import { scaleLinear, scaleLog } from "d3-scale";
import type { Collection, QuotaTrial } from "../api/messages.ts";
import { type Axis, Chart, ChartOption, PERCENT_RANGE } from "../components/chart.tsx";
import { Table, type TableColumn } from "../components/layout.tsx";
import { EmptyState } from "../components/status.tsx";
import type { Field } from "../model/fields.ts";
import { formatCompact, formatMicros, formatNumber, formatPercent } from "../model/format.ts";
import { getDefaultSearchMode } from "../model/requests.ts";
import { formatHref, type Params, replaceParams, useParams } from "../route.ts";
import { Measurement } from "./measurement.tsx";

function formatTrial({ targetRecall, quota }: QuotaTrial): string {
  if (targetRecall !== undefined) return `Target recall ${targetRecall}`;
  return quota === undefined ? "Exact search" : `Quota ${formatNumber(quota)}`;
}

/** Returns the URL parameters that make a search run as `trial` did. */
function getTrialParams({ targetRecall, quota }: QuotaTrial): Params {
  return { target_recall: targetRecall?.toString(), quota: quota?.toString() };
}

function useTrialSelection() {
  const params = useParams();
  return (trial: QuotaTrial) => {
    const settings = getTrialParams(trial);
    return {
      isSelected: Object.entries(settings).every(([name, value]) => params[name] === value),
      onSelect: () => replaceParams({ ...params, ...settings }),
    };
  };
}

function createAxes(trials: QuotaTrial[]): { x: Axis; y: Axis } {
  const counts = trials.map((trial) => trial.examined);
  const x = scaleLog([Math.min(...counts) / 1.3, Math.max(...counts) * 1.3], PERCENT_RANGE);
  const minRecall = Math.min(0.9, ...trials.map((trial) => trial.recall));
  const y = scaleLinear([minRecall, 1], PERCENT_RANGE).nice(5);
  const hasLabel = x.tickFormat(8);
  return {
    x: {
      title: "Items examined by a search",
      scale: x,
      ticks: x.ticks(8).filter((tick) => Number.isInteger(tick) && hasLabel(tick)),
      formatTick: formatCompact,
    },
    y: { title: "Recall", scale: y, ticks: y.ticks(5), formatTick: formatPercent },
  };
}

function RecallCurve({ field }: { field: Field }) {
  const getSelection = useTrialSelection();
  // A quota that is too small to examine anything has no position on a logarithmic axis.
  const series = Object.entries({ quota: field.quotaTrials, target: field.targetTrials }).map(
    ([name, trials]) => [name, trials.filter((trial) => trial.examined > 0)] as const,
  );
  const { x, y } = createAxes(series.flatMap(([, trials]) => trials));
  const formatPoint = (trial: QuotaTrial) =>
    `${x.scale(trial.examined)},${100 - y.scale(trial.recall)}`;
  return (
    <Chart label="Target recall or quota" x={x} y={y}>
      <svg className="curves" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden>
        {series.map(([name, trials]) => (
          <polyline key={name} className={name} points={trials.map(formatPoint).join(" ")} />
        ))}
      </svg>
      <div className="legend">
        <span className="target">Target recall</span>
        <span className="quota">Quota</span>
      </div>
      {series.flatMap(([name, trials]) =>
        trials.map((trial) => (
          <ChartOption
            key={formatTrial(trial)}
            group="trial"
            label={`${formatTrial(trial)}: ${formatPercent(trial.recall)} recall`}
            className={`point ${name}`}
            style={{ left: `${x.scale(trial.examined)}%`, bottom: `${y.scale(trial.recall)}%` }}
            {...getSelection(trial)}
          />
        )),
      )}
    </Chart>
  );
}

/** Repeats the chart's choices, whose points may coincide. */
function TrialTable({ trials }: { trials: QuotaTrial[] }) {
  const getSelection = useTrialSelection();
  const renderOption = (trial: QuotaTrial) => {
    const { isSelected, onSelect } = getSelection(trial);
    return (
      <label className="checkbox">
        <input type="radio" name="trial-row" checked={isSelected} onChange={onSelect} />
        {formatTrial(trial)}
      </label>
    );
  };
  const columns: TableColumn<QuotaTrial>[] = [
    { header: "Setting", renderCell: renderOption },
    { header: "Recall", className: "number", renderCell: (row) => formatPercent(row.recall) },
    {
      header: "Proven exact",
      className: "number",
      renderCell: (row) => formatPercent(row.exactShare),
    },
    {
      header: "Examined",
      className: "number",
      renderCell: (row) => formatNumber(Math.round(row.examined)),
    },
    { header: "Time", className: "number", renderCell: (row) => formatMicros(row.micros) },
  ];
  return <Table label="Trials" rows={trials} columns={columns} />;
}

function RecallReport({ field }: { field: Field }) {
  const params = useParams();
  const getSelection = useTrialSelection();
  const trials = [...field.targetTrials, ...field.quotaTrials];
  if (trials.length === 0) return <EmptyState title="Recall needs two items or more" />;
  const selected = trials.find((trial) => getSelection(trial).isSelected);
  return (
    <>
      <RecallCurve field={field} />
      <div className="card-footer">
        <strong role="status">{selected && formatTrial(selected)}</strong>
        <a
          className="button primary"
          href={formatHref({
            ...params,
            view: "search",
            field: field.name,
            by: getDefaultSearchMode(field),
          })}
        >
          Search with it
        </a>
      </div>
      <TrialTable trials={trials} />
    </>
  );
}

export function RecallView({ collection }: { collection: Collection }) {
  return (
    <Measurement
      title="Recall curve"
      description="The share of the true 10 nearest that a search finds, with stored items as queries."
      collection={collection}
      flag="withRecall"
    >
      {(field) => <RecallReport field={field} />}
    </Measurement>
  );
}
