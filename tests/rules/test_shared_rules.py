"""One situation gets one code, verdict and message in Python, a script and a Dockerfile."""

import pytest

from fixtures import analyse

CUDA, HIP, ROCR = (f"{layer}_VISIBLE_DEVICES" for layer in ("CUDA", "HIP", "ROCR"))
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


def sets(**variables):
    python = "\n".join(f"os.environ[{name!r}] = {text!r}" for name, text in variables.items())
    return python, "export " + " ".join(f"{name}='{text}'" for name, text in variables.items())


def runs(line):
    return f"subprocess.check_call({line!r}, shell=True)", line


def shows(line):
    return f"os.system({line!r})", f"{line}; true"


def then(*situations):
    python, shell = zip(*situations, strict=True)
    return "\n".join(python), "; ".join(shell)


def either(one, other=("pass", "true")):
    return (
        f"if sys.argv[1:]:\n    {one[0]}\nelse:\n    {other[0]}",
        f'if [ -n "$1" ]; then {one[1]}; else {other[1]}; fi',
    )


def without_smi(name, present, absent):
    return (
        f"if shutil.which('nvidia-smi'):\n    {name} = {present[0]}\n"
        f"else:\n    {name} = {absent!r}",
        f"if command -v nvidia-smi; then {name}={present[1]}; else {name}={absent}; fi",
    )


COPY = (f"os.environ['{HIP}'] = os.environ['{ROCR}']", f"export {HIP}=${ROCR}")
UNSET = (f"del os.environ['{ROCR}']", f"unset {ROCR}")
RAY = ("import ray\nray.init()", "ray start --head")
LISTED = ("len(subprocess.check_output(['nvidia-smi', '-L']).split())", "$(nvidia-smi -L | wc -l)")
PYTORCH = "https://download.pytorch.org/whl"

SITUATIONS = {
    "cuda mask alone": (sets(**{CUDA: "1"}), "ROC651 advice"),
    "beside the hip mask": (sets(**{CUDA: "1", HIP: "1"}), ""),
    "beside the rocr mask": (sets(**{CUDA: "0", ROCR: "4"}), ""),
    "twin in a message": (
        then(sets(**{CUDA: "1"}), (f"print('see {HIP} too')", f"echo see {HIP} too")),
        "ROC651 advice",
    ),
    "blocking": (sets(CUDA_LAUNCH_BLOCKING="1"), "ROC652 advice"),
    "blocking turned off": (sets(CUDA_LAUNCH_BLOCKING="0"), ""),
    "blocking in amd's way": (sets(CUDA_LAUNCH_BLOCKING="1", AMD_SERIALIZE_KERNEL="3"), ""),
    "an unrelated twin": (
        sets(TORCH_CUDA_ARCH_LIST="9.0", AMD_SERIALIZE_KERNEL="3"),
        "ROC652 advice",
    ),
    "container's mask": (sets(NVIDIA_VISIBLE_DEVICES="all"), "ROC652 advice"),
    "stacked": (sets(**{HIP: "4,5", ROCR: "4,5"}), "ROC653 differs"),
    "stacked in one arm": (
        either((f"os.environ['{HIP}'] = os.environ['{ROCR}'] = '4'", f"export {HIP}=4 {ROCR}=4")),
        "ROC653 differs",
    ),
    "one mask in each arm": (either(sets(**{HIP: "4,5"}), sets(**{ROCR: "4,5"})), ""),
    "stacked, then one unset": (then(sets(**{HIP: "4,5", ROCR: "4,5"}), UNSET), ""),
    "copied": (COPY, "ROC653 differs"),
    "moved": (then(COPY, UNSET), ""),
    "override": (sets(**{OVERRIDE: "10.3.0"}), "ROC654 differs"),
    "override on request": (either(sets(**{OVERRIDE: "10.3.0"})), ""),
    "all": (sets(**{HIP: "all"}), "ROC655 differs"),
    "all through a name": (
        (f"gpus = 'all'\nos.environ['{HIP}'] = gpus", f"gpus=all; export {HIP}=$gpus"),
        "ROC655 differs",
    ),
    "none": (sets(**{HIP: "none"}), ""),
    "ray": (then(sets(**{ROCR: "4"}), RAY), "ROC656 breaks"),
    "ray with the hip mask": (then(sets(**{ROCR: "4", HIP: "0"}), RAY), ""),
    "smi must succeed": (runs("nvidia-smi"), "ROC401 breaks"),
    "smi is shown": (shows("nvidia-smi"), "ROC401 advice"),
    "smi beside amd's": (then(shows("nvidia-smi"), shows("rocminfo")), ""),
    "smi is read": (
        ("names = subprocess.getoutput('nvidia-smi -L')", "names=$(nvidia-smi -L); true"),
        "ROC401 differs",
    ),
    "work is left undone": (shows("nvcc -o probe probe.cu"), "ROC401 breaks"),
    "no smi means the cpu": (without_smi("device", ("'cuda'", "cuda"), "cpu"), "ROC403 differs"),
    "no smi means one gpu": (without_smi("num_gpus", LISTED, 1), "ROC403 differs"),
    "no smi means another vendor": (without_smi("vendor", ("'green'", "green"), "red"), ""),
    "amd-smi is read": (
        ("names = subprocess.getoutput('amd-smi list')", "names=$(amd-smi list); true"),
        "ROC404 advice",
    ),
    "retired": (shows("rocm-smi"), "ROC405 advice"),
    "retired, and looked for": (("shutil.which('rocprof')", "which rocprof"), "ROC405 advice"),
    "retired, beside its heir": (then(shows("rocm-smi"), shows("amd-smi")), ""),
    "toolkit in a variable": (sets(CUDA_HOME="/usr/local/cuda"), "ROC804 advice"),
    "toolkit's headers": (runs("gcc -I/usr/local/cuda/include a.c"), "ROC804 differs"),
    "cuda package": (runs("pip install cupy-cuda12x"), "ROC103 breaks"),
    "cuda index": (runs(f"pip install torch==2.5.1 --index-url={PYTORCH}/cu121"), "ROC103 breaks"),
    "rocm index": (runs(f"pip install xformers -i {PYTORCH}/rocm7.2"), ""),
    "conda's package": (runs("conda install pytorch-cuda=12.1"), "ROC103 breaks"),
    "system's package": (runs("sudo apt-get install -y libcudnn8"), "ROC103 breaks"),
    "only printed": (runs("echo pip install cupy-cuda12x"), ""),
}


def findings(folder, name, text):
    (folder / ".git").mkdir(exist_ok=True)
    found = analyse(folder / name, text).findings
    return [(f"{each.rule.code} {each.verdict.value}", each.message) for each in found]


@pytest.mark.parametrize("name", SITUATIONS)
def test_every_format_agrees(name, tmp_path):
    (python, shell), expected = SITUATIONS[name]
    found = findings(tmp_path, "main.py", f"import os, shutil, subprocess, sys\n{python}\n")
    assert [kind for kind, _ in found] == [expected] * bool(expected)
    stops = "set -e; " * python.startswith("subprocess.check_call")
    assert findings(tmp_path, "run.sh", f"{stops}{shell}\n") == found
    assert findings(tmp_path, "Dockerfile", f"FROM app\nRUN {shell}\n") == found


def test_only_an_image_knows_where_its_rocm_is(tmp_path):
    python, shell = runs("cat /opt/rocm/.info/version")
    found = findings(tmp_path, "main.py", f"import subprocess\n{python}\n")
    assert [kind for kind, _ in found] == ["ROC805 advice"]
    assert findings(tmp_path, "run.sh", shell) == found
    assert not findings(tmp_path, "Dockerfile", f"FROM app\nRUN {shell}\n")
