"""The GPU path: what can be checked without one, and a comparison for wherever CUDA runs."""

from collections import Counter

import numpy as np
import onnx
import pytest

from hullcast import Predictor
from hullcast.core.batch import CrystalBatch
from hullcast.core.errors import SetupError
from hullcast.core.material import Material
from hullcast.models import sessions
from hullcast.models.inference import Inference
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import Registry
from hullcast.models.sessions import CPU, CUDA
from hullcast.models.type_ranker import TypeRanker, ranker_inputs
from support.structures import p1_cif, read_cif, rock_salt, rutile

# From the CUDA provider's table in ONNX Runtime's docs/OperatorKernels.md, at opset 18: operators
# by the types of their first input, of the four that hullcast uses. Add others from there.
CUDA_KERNELS = {
    "float int32 int64 bool": "Cast Concat Expand Gather NonZero Reshape Shape Slice Split "
    "Squeeze Transpose Unsqueeze",
    "float int32 int64": "Abs Add CumSum Div Greater GreaterOrEqual Less Max Min Mul ReduceMax "
    "ReduceMin ReduceSum Sub TopK",
    "float int32": "ReduceMean",
    "float bool": "Pad",
    "float": "Conv Cos Exp Gemm Log MatMul MaxPool Neg Reciprocal Relu Sigmoid Sin Softmax "
    "Softplus Sqrt Sum",
    "int32 int64": "OneHot",
    "int64": "ConstantOfShape",
    "bool": "And Not Or",
}
NAMES = [model.card.name for model in Registry()]


@pytest.fixture(scope="module")
def materials():
    """Enough atoms for several runs, even of a GPU's size."""
    cells = [rutile() * (2, 2, n) for n in (1, 2, 3)] + [rock_salt(a) for a in (5.4, 5.6, 5.8)]
    for seed, cell in enumerate(cells[:2]):
        cell.perturb(0.05, seed=seed)
    return [read_cif(p1_cif(cell)).material for cell in cells] * 50


@pytest.fixture
def data_dir(request, name):
    return request.getfixturevalue("weights_file").parent if name == "nequix-oam" else None


def outputs(model, materials):
    if isinstance(model, PotentialModel):
        response = model.respond(CrystalBatch.of(material.crystal for material in materials[:24]))
        return {name: getattr(response, name) for name in ("energies", "forces", "virials")}
    if isinstance(model, TypeRanker):
        found = list(model.assignments.direct(materials[0].composition))
        return {"score": model.session.run(None, ranker_inputs(found, model.library.profiles))[0]}
    if model.card.name == "composition":
        materials = materials + [Material(material.composition) for material in materials]
    is_hull = model.card.predicts == "hull_distance"
    return model.run(
        materials, **({"formation_energy": np.full(len(materials), -2.0)} if is_hull else {})
    )


def assert_alike(actual, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", NAMES)
def test_every_operator_has_a_cuda_kernel(models, name):
    network = onnx.shape_inference.infer_shapes(onnx.load(models[name].network))
    assert {opset.domain: opset.version for opset in network.opset_import}[""] == 18
    graph = network.graph
    types = {
        value.name: value.type.tensor_type.elem_type
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    types |= {weight.name: weight.data_type for weight in graph.initializer}
    used = {
        (node.domain + node.op_type, onnx.TensorProto.DataType.Name(types[node.input[0]]).lower())
        for node in graph.node
    }
    listed = {
        (op, kind)
        for kinds, ops in CUDA_KERNELS.items()
        for op in ops.split()
        for kind in kinds.split()
    }
    assert used - listed == set()


@pytest.mark.parametrize("name", ["composition", "structure", "potential", "nequix-oam"])
def test_runs_of_a_gpus_size_give_the_same_answers(name, data_dir, materials, monkeypatch):
    model = Registry(device="cpu", data_dir=data_dir)[name]
    expected = outputs(model, materials)
    monkeypatch.setattr(model, "run_sizes", model.run_sizes._replace(cpu=model.run_sizes.gpu))
    assert_alike(outputs(model, materials), expected)


@pytest.mark.parametrize("name", NAMES)
def test_the_gpu_gives_the_cpus_answers(models, name, data_dir, materials):
    if models.provider != CUDA:
        pytest.skip("needs an NVIDIA GPU and the `cuda` extra")
    on_gpu, on_cpu = (
        Registry(device=device, data_dir=data_dir)[name] for device in ("cuda", "cpu")
    )
    assert on_gpu.session.get_provider_options()[CUDA]["use_tf32"] == "0"
    assert_alike(outputs(on_gpu, materials), outputs(on_cpu, materials))


def test_the_runtimes_own_reason_for_a_cuda_failure_is_given(monkeypatch):
    def on_an_old_gpu(*_):
        raise RuntimeError("CUDA error cudaErrorNoKernelImageForDevice: no kernel image")

    monkeypatch.setattr(sessions.onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(sessions.onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(sessions, "open_session", on_an_old_gpu)
    with pytest.raises(SetupError, match=r"too old for CUDA 13.*cudaErrorNoKernelImage"):
        _ = Registry(device="cuda").provider


def test_a_later_fallback_to_the_cpu_is_reported_or_refused(monkeypatch):
    monkeypatch.setattr("hullcast.models.inference.choose_provider", lambda *_: CUDA)
    monkeypatch.setattr(
        "hullcast.models.inference.open_session", lambda path, _: sessions.open_session(path, CPU)
    )
    models = Registry(device="auto")
    assert models.running_provider == CUDA
    assert models["structure"].session
    assert models.running_provider == CPU
    with pytest.raises(SetupError, match="CUDA can't run"):
        _ = Registry(device="cuda")["structure"].session


@pytest.fixture
def runs_by_device(monkeypatch):
    """The CPU stands in for a GPU, and each device's runs are counted."""
    runs = Counter()

    def open_session(_, network, provider):
        session = sessions.open_session(network, CPU)
        run = session.run
        session.run = lambda *given: runs.update([provider]) or run(*given)
        return session

    monkeypatch.setattr("hullcast.models.inference.choose_provider", lambda *_: CUDA)
    monkeypatch.setattr(Inference, "open_session", open_session)
    return runs


def test_each_run_goes_to_the_device_that_suits_its_size(runs_by_device):
    predictor = Predictor()
    predictor.predict_ehull("LiFePO4")
    predictor.relax(rock_salt(5.8))
    assert set(runs_by_device) == {CPU}
    runs_by_device.clear()
    predictor.relax_batch([rutile().apply_strain(n / 2000) for n in range(100)])
    assert runs_by_device[CUDA] > 0
    assert runs_by_device.total() < 30


def test_a_screen_takes_few_runs_at_a_gpus_sizes(runs_by_device, public_file):
    Predictor(references=public_file).screen("Mn-Ni-O")
    assert runs_by_device.total() <= 100
