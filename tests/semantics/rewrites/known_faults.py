"""The fixtures whose findings a rewrite still changes, at seed 0. A mend takes its line out."""

KNOWN_FAULTS = {
    "extract_helper": [
        "hardware: A count of warps under any name",
        "projects: Tests that pytest keeps from ROCm",
        "routes: A method whose name is put together",
        "routes: A table of the options that each vendor allows",
        "routes: An object that makes up its attributes",
        "routes: An option that a constructor refuses",
        "tools: A failed start of NVML leaves the GPUs out",
    ],
    "extract_helper_to_another_file": [
        "attention: Fused backends alone, on chosen GPUs",
        "names: Values reach blocks that have no GPU word",
        "routes: A field that a dataclass refuses",
        "routes: A method whose name is put together",
        "routes: A variable whose default goes by the vendor",
        "routes: An inherited method reads what a subclass in the same file replaces",
        "routes: An object that makes up its attributes",
        "routes: An option of a nested object",
        "routes: An option that a constructor refuses",
        "tools: A failed start of NVML leaves the GPUs out",
        "tools: A name that only begins like a count of GPUs, or like a test for AMD",
        "variables: The HIP variable is dealt with elsewhere",
        "variables: The ROCR mask under Ray",
        "versions: A version that the code itself supplies",
    ],
    "move_helper": ["routes: A variable whose default goes by the vendor"],
}
