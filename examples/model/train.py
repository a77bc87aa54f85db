"""Trains the head of a segmentation network for a few steps, and prints their time.

It is plain PyTorch, and the model of docs/models/tutorial.md.
"""

import time

import torch
import torch.nn.functional as F

CLASSES, STEPS = 21, 20
on_gpu = torch.cuda.is_available()
device, batch, side = ("cuda", 8, 128) if on_gpu else ("cpu", 1, 48)

torch.manual_seed(0)
head = torch.nn.Sequential(
    torch.nn.Conv2d(64, 64, 3, padding=1),
    torch.nn.ReLU(),
    torch.nn.Conv2d(64, CLASSES, 1),
    torch.nn.Upsample(scale_factor=4, mode="bicubic"),
).to(device)
optimiser = torch.optim.SGD(head.parameters(), lr=0.1)
features = torch.randn(batch, 64, side, side, device=device)
labels = torch.randint(CLASSES, (batch, 4 * side, 4 * side), device=device)


def train(steps: int) -> float:
    for _ in range(steps):
        optimiser.zero_grad()
        loss = F.cross_entropy(head(features), labels)
        torch.autograd.backward(loss)
        optimiser.step()
    return loss.item()  # this waits for the GPU


train(3)  # the first steps compile kernels
start = time.perf_counter()
final_loss = train(STEPS)
print(f"{(time.perf_counter() - start) * 1000 / STEPS:.2f} ms a step, and a loss of {final_loss:.4f}")
