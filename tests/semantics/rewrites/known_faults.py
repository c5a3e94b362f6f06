"""The fixtures whose findings a rewrite still changes, at seed 0. A mend takes its line out."""

KNOWN_FAULTS = {
    "extract_helper": [
        "hardware: A count of warps under any name",
        "projects: Tests that pytest keeps from ROCm",
        "tools: A failed start of NVML leaves the GPUs out",
    ],
    "extract_helper_to_another_file": [
        "attention: Fused backends alone, on chosen GPUs",
        "names: Values reach blocks that have no GPU word",
        "tools: A failed start of NVML leaves the GPUs out",
        "tools: A name that only begins like a count of GPUs, or like a test for AMD",
        "variables: The HIP variable is dealt with elsewhere",
        "variables: The ROCR mask under Ray",
        "versions: A version that the code itself supplies",
    ],
}
