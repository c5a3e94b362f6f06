"""The page of `rocm-lsp plan`, in the browser that VS Code's tests use."""

import subprocess

from harness import VENV, write

COMMAND = "python train.py '<img src=x onerror=alert(1)>'"
SCRIPT = "import torch\n\nassert torch.cuda.get_device_properties(0).warp_size == 32\n"


def test_it_opens_in_light_and_dark_and_loads_nothing(browser, project):
    write(project / "train.py", SCRIPT)
    options = ["--gpus=MI300X,gfx1100", "--output-format=html", f"--command={COMMAND}"]
    done = subprocess.run([VENV / "rocm-lsp", "plan", *options], cwd=project, capture_output=True)
    (project / "plan.html").write_bytes(done.stdout)
    colours = set()
    for scheme in ("light", "dark"):
        page, requests = browser.new_page(color_scheme=scheme), []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto((project / "plan.html").as_uri())
        cells = page.locator("table").first.locator("td").all_inner_texts()
        assert cells == ["", COMMAND, "blocked", "clear"]
        excerpt = page.get_by_text("warp_size == 32")
        assert not excerpt.is_visible()
        page.locator("summary").first.click()
        assert excerpt.is_visible()
        assert len(requests) == 1
        colours.add(page.locator("b.blocked").evaluate("node => getComputedStyle(node).color"))
        page.close()
    assert len(colours) == 2
