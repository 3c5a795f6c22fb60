// The frame of a chart. Scales map to percentages of the plot area, so nothing is measured.
import type { CSSProperties, ReactNode } from "react";

export const PERCENT_RANGE = [0, 100];

export interface Axis {
  title: string;
  scale: (value: number) => number;
  ticks: number[];
  formatTick: (value: number) => string;
}

export function Chart(props: { label: string; x: Axis; y: Axis; children: ReactNode }) {
  const { label, x, y, children } = props;
  return (
    <div className="chart">
      <div className="axis-title">{y.title}</div>
      <div className="plot" role="radiogroup" aria-label={label}>
        <div aria-hidden>
          {y.ticks.map((tick) => (
            <div key={tick} className="y-tick" style={{ bottom: `${y.scale(tick)}%` }}>
              <span>{y.formatTick(tick)}</span>
            </div>
          ))}
          {x.ticks.map((tick) => (
            <div key={tick} className="x-tick" style={{ left: `${x.scale(tick)}%` }}>
              {x.formatTick(tick)}
            </div>
          ))}
        </div>
        {children}
      </div>
      <div className="axis-title x">{x.title}</div>
    </div>
  );
}

interface ChartOptionProps {
  group: string;
  label: string;
  className: string;
  style: CSSProperties;
  isSelected: boolean;
  onSelect: () => void;
  children?: ReactNode;
}

/** A selectable mark. It is a native radio button, which provides the keyboard interaction. */
export function ChartOption(props: ChartOptionProps) {
  return (
    <label className={`chart-option ${props.className}`} style={props.style} title={props.label}>
      <input
        type="radio"
        name={props.group}
        aria-label={props.label}
        checked={props.isSelected}
        onChange={props.onSelect}
      />
      {props.children}
    </label>
  );
}
