"""The temperature and the atmosphere that an answer is for."""

from math import exp, log
from typing import NamedTuple

BOLTZMANN = 8.617333e-5  # eV/K
COLDEST, HOTTEST = 300, 2000  # K
# In bar. A flowing atmosphere carries off the gases that it doesn't hold, down to about this.
TRACE = 1e-4
# Those that an atmosphere may supply.
GASES = ("O2", "CO2", "H2O", "H2", "CO", "N2", "NH3", "H2S", "SO2", "HCl", "HF", "Cl2", "F2")


class Conditions(NamedTuple):
    temperature: float  # K
    # A name, or "given" for the caller's own gases. None is a closed vessel.
    atmosphere: str | None = None
    # The gases that come and go freely, by formula, with their partial pressures in bar.
    supplied: tuple[tuple[str, float], ...] = ()

    def pressure_of(self, gas: str) -> float:
        """In bar. Air is mostly N2, and solids are slow to lose it, so that is never swept off."""
        is_swept = self.atmosphere is not None and gas != "N2"
        return dict(self.supplied).get(gas, TRACE if is_swept else 1.0)

    def energy_at(self, pressure: float) -> float:
        """In eV, the Gibbs energy of a molecule at this many bar, over that at 1 bar."""
        return BOLTZMANN * self.temperature * log(pressure)

    def pressure_at(self, energy: float) -> float:
        """The inverse of `energy_at`."""
        return exp(min(energy / (BOLTZMANN * self.temperature), 700))

    def __str__(self) -> str:
        gases = " and ".join(f"{pressure:g} bar of {gas}" for gas, pressure in self.supplied)
        names = {None: "a closed vessel", "inert": "an inert gas", "given": gases}
        return f"{self.temperature:g} K in {names.get(self.atmosphere, self.atmosphere)}"
