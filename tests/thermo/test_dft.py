"""Out to VASP, and back."""

import gzip
import json
import re
import shlex
import shutil
import zipfile
from io import BytesIO

import pytest
from pymatgen.core.entries import ComputedStructureEntry
from pymatgen.io.vasp.inputs import Incar

import hullcast
from hullcast.thermo.vasp_inputs import vasp_inputs
from support.environment import ROOT, shared
from support.structures import ROCK_SALT, codes, olivine, p1_cif, salt

UNSOUND = {
    "r2scan": "(?i)r2scan",
    "unconverged": "not converged",
    "charged": "NELECT",
    "low-cutoff": "ENCUT",
    "bands": "ICHARG",
    "dynamics": "IBRION",
}


def vasprun(name):
    return shared(f"inputs/vasp/vasprun-{name}.xml.gz")


def test_the_inputs_follow_the_poscars_order(client):
    reply = client.post("/relax/batch?format=zip", json={"materials": [{"cif": p1_cif(olivine())}]})
    read = zipfile.ZipFile(BytesIO(reply.content)).read
    incar = Incar.from_str(read("LiFePO4/INCAR").decode())
    assert (incar["ENCUT"], incar["LDAUU"], len(incar["MAGMOM"])) == (520, [0, 5.3, 0, 0], 28)
    assert read("LiFePO4/POTCAR.spec").split() == [b"Li_sv", b"Fe_pv", b"P", b"O"]
    assert read("LiFePO4/POSCAR").splitlines()[5] == b"Li Fe P O"
    turned = vasp_inputs(salt("O", "Ni", 4.2).to(fmt="poscar"))
    assert Incar.from_str(turned["INCAR"])["LDAUU"] == [0, 6.2]
    assert vasp_inputs(salt("Yb", "O", 4.8).to(fmt="poscar"))["POTCAR.spec"] == "Yb_2\nO\n"


@pytest.mark.parametrize(("name", "energy"), [("SiO2", -3.255), ("Si", 0.001)])
def test_a_sound_run_answers_with_dfts_energy(name, energy):
    answer = hullcast.predict_ehull(vasprun(name))
    assert answer.energy_source == "given"
    assert answer.formation_energy_per_atom == pytest.approx(energy, abs=1e-3)
    assert answer.predicted_formation_energy_per_atom == pytest.approx(energy, abs=0.05)


@pytest.mark.parametrize("name", UNSOUND)
def test_an_unsound_run_is_refused_or_predicted_with_its_reason(run, name):
    with pytest.raises(hullcast.InputError, match=UNSOUND[name]):
        run("references", "import", vasprun(name))
    answer = hullcast.predict_ehull(vasprun(name))
    assert (answer.energy_source, "unsound_run" in codes(answer)) == ("predicted", True)
    assert re.search(UNSOUND[name], answer.warnings[0].message)


def test_a_folder_of_runs_is_imported_whole_or_not_at_all(run, tmp_path):
    for name in ("Si", "SiO2", "bands"):
        (tmp_path / "runs" / name).mkdir(parents=True)
        shutil.copy(vasprun(name), tmp_path / "runs" / name / "vasprun.xml.gz")
    with pytest.raises(hullcast.InputError, match=r"bands/vasprun\.xml\.gz: It kept"):
        run("references", "import", "runs")
    assert "no reference sets" in run("references", "list").stdout
    shutil.rmtree(tmp_path / "runs/bands")
    assert "2 phases as runs" in run("references", "import", "runs").stdout
    answer = hullcast.Predictor(references=tmp_path / "runs").predict_ehull("SiO2")
    assert answer.formation_energy_per_atom == pytest.approx(-3.255, abs=1e-3)


def test_entries_count_from_the_hulls_own_elements(run, tmp_path):
    parameters = {"run_type": "GGA", "potcar_symbols": ["PBE Na_pv", "PBE Br"]}
    cell = salt("Na", "Br", 6.0).get_primitive_structure()
    entry = ComputedStructureEntry(cell, -6.0, correction=-9.0, parameters=parameters)
    expected = (-6.0 - 0.534 + 1.3225 + 1.6369) / 2
    answer = hullcast.Predictor(references=[entry]).predict_ehull("NaBr")
    assert answer.formation_energy_per_atom == pytest.approx(expected, abs=1e-4)
    (tmp_path / "entries.json").write_text(json.dumps([entry.as_dict()]))
    run("references", "import", "entries.json")
    (result,) = json.loads(run("predict", "NaBr", "--ehull", "--json").stdout)["results"]
    assert result["formation_energy_per_atom"] == answer.formation_energy_per_atom
    entry.parameters["potcar_symbols"] = ["PBE Na", "PBE Br"]
    with pytest.raises(hullcast.InputError, match="Na_pv"):
        hullcast.Predictor(references=[entry])


def test_an_energy_goes_with_a_structure(run, tmp_path):
    (tmp_path / "a.cif").write_text(ROCK_SALT)
    (result,) = json.loads(run("predict", "a.cif", "--energy", -2.1, "--json").stdout)["results"]
    assert (result["energy_source"], result["formation_energy_per_atom"]) == ("given", -2.1)


def test_the_manuals_loop_runs(run, tmp_path, public_file):
    """A real run of silica stands in for the DFT step."""
    run("references", "import", public_file)
    text = (ROOT / "docs/dft.md").read_text()
    commands = re.search(r"## The whole loop\n.*?```sh\n(.*?)```", text, re.S)[1]
    for line in commands.splitlines():
        if line.startswith("# Run VASP"):
            assert (tmp_path / "dft/SiO2/INCAR").is_file()
            content = gzip.decompress(vasprun("SiO2").read_bytes())
            (tmp_path / "dft/SiO2/vasprun.xml").write_bytes(content)
        elif words := shlex.split(line, comments=True):
            printed = run(*words[1:])
            assert printed.exit_code == 0, printed.output
    assert "dft" in printed.stdout
