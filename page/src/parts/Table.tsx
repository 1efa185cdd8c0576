/** A table that sorts, filters and downloads. */
import { csvFormatRows } from "d3-dsv";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { save } from "../api";

type Value = string | number | undefined;

export interface Column<Row> {
  heading: string;
  value(row: Row): Value;
  /** Without it, the column is only in the download. */
  show?(row: Row): ComponentChildren;
}

interface Props<Row> {
  name: string;
  rows: Row[];
  columns: Column<Row>[];
  picked?: Row;
  pointed?: Row;
  onPick(row: Row): void;
  onPoint?(row?: Row): void;
  children?: ComponentChildren;
}

const PAGE = 100;

export function Table<Row>({ name, rows, columns, picked, pointed, ...props }: Props<Row>) {
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState<{ heading: string; sign: number }>();
  const [count, setCount] = useState(PAGE);
  const shown = columns.filter((column) => column.show);
  const kept = rows.filter((row) =>
    columns.some(({ value }) => {
      const cell = value(row);
      return typeof cell === "string" && cell.toLowerCase().includes(filter.trim().toLowerCase());
    }),
  );
  const sorted = columns.find(({ heading }) => heading === order?.heading);
  if (sorted && order) kept.sort((a, b) => compare(sorted.value(a), sorted.value(b), order.sign));

  function download() {
    const lines = kept.map((row) => columns.map(({ value }) => inert(value(row))));
    save(
      `\ufeff${csvFormatRows([columns.map(({ heading }) => heading), ...lines])}`,
      `${name}.csv`,
    );
  }
  return (
    <section class="card">
      <div class="tools">
        <input
          type="search"
          aria-label="Filter the rows"
          placeholder="Filter"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <span role="status">
          {kept.length} of {rows.length}
        </span>
        <button type="button" onClick={download}>
          Download CSV
        </button>
        {props.children}
      </div>
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {shown.map(({ heading }) => {
                const sign = order?.heading === heading ? order.sign : 0;
                return (
                  <th
                    key={heading}
                    scope="col"
                    aria-sort={sign ? (sign > 0 ? "ascending" : "descending") : undefined}
                  >
                    <button
                      type="button"
                      onClick={() => setOrder({ heading, sign: sign > 0 ? -1 : 1 })}
                    >
                      {heading}
                    </button>
                  </th>
                );
              })}
            </tr>
          </thead>
          <tbody>
            {kept.slice(0, count).map((row) => (
              <tr
                key={row}
                class={row === picked ? "picked" : row === pointed ? "pointed" : undefined}
                onPointerEnter={() => props.onPoint?.(row)}
                onPointerLeave={() => props.onPoint?.()}
                onFocusIn={() => props.onPoint?.(row)}
              >
                {shown.map((column, place) => (
                  <td key={column.heading}>
                    {place ? (
                      column.show?.(row)
                    ) : (
                      <button type="button" class="link" onClick={() => props.onPick(row)}>
                        {column.show?.(row)}
                      </button>
                    )}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {kept.length > count && (
        <button type="button" onClick={() => setCount(count + 5 * PAGE)}>
          Show more
        </button>
      )}
    </section>
  );
}

/** Blanks come last in either direction. */
function compare(a: Value, b: Value, sign: number): number {
  if (a === undefined || b === undefined) return +(a === undefined) - +(b === undefined);
  return (
    sign * (typeof a === "number" && typeof b === "number" ? a - b : `${a}`.localeCompare(`${b}`))
  );
}

/** A spreadsheet would run text that starts like a formula, also after a semicolon. */
function inert(value: Value): string {
  if (typeof value !== "string") return `${value ?? ""}`;
  return value.replace(/[\p{Cc}\s]+/gu, " ").replace(/(^|;)([ "]*[=+\-@＝＋－＠])/g, "$1'$2");
}
