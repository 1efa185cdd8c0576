import { ask, type Schemas } from "../api";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { Stages } from "../parts/Stages";
import { Status } from "../parts/Status";
import { Axes, scalesOf } from "../plots/Axes";
import { go, href, type Route } from "../routes";
import { Formula, fixed, subscripted } from "../text";
import { useWork } from "../work";

const EXAMPLES: Example[] = [
  [
    "Li3PS4 with LiCoO2",
    "A sulfide on a cathode.",
    "reaction",
    { first: "Li3PS4", second: "LiCoO2" },
  ],
  [
    "Li7La3Zr2O12 with LiCoO2",
    "A garnet on the same.",
    "reaction",
    { first: "Li7La3Zr2O12", second: "LiCoO2" },
  ],
];

export function Reaction({ query: { first, second } }: Route) {
  const subject = first && second && href("", { first, second });
  const work = useWork(subject, (signal) =>
    ask<Schemas["Reactions"]>("reaction", { body: { reactants: [first, second] }, signal }),
  );
  return (
    <>
      <section class="card">
        <h1>Do they react?</h1>
        <Form action="React" onSubmit={(fields) => go("reaction", fields)}>
          <Field name="first" label="First material" value={first} placeholder="Li3PS4" />
          <Field name="second" label="Second material" value={second} placeholder="LiCoO2" />
        </Form>
        <Status work={work} doing="Finding the reactions" />
      </section>
      {work.answer && <Reactions of={work.answer} />}
      {!subject && <Examples of={EXAMPLES} />}
    </>
  );
}

function Reactions({
  of: { reactions, reactants, reaction_energy, warnings },
}: {
  of: Schemas["Reactions"];
}) {
  const [first = "", second = ""] = reactants.map(({ formula }) => formula);
  const { x, y } = scalesOf([0, 1], [0, reaction_energy]);
  const spots = reactions.map((reaction): [number, number] => [
    x(reaction.fraction),
    y(reaction.energy_per_atom),
  ]);
  return (
    <Stages
      heading={
        <>
          <Formula of={first} /> and <Formula of={second} />{" "}
          <span class={`verdict ${reactions.length ? "no" : "yes"}`}>
            {reactions.length ? `React, down to ${fixed(reaction_energy)} eV/atom` : "Don't react"}
          </span>
        </>
      }
      quantity="eV/atom"
      stages={reactions.map(({ energy_per_atom, equation }, place) => ({
        value: fixed(energy_per_atom),
        equation,
        spot: spots[place],
        isKey: energy_per_atom === reaction_energy,
      }))}
      warnings={warnings}
    >
      <Axes
        x={x}
        y={y}
        across={`Share of the atoms from ${subscripted(first)}`}
        up="Reaction energy, eV/atom"
      />
      <path class="line" d={`M${[[x(0), y(0)], ...spots, [x(1), y(0)]].join("L")}`} />
    </Stages>
  );
}
