/** The service writes every table and every input for DFT, from the rows as they stand. */
import { useState } from "preact/hooks";
import { download } from "../api";
import { useWork } from "../work";
import { Status } from "./Status";

const hasCell = (row: object) => "poscar" in row || ("structure" in row && !!row.structure);

export function Downloads({ name, rows }: { name: string; rows: object[] }) {
  const [best, setBest] = useState("");
  const [asked, setAsked] = useState<Parameters<typeof download>>();
  const work = useWork(asked, async () => asked && download(...asked));
  const chosen = rows.slice(0, Number(best) > 0 ? Number(best) : undefined);
  const cells = chosen.filter(hasCell).length;
  const mayHaveCells = rows.some((row) => "poscar" in row || "structure" in row);
  return (
    <>
      <div class="tools">
        <label>
          Take the first{" "}
          <input
            type="number"
            min={1}
            placeholder="all"
            value={best}
            onInput={({ currentTarget }) => setBest(currentTarget.value)}
          />
        </label>
        <button type="button" onClick={() => setAsked([name, chosen, "csv"])}>
          Download CSV
        </button>
        {mayHaveCells && (
          <>
            <button type="button" disabled={!cells} onClick={() => setAsked([name, chosen, "zip"])}>
              Download structures
            </button>
            <small>
              {cells} of these {chosen.length} have a structure{cells > 0 && ", with VASP inputs"}.
            </small>
          </>
        )}
      </div>
      <Status work={work} doing="Packing" />
    </>
  );
}
