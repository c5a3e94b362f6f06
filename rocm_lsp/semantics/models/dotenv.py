"""Variables that one run of a program takes from a `.env` file, or into pydantic's settings."""

from contextlib import suppress

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import Exported, Extent
from rocm_lsp.semantics.domain.values import HOLE, Const, Value
from rocm_lsp.semantics.models.option_files import own_text
from rocm_lsp.semantics.models.registry import in_launch, register
from rocm_lsp.semantics.python import launched, objects
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault, check_size


def _load(frame: Frame, call: Call) -> Value | None:
    from rocm_lsp.semantics.shell.records import Place
    from rocm_lsp.semantics.shell.runner import Runner

    named, override = call.argument(0, "dotenv_path"), call.argument(3, "override")
    names = [text for _, text, _ in named.value.strings()] if named else []
    name = names[0].rpartition(HOLE)[2].lstrip("/") if names else ".env"
    texts = (own_text(frame.module.project, each / name) for each in frame.module.path.parents)
    runner = Runner(text := next(filter(None, texts), ""))
    with suppress(Fault):
        check_size(text)
        runner.script(Excerpt.at(text), Place())
    is_forced = override and override.value.only() == Const(True)
    for key, value in runner.shell.variables.items():
        extent = Extent.ALWAYS if is_forced else Extent.IF_UNSET
        launched.note(frame, Exported(call.node, key, value.known or (value.text and HOLE), extent))
    return None


register(in_launch(_load), "dotenv.load_dotenv")
register(
    in_launch(lambda frame, call: objects.record(frame, call.arguments)),
    "pydantic_settings.SettingsConfigDict",
)
