"""Which of VASP's runs are on the hull's scale, by every route that takes one."""

import csv
import gzip
import json
import re

import pytest
from pymatgen.core.entries import ComputedEntry, ComputedStructureEntry
from pymatgen.io.vasp.outputs import Vasprun

import hullcast
from hullcast.thermo.dft_runs import phase_of
from hullcast.thermo.vasp_inputs import hull_potcars
from support.environment import shared
from support.structures import codes

CAUSES = {
    "vasprun-pressure.xml": "pressure.*PSTRESS = 15",
    "vasprun-stopped.xml": "stopped after 2 of 99",
    "vasprun-u-off.xml": "turns off U for Ni",
    "vasprun-force-field.xml": "machine-learned",
    "vasprun-newer-potcar.xml": "Li_sv 10Sep2004.*with Li_sv 23Jan2001",
}
BASES = {"MgO": "ivdw-0", "NiO": "u-minus-j", "two steps": "stopped"}
# From the total energies, the elements' energies, and MP2020's -0.687 for O and -2.541 for Ni.
ENERGIES = {"MgO": -3.0507, "NiO": -1.1616}


def dialect(name):
    return shared(f"inputs/dialects/{name}")


def edited(base, **tags):
    """A made-up run's text with other tags. `None` takes one out."""
    text = dialect(f"vasprun-{BASES[base]}.xml").read_text()
    for tag, value in tags.items():
        text = re.sub(rf'<[iv] [^>]*name="{tag}">.*\n', "", text)
        if isinstance(value, list):
            line = f'<v name="{tag}">{" ".join(map(str, value))}</v>'
        else:
            kind = {bool: "logical", int: "int", str: "string"}.get(type(value), "float")
            line = (
                f'<i type="{kind}" name="{tag}">{"FT"[value] if kind == "logical" else value}</i>'
            )
        if value is not None:
            text = re.sub("</(incar|parameters)>", rf"{line}\n\g<0>", text)
    return text


def run_and_entry(text, folder):
    (folder / "vasprun.xml").write_text(text)
    run = Vasprun(folder / "vasprun.xml", parse_potcar_file=False)
    return text, json.loads(run.get_computed_entry(parameters=["incar"]).to_json())


def test_each_made_up_run_has_one_outcome_by_both_routes():
    with dialect("expected.csv").open() as table:
        rows = [r for r in csv.DictReader(table) if r["file"].startswith(("vasprun-", "entry-"))]
    assert {row["file"] for row in rows} > {*CAUSES}
    for row in rows:
        answer = hullcast.predict_ehull(path := dialect(row["file"]))
        if row["outcome"] == "accepted":
            imported = hullcast.Predictor(references=path).predict_ehull(row["composition"])
            assert (answer.energy_source, imported.energy_source) == ("given", "reference")
            assert answer.formation_energy_per_atom == imported.formation_energy_per_atom
            continue
        with pytest.raises(hullcast.InputError, match=CAUSES[row["file"]]):
            hullcast.Predictor(references=path)
        assert (answer.energy_source, "unsound_run" in codes(answer)) == ("predicted", True)


@pytest.mark.parametrize(
    ("base", "tags"),
    [
        ("MgO", {"GGA": "pe", "METAGGA": "none", "PSTRESS": 0.0, "ML_LMLFF": False}),
        ("MgO", {"METAGGA": "--", "LSOL": ".false.", "LVDW": "F", "EFIELD_PEAD": [0, 0, 0]}),
        ("MgO", {"LDAU": True, "LDAUTYPE": 1, "LDAUU": [0, 0], "LDAUJ": [0, 0]}),
        ("MgO", {"LDAU": True, "LDAUL": [-1, -1], "LDAUU": [4, 0], "LDAUJ": [0, 0]}),
        ("MgO", {"LDAU": False, "LDAUU": [4, 0], "NUPDOWN": 0.0}),
        ("NiO", {"LDAUL": [2, -1], "NUPDOWN": -1.0, "GGA": "PE"}),
        ("NiO", {"LDAUL": None, "LDAUTYPE": None}),
    ],
)
def test_sound_settings_pass_however_they_are_spelt(base, tags, tmp_path):
    for result in run_and_entry(edited(base, **tags), tmp_path):
        assert phase_of(result).formation_energy == pytest.approx(ENERGIES[base], abs=1e-4)


@pytest.mark.parametrize(
    ("base", "tags", "cause"),
    [
        ("MgO", {"GGA": "ps"}, "functional.*GGA = PS"),
        ("MgO", {"METAGGA": "scan"}, "METAGGA = SCAN"),
        ("MgO", {"LHFCALC": True}, "LHFCALC = T"),
        ("MgO", {"IVDW": 12}, "Waals.*IVDW = 12"),
        ("MgO", {"LUSE_VDW": True}, "Waals"),
        ("MgO", {"PSTRESS": -3.0}, "pressure"),
        ("MgO", {"ISMEAR": 0, "SIGMA": 2.0}, "smearing"),
        ("MgO", {"EFIELD": 0.1}, "a field"),
        ("MgO", {"LSOL": ".true."}, "solvent"),
        ("MgO", {"LSORBIT": True}, "spin-orbit"),
        ("MgO", {"ICHAIN": 2}, "transition state"),
        ("MgO", {"IBRION": 6}, "phonons"),
        ("MgO", {"NELECT": 13.0}, r"charge of \+1"),
        ("MgO", {"ENCUT": 400.0}, "cutoff of 400"),
        ("MgO", {"LDAU": True, "LDAUU": [0, 5], "LDAUJ": [0, 0]}, "5 eV for O"),
        ("NiO", {"LDAU": False}, "0 eV for Ni.*with 6.2"),
        ("NiO", {"LDAUU": [6.2, 0]}, "5.3 eV for Ni"),
        ("NiO", {"LDAUL": [3, 0]}, "another shell"),
        ("NiO", {"LDAUTYPE": 1}, "LDAUTYPE = 2"),
        ("NiO", {"ISPIN": 1}, "no spin"),
        ("NiO", {"ISPIN": 1, "LNONCOLLINEAR": True}, r"^It has noncollinear[^.]*\.[^.]*\.$"),
        ("NiO", {"NUPDOWN": 0.0}, "NUPDOWN"),
        ("NiO", {"I_CONSTRAINED_M": 1}, "constrained"),
    ],
)
def test_other_physics_is_refused_with_its_cause(base, tags, cause, tmp_path):
    for result in run_and_entry(edited(base, **tags), tmp_path):
        with pytest.raises(hullcast.InputError, match=cause):
            phase_of(result)


@pytest.mark.parametrize(
    ("tags", "force", "kilobars", "last_gain", "is_relaxed"),
    [
        ({"NSW": 2}, 0.01, 1, 0.1, True),
        ({}, 0.03, 0, 0, False),
        ({}, 0, 30, 0, False),
        ({"ISIF": 2}, 0, 30, 0, True),
        ({"ISIF": 4}, 0, 30, 0, True),
        ({"ISIF": 7}, 2, 0, 0, True),
        ({"EDIFFG": 0.01, "NSW": 2}, 0.2, 0, 0.005, True),
        ({"EDIFFG": 0.01, "NSW": 2}, 0.05, 0, 0.02, False),
        ({"EDIFFG": None}, 0.2, 0, 0.0005, True),
        ({"EDIFFG": None}, 0.2, 0, 0.005, False),
        ({"EDIFFG": None}, 0, 100, 0.5, False),
        ({"EDIFFG": 0.0, "NSW": 2}, 2, 0, 0, False),
        ({"EDIFFG": 0.0, "NSW": 2}, 0.01, 0, 0, True),
        ({"NSW": 0}, 2, 30, 0, True),
    ],
)
def test_a_relaxation_must_have_met_its_goal(tags, force, kilobars, last_gain, is_relaxed):
    text = edited("two steps", **tags).replace("2.00000000 0.0", f"{force} 0.0")
    stress = f"<v>{kilobars} 0 0</v><v>0 {kilobars} 0</v><v>0 0 {kilobars}</v>"
    text = re.sub(r'(?s)(?<=name="stress">).*?(?=</varray>)', stress, text)
    text = text.replace("-11.76260000", str(-11.7626 + last_gain), 6)
    if is_relaxed:
        assert phase_of(text).formation_energy == pytest.approx(ENERGIES["MgO"] + 0.1, abs=1e-4)
    else:
        with pytest.raises(hullcast.InputError, match="ionic steps"):
            phase_of(text)


def test_a_real_relaxation_may_end_on_a_step_larger_than_ediffg():
    text = gzip.decompress(shared("inputs/vasp/vasprun-charged.xml.gz").read_bytes()).decode()
    with pytest.raises(hullcast.InputError, match=r"^It is for a cell with a charge.*NELECT\.$"):
        phase_of(text)


def test_an_electronic_loop_that_was_broken_off_is_refused():
    with pytest.raises(hullcast.InputError, match="electronic steps"):
        phase_of(edited("MgO", NSW=0).replace("-11.9526", "-10.9526"))


def test_an_impossible_energy_is_no_answer_either(tmp_path):
    (tmp_path / "vasprun.xml").write_text(edited("MgO").replace("-11.9", "-31.9"))
    assert "unsound_run" in codes(hullcast.predict_ehull(tmp_path / "vasprun.xml"))


def test_the_pseudopotentials_are_the_original_releases():
    """pymatgen lists later files such as `Fe_pv_new` beside them, under the same name."""
    dates = {element: hull_potcars()[element].date for element in ("Fe", "Co", "Zn", "S")}
    assert dates == {"Fe": "06Sep2000", "Co": "06Sep2000", "Zn": "06Sep2000", "S": "17Jan2003"}


@pytest.mark.filterwarnings("ignore:Normalization")
def test_an_azide_is_corrected_as_in_the_public_table():
    fields = json.loads(dialect("entry-fractional-anion.json").read_text())
    normalized = ComputedStructureEntry.from_dict(fields).normalize("atom").as_dict()
    states = {"data": {"oxidation_states": {"K": 1, "N": -1 / 3}}}
    for entry in (fields, normalized, fields | states, fields | {"structure": None}):
        assert phase_of(entry).formation_energy == pytest.approx(-0.418, abs=0.01)


def test_an_entry_without_tags_is_judged_by_what_it_has():
    def energy(**changes):
        titles = ["PAW_PBE Ni_pv 06Sep2000", "PBE O"]
        given = {"run_type": "PBE+U", "hubbards": {"Ni": 7.1 - 0.9}, "potcar_symbols": titles}
        return phase_of(ComputedEntry("NiO", -9.8233, parameters=given | changes).as_dict())

    assert energy().formation_energy == pytest.approx(ENERGIES["NiO"], abs=1e-4)
    for changes, cause in [
        ({"hubbards": {}}, "0 eV for Ni"),
        ({"run_type": "PBEsol+U"}, "PBEsol"),
        ({"pstress": 5}, "pressure"),
        ({"converged": False}, "not converged"),
        ({"potcar_spec": [{"titel": "PAW_PBE Ni_pv 02Aug2007"}, {"titel": "PBE O"}]}, "02Aug2007"),
        ({"potcar_symbols": []}, "none that it names"),
    ]:
        with pytest.raises(hullcast.InputError, match=cause):
            energy(**changes)
