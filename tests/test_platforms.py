"""Other systems and hardware. Where one is not at hand, only kgstore's side of it is tested."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from store_helpers import fails

import kgstore
from kgstore.errors import KgstoreError
from kgstore.models.devices import choose_device
from kgstore.models.embeddings.scoring import GPU_SCORES, query_chunks
from kgstore.models.training.distributed import process_group
from kgstore.threads import thread_count

KERNELS = {
    "inner.py": "@kernel\ndef inner():\n    return 1\n",
    "outer.py": "from inner import inner\n@kernel\ndef outer():\n    return inner()\n",
}


def python(code, folder=None, **environment):
    command, variables = [sys.executable, "-B", "-c", code], os.environ | environment
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()


@pytest.fixture
def kernels(tmp_path):
    for name, text in KERNELS.items():
        (tmp_path / name).write_text("from kgstore.engine.compiled import kernel\n" + text)
    code = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
    return lambda cache: python(code, tmp_path, NUMBA_CACHE_DIR=str(cache))


def test_a_cached_kernel_follows_a_change_to_one_that_it_calls(kernels, tmp_path):
    assert [kernels(tmp_path / "cache") for _ in range(2)] == ["1 0", "1 1"]
    inner = tmp_path / "inner.py"
    inner.write_text(inner.read_text().replace("return 1", "return 2"))
    assert kernels(tmp_path / "cache") == "2 0"


def test_kernels_run_where_nothing_can_be_cached(kernels, tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder in it
    assert kernels(tmp_path / "file" / "cache") == "1 0"
    assert not list(tmp_path.rglob("*.nbi"))


def test_windows_is_told_to_use_wsl(bare_cli, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    fails(bare_cli("stats"), "WSL")
    with pytest.raises(KgstoreError, match="WSL"):
        kgstore.Project  # noqa: B018


def test_on_macos_lightgbm_starts_no_threads():
    code = """
        import ctypes, lightgbm, platform, kgstore.models.pipeline.config
        platform.system = lambda: "Darwin"
        import kgstore.models.pipeline.boosting
        lightgbm.basic._LIB.LGBM_GetMaxThreads(ctypes.byref(threads := ctypes.c_int()))
        print(threads.value)
    """
    assert python(textwrap.dedent(code)) == "1"


def test_a_lightgbm_without_openmp_says_what_to_install(tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: libomp.dylib')")
    assert "brew install libomp" in python("import kgstore.models.pipeline.boosting", tmp_path)


@pytest.fixture
def gpu(monkeypatch):
    def gpu(capability):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "compute_120"])

    return gpu


def test_a_gpu_is_chosen_only_if_torch_has_kernels_for_it(gpu):
    for capability in ((7, 5), (8, 9), (13, 0)):
        gpu(capability)
        assert choose_device("auto").type == "cuda"
    for capability in ((6, 1), (7, 0), (9, 0)):
        gpu(capability)
        assert choose_device("auto").type == "cpu"
        with pytest.raises(KgstoreError, match=r"no kernels.*--device cpu"):
            choose_device("cuda")


@pytest.mark.parametrize(
    ("variables", "message"), [({}, "Set"), ({"LOCAL_RANK": "1"}, "has 1 GPU")]
)
def test_processes_cannot_share_a_gpu(gpu, monkeypatch, variables, message):
    gpu((8, 0))
    monkeypatch.setattr(os, "environ", variables)
    with pytest.raises(KgstoreError, match=message), process_group("auto"):
        pass


def test_the_threads_chunks_fit_on_the_gpu_together(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    chunk = next(query_chunks(np.zeros(10_000, np.int64), 10**6, torch.device("cuda")))
    assert 0 < 64 * len(chunk) * 10**6 <= GPU_SCORES


def test_torchrun_s_one_thread_does_not_bind_the_process_that_mines_rules(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("RANK", "0")
    assert thread_count() == 1
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    assert thread_count() == 8


@pytest.mark.parametrize(("password", "starts"), [("long enough", True), ("hunter/2222", False)])
def test_compose_keeps_a_password_with_a_slash_from_the_image(tmp_path, password, starts):
    compose = (Path(__file__).parents[1] / "docker-compose.yml").read_text()
    script = compose.partition("- |\n")[2].partition("    ports:")[0].replace("$$", "$")
    (tmp_path / "tini").symlink_to(shutil.which("echo"))
    variables = {"NEO4J_AUTH": f"neo4j/{password}", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", script], env=variables, capture_output=True, text=True)
    assert ("docker-entrypoint.sh neo4j" in done.stdout, "slash" in done.stderr) == (
        starts,
        not starts,
    )
    assert password not in done.stdout + done.stderr
