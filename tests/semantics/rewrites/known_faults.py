"""The fixtures whose findings a rewrite still changes, at seed 0. A mend takes its line out."""

KNOWN_FAULTS = {
    "extract_helper": [
        "hardware: A count of warps under any name",
        "hardware: Only a handler for the error guards cuDNN attention",
        "tools: A failed start of NVML leaves the GPUs out",
        "variables: A mask that hides every GPU",
    ],
    "extract_helper_to_another_file": [
        "names: Values reach blocks that have no GPU word",
        "tools: A failed start of NVML leaves the GPUs out",
        "variables: A mask that hides every GPU",
        "variables: The HIP variable is dealt with elsewhere",
        "variables: The ROCR mask under Ray",
    ],
}
