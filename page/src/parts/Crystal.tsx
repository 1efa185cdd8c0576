/** A cell that turns in 3D, with its legend and its files. */
import type { GLViewer } from "3dmol";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { ask, type Cell, download, type Schemas, save } from "../api";
import { type Scene, sceneOf } from "../plots/scene";
import { useWork } from "../work";
import { Status } from "./Status";

// Okabe and Ito's, which the colour-blind can tell apart.
export const COLOURS = [
  "#d55e00",
  "#0072b2",
  "#f0e442",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#e69f00",
  "#555555",
];
const TURNS: Record<string, [number, string]> = {
  ArrowLeft: [-10, "vy"],
  ArrowRight: [10, "vy"],
  ArrowUp: [-10, "vx"],
  ArrowDown: [10, "vx"],
};

// Browsers allow few WebGL contexts, so all cells take turns in one.
let shared: Promise<{ box: HTMLElement; viewer: GLViewer }> | undefined;

export function Crystal({ of }: { of: Cell }) {
  const frame = useRef<HTMLDivElement>(null);
  const [hasFailed, setHasFailed] = useState(false);
  // The last element is usually the anion, which is red by custom.
  const symbols = Object.keys(of.composition);
  const work = useWork(of.cif, (signal) =>
    ask<Schemas["ConventionalCell"]>("conventional-cell", { body: { cif: of.cif }, signal }),
  );
  const cell = work.answer;
  const scene = useMemo(() => cell && sceneOf(cell.poscar, symbols.at(-1)), [cell]);
  const [asked, setAsked] = useState<object>();
  const packing = useWork(asked, () => download(of.formula, [of], "zip"));
  const colours = new Map(
    symbols.toReversed().map((symbol, place) => [symbol, COLOURS[place % COLOURS.length]]),
  );

  useEffect(() => {
    const parent = frame.current;
    if (!parent || !scene) return;
    shared ??= openViewer(parent);
    shared
      .then(({ box, viewer }) => {
        parent.append(box);
        draw(viewer, scene, colours);
      })
      .catch(() => setHasFailed(true));
  }, [scene]);

  function onKey(event: KeyboardEvent) {
    const turn = TURNS[event.key];
    if (!turn && event.key !== "+" && event.key !== "-") return;
    event.preventDefault();
    shared?.then(({ viewer }) =>
      turn ? viewer.rotate(...turn) : viewer.zoom(event.key === "+" ? 1.2 : 1 / 1.2),
    );
  }
  return (
    <figure class="crystal">
      {hasFailed ? (
        <p>This browser can't draw in 3D. The files below hold the structure.</p>
      ) : (
        <div
          ref={frame}
          class="viewer"
          role="application"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys turn it
          tabIndex={0}
          onKeyDown={onKey}
          aria-label={`The crystal of ${of.formula}. Drag it, or use the arrow keys, + and −.`}
        />
      )}
      <figcaption>
        <ul class="legend">
          {symbols.map((symbol) => (
            <li key={symbol}>
              <span class="swatch" style={{ background: colours.get(symbol) }} /> {symbol}
            </li>
          ))}
        </ul>
        {cell &&
          `Space group ${of.relaxation.space_group_symbol ?? "unknown"}, with ${cell.atoms} atoms in a conventional cell of ${cell.lengths.map((length) => length.toFixed(2)).join(" × ")} Å, at ${cell.angles.map((angle) => `${+angle.toFixed(1)}°`).join(", ")}.`}
        {[work, packing].map((one) => one.error && <Status key={one.error} work={one} doing="" />)}
        <div class="tools">
          <button type="button" onClick={() => save(of.cif, `${of.formula}.cif`)}>
            Download CIF
          </button>
          <button type="button" onClick={() => save(of.poscar, `${of.formula}.vasp`)}>
            Download POSCAR
          </button>
          <button type="button" onClick={() => setAsked({})}>
            Download VASP inputs
          </button>
        </div>
      </figcaption>
    </figure>
  );
}

async function openViewer(parent: HTMLElement) {
  const { createViewer } = (await import("3dmol")).default;
  const box = parent.appendChild(document.createElement("div"));
  return { box, viewer: createViewer(box, { backgroundColor: "white", orthographic: true }) };
}

function draw(viewer: GLViewer, scene: Scene, colours: Map<string, string | undefined>) {
  viewer.clear();
  viewer.resize();
  viewer.addModel().addAtoms(
    scene.atoms.map(({ symbol, at: [x, y, z], bonds }, index) => ({
      elem: symbol,
      x,
      y,
      z,
      index,
      bonds,
      bondOrder: bonds.map(() => 1),
    })),
  );
  for (const [elem, color] of colours) {
    viewer.setStyle(
      { elem },
      { sphere: { color, radius: elem === "H" ? 0.25 : 0.45 }, stick: { color, radius: 0.09 } },
    );
  }
  for (const ends of scene.edges) {
    const [start, end] = ends.map(([x, y, z]) => ({ x, y, z }));
    viewer.addCylinder({ start, end, radius: 0.03, color: "#222222" });
  }
  viewer.setView([0, 0, 0, 0, 0, 0, 0, 1]);
  viewer.zoomTo();
  viewer.rotate(-70, "vx").rotate(18, "vy").zoom(1.25);
  viewer.render();
}
