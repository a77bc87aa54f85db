"""Fresh Python environments, outside the checkout."""

import json
import os
import sys
import sysconfig

from manual import examples
from programs import succeed

TORCH_PROGRAM = """
import sys, torch, firtune.torch as ft
assert ft.__file__.startswith(sys.prefix)
for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
    x = torch.tensor([[[[2.0, 4.0]]]], device=device, requires_grad=True)
    y = ft.upfirdn2d(x, torch.tensor([[1.0, 10.0]], device=device), up=[2, 1], padding=[1, 0, 0, 0])
    y.sum().backward()
    assert y.flatten().tolist() == [2, 20, 4, 40] and x.grad.flatten().tolist() == [11, 11]
    assert ft.interpolate(x, (1, 3), mode="bilinear", align_corners=True).flatten().tolist() == [2, 3, 4]
"""


class Environment:
    def __init__(self, folder):
        self.folder = folder
        succeed(sys.executable, "-m", "venv", "--without-pip", folder)
        (self.packages,) = folder.glob("lib/python*/site-packages")

    def pip(self, *words, **variables):
        python = self.folder / "bin/python"
        succeed(sys.executable, "-m", "pip", "--python", python, *words, env=os.environ | variables)

    def borrow_frameworks(self):
        """PyTorch and TensorFlow from the tests' own environment, since they are gigabytes."""
        (self.packages / "frameworks.pth").write_text(sysconfig.get_path("platlib"))

    def variables(self):
        """With no compiler on the PATH, and nothing that points to the checkout."""
        kept = {
            name: os.environ[name]
            for name in ["LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"]
            if name in os.environ
        }
        return kept | {"HOME": str(self.folder), "PATH": str(self.folder / "bin")}

    def run(self, *words, **variables):
        return succeed(*words, cwd=self.folder, env=self.variables() | variables)

    def check_tune(self):
        self.run("firtune", "tune", "starter", "--only", "sg2/g-blur-8-f32", "-o", "table.json")
        said = self.run("firtune", "explain", "starter", "--table", "table.json", "--json")
        matches = {entry["name"]: entry["match"] for entry in json.loads(said)["workloads"]}
        assert matches["sg2/g-blur-8-f32"] == "exact"

    def check_torch(self):
        self.run("python", "-c", TORCH_PROGRAM + "".join(examples("README.md", "python")))
