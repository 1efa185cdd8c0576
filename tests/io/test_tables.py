import pytest

from hullcast.core.errors import InputError
from hullcast.io.tables import decode, read_table

CLEAN = "formula,space_group,formation_energy_per_atom\nFe2O3,167,-1.7\nNaN,,0.25\n"


def read(content):
    rows = read_table(decode(content.encode() if isinstance(content, str) else content))
    return [(row.formula(), row.optional("space_group"), row.energy()) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("-1.7", '"−1,7"'),
        CLEAN.replace(",,", ",N/A,"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My runs, December\n\n" + CLEAN,
        "Formula,,\n\n" + CLEAN,
        CLEAN.replace("formula,space_group", " FORMULA ,Space Group"),
        CLEAN.replace("formation_energy_per_atom", "Formation energy (eV/atom)"),
        CLEAN.replace("formation_energy_per_atom", "e_form_eV_per_atom"),
        'id,energy_per_atom,SG,E_form,pretty_formula,note\n1,-6.7,167,-1.7,Fe2O3,"a\nb"\n2,-4,,.25,NaN,\n',
    ],
)
def test_ways_to_save_one_table(text):
    assert read(text) == [("Fe2O3", "167", -1.7), ("NaN", None, 0.25)]


@pytest.mark.parametrize("header", ["", "formula\n"])
def test_a_lone_column_keeps_its_decimal_commas(header):
    assert [row[0] for row in read(f"{header}MgO\nLi0,5CoO2\n")] == ["MgO", "Li0,5CoO2"]


def test_rows_are_numbered_as_in_a_spreadsheet():
    assert [row.number for row in read_table("Title\n\nformula\nMgO\n\nCaO\n")] == [4, 6]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("name,value\nMgO,1\n", "column named formula"),
        (CLEAN.replace("-1.7", "-1,7"), "more cells than the header"),
        (CLEAN.replace("-1.7", "low"), "not a number"),
        (CLEAN.replace("-1.7", "-inf"), "not a number"),
        (CLEAN.replace("Fe2O3", '"Fe2O3'), "quote is not closed"),
        ('formula,note\nMgO,"open\nCaO,x\n', "quote is not closed"),
        (CLEAN.replace("space_group", "space_grup"), "Did you mean space_group"),
        (CLEAN.replace("space_group", "Formula"), "Two columns"),
        (CLEAN.replace("_per_atom", " (kJ/mol)"), "eV/atom"),
        (CLEAN.replace("_per_atom", "_meV"), "eV/atom"),
    ],
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_bare_list_may_start_with_a_typo():
    assert [row[0] for row in read("fe2o3\nMgO\nCaO\n")] == ["fe2o3", "MgO", "CaO"]


def test_the_materials_projects_own_headings():
    assert read("formula_pretty,symmetry.number\nFe2O3,167\n") == [("Fe2O3", "167", None)]
