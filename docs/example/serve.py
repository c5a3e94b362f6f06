"""A small server, whose options decide whether it runs on ROCm."""

import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--engine", choices=["torch", "tensorrt"], default="torch")
options = parser.parse_args()

if options.engine == "tensorrt":
    import tensorrt

    print(tensorrt.Builder(tensorrt.Logger()))
else:
    print(torch.nn.Linear(8, 8).cuda())
