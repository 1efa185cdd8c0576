import { ask, type Schemas } from "../api";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { Stages } from "../parts/Stages";
import { Status } from "../parts/Status";
import { Axes, SIZE, scalesOf } from "../plots/Axes";
import { go, href, type Route } from "../routes";
import { Formula, fixed, subscripted } from "../text";
import { useWork } from "../work";

const EXAMPLES: Example[] = [
  ["Li3PS4", "Against lithium.", "window", { formula: "Li3PS4", element: "Li" }],
  ["Fe2O3", "Against oxygen.", "window", { formula: "Fe2O3", element: "O" }],
];

export function StabilityWindow({ query: { formula, element } }: Route) {
  const subject = formula && element && href("", { formula, element });
  const work = useWork(subject, (signal) =>
    ask<Schemas["Window"]>("stability-window", { body: { formula, element }, signal }),
  );
  return (
    <>
      <section class="card">
        <h1>Where does it survive?</h1>
        <Form action="Find the window" onSubmit={(fields) => go("window", fields)}>
          <Field name="formula" label="Material" value={formula} placeholder="Li3PS4" />
          <Field name="element" label="Against the element" value={element ?? "Li"} />
        </Form>
        <Status work={work} doing="Finding the window" />
      </section>
      {work.answer && <Steps of={work.answer} />}
      {!subject && <Examples of={EXAMPLES} />}
    </>
  );
}

function Steps({ of }: { of: Schemas["Window"] }) {
  const { formula, element, warnings, ion_charge } = of;
  const [unit, window] = ion_charge ? ["V", of.voltage_window] : ["eV", of.window];
  const steps = of.steps.map((step) => ({
    ...step,
    range: step.range.map((end) => end && end / (ion_charge ?? 1)) as typeof step.range,
  }));
  const span = ([low, high]: [number, number | null]) =>
    high === null
      ? `${fixed(low, 2)} ${unit} upwards`
      : `${fixed(low, 2)} to ${fixed(high, 2)}\u00a0${unit}`;
  const end = (steps.at(-1)?.range[0] ?? 0) + 1;
  const { x, y } = scalesOf(
    [0, end],
    steps.map(({ uptake }) => uptake),
  );
  return (
    <Stages
      heading={
        <>
          <Formula of={formula} /> against {element}{" "}
          <span class={`verdict ${window ? "yes" : "no"}`}>
            {!window
              ? "No window"
              : warnings.some(({ code }) => code === "open_window")
                ? `Takes up no ${element} above ${fixed(window[0], 2)} ${unit}`
                : `Holds from ${span(window)}`}
          </span>
        </>
      }
      quantity="Range"
      stages={steps.map(({ range, uptake, equation }) => ({
        value: span(range),
        equation,
        spot: [x((range[0] + (range[1] ?? end)) / 2), y(uptake)],
        isKey: !!window && range[0] > window[0] - 1e-5 && range[0] < (window[1] ?? end) - 1e-5,
      }))}
      warnings={warnings}
    >
      {window && (
        <rect
          class="stable-zone"
          x={x(window[0])}
          width={x(window[1] ?? end) - x(window[0])}
          y={14}
          height={SIZE.height - 62}
        />
      )}
      <Axes
        x={x}
        y={y}
        across={
          unit === "V"
            ? `Volts against ${element} metal`
            : `eV below the chemical potential of ${element}`
        }
        up={`${element} taken up by each ${subscripted(formula)}`}
      />
      <path
        class="line"
        d={`M${steps.map(({ range: [low, high], uptake }) => `${x(low)},${y(uptake)}H${x(high ?? end)}`).join("L")}`}
      />
    </Stages>
  );
}
