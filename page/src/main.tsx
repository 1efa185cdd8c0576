import { type ComponentType, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { KEY_NEEDED } from "./api";
import { KeyForm } from "./parts/KeyForm";
import { Setup, SetupNotices, useSetup } from "./parts/Setup";
import { CurrentRoute, href, type Route, useHistory } from "./routes";
import { Campaigns } from "./views/Campaigns";
import { Predict } from "./views/Predict";
import { Reaction } from "./views/Reaction";
import { Screen } from "./views/Screen";
import { StabilityWindow } from "./views/StabilityWindow";
import { Structures } from "./views/Structures";
import { Substitute } from "./views/Substitute";
import { Triage } from "./views/Triage";

const VIEWS = new Map<string, [title: string, view: ComponentType<Route>]>([
  ["predict", ["Predict", Predict]],
  ["structures", ["Structures", Structures]],
  ["screen", ["Screen", Screen]],
  ["campaigns", ["Campaigns", Campaigns]],
  ["triage", ["Triage", Triage]],
  ["substitute", ["Substitute", Substitute]],
  ["reaction", ["Reactions", Reaction]],
  ["window", ["Windows", StabilityWindow]],
]);

function App() {
  const route = useHistory();
  const { view, query, visit } = route;
  const [title, View] = VIEWS.get(view) ?? ["Predict", Predict];
  const [needsKey, setNeedsKey] = useState(false);
  useEffect(() => addEventListener(KEY_NEEDED, () => setNeedsKey(true)), []);
  useEffect(() => {
    document.title = [Object.values(query)[0], title, "hullcast"].filter(Boolean).join(" · ");
  });
  const setup = useSetup(!needsKey && visit);
  return (
    <Setup.Provider value={setup}>
      <header>
        <a class="brand" href="#/">
          <img src="page/icon.svg" alt="" /> hullcast
        </a>
        <nav aria-label="Views">
          {[...VIEWS].map(([name, [label]]) => (
            <a key={name} href={href(name)} aria-current={label === title ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
      </header>
      <main>
        <CurrentRoute.Provider value={route}>
          {needsKey ? (
            <KeyForm onAccepted={() => setNeedsKey(false)} />
          ) : (
            <View key={visit} {...route} />
          )}
        </CurrentRoute.Provider>
        <p id="announcer" class="unseen" aria-live="polite" />
        <SetupNotices />
      </main>
      <footer>
        Energies are at 0 K, on the Materials Project's GGA/GGA+U scale, and predict DFT, not
        experiment. The data are the Materials Project's (CC BY 4.0). <a href="docs">API</a> ·{" "}
        <a href="page/licences.txt">Licences</a>
      </footer>
    </Setup.Provider>
  );
}

render(<App />, document.getElementById("app") ?? document.body);
