"""`rocm-lsp doctor`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from rocm_lsp.cli.arguments import settings_table
from rocm_lsp.cli.status import Status
from rocm_lsp.cli.terminal import BOLD, CYAN, RED, Palette, printable
from rocm_lsp.features.config.configuration import configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.doctor.checkup import Weight, checkup
from rocm_lsp.text.secrets import without_secrets

_COLOURS = {Weight.NOTE: CYAN, Weight.PROBLEM: RED}


def run_doctor(arguments: Namespace) -> Status:
    overrides = Options.parse(settings_table(arguments), "command line", from_user=True)
    sections = checkup(configure(Path.cwd(), overrides), os.environ)
    palette = Palette.of(sys.stdout)
    for heading, remarks in sections.items():
        print(palette.paint(heading, BOLD))
        for text, weight in remarks:
            label = (
                palette.paint(f"{weight.value}: ", _COLOURS[weight]) if weight in _COLOURS else ""
            )
            print(f"  {label}{printable(without_secrets(text))}")
        print()
    problems = sum(each.weight is Weight.PROBLEM for part in sections.values() for each in part)
    print(f"{problems or 'No'} problem{'s' * (problems != 1)} found.")
    return Status.PROBLEMS if problems else Status.CLEAN
